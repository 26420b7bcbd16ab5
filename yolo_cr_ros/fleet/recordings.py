"""Finds the recordings in folder trees, and gives each a name of its own."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from yolo_cr_ros.fleet.jobs import Task
from yolo_cr_ros.io.bags.splits import are_one_bag
from yolo_cr_ros.io.flir_sequence import FLIR_SUFFIXES
from yolo_cr_ros.io.readers import is_bag
from yolo_cr_ros.io.stills import STILL_SUFFIXES
from yolo_cr_ros.thermal.images import natural_order

_VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv"),
    *(".mpg", ".mpeg", ".mts", ".m2ts", ".h264", ".h265", ".mjpeg", ".mjpg"),
    *(".ts", ".nut", ".mxf", ".flv", ".ogv", ".asf", ".3gp", ".hevc", ".y4m"),
    *FLIR_SUFFIXES,
}


def find_recordings(
    inputs: Sequence[Path], is_dataset: Callable[[Path], bool] = lambda _: False
) -> list[Task]:
    """A task for each bag, video, folder of images or data set, and for each file that is named.

    A task's name is its path from the input's own name down, with as many of the folders above as
    it takes to tell it from the others.
    """
    found: dict[Path, tuple[Path, int]] = {}  # by real path: as it was given, and its name's depth
    for root in inputs:
        inside = _walk(root, is_dataset, set()) if root.is_dir() else []
        others = [path for path in inside if not _is_stills(path, is_dataset)]
        if len(others) == 1 < len(inside) and is_dataset(others[0]):
            inside = []  # labels, and beside them their images
        # What holds no recording is left for its reader to refuse, in its own words.
        for path in inside or [root]:
            found.setdefault(path.resolve(), (path, len(path.relative_to(root).parts) + 1))
    paths = [path for path, _ in found.values()]
    names = _unique_names(paths, [depth for _, depth in found.values()])
    return [Task(path, name) for path, name in zip(paths, names, strict=True)]


def _walk(folder: Path, is_dataset: Callable[[Path], bool], visited: set[Path]) -> list[Path]:
    if folder.resolve() in visited:  # by a link
        return []
    visited.add(folder.resolve())
    try:
        entries = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError:
        return [folder]  # to be named as a bad recording
    entries.sort(key=natural_order)
    folders = [path for path in entries if path.is_dir()]
    if is_dataset(folder):
        # A labelled `test/` makes its parent look like a data set, whatever bags lie beside it.
        inside = [path for each in folders for path in _walk(each, lambda _: False, visited)]
        return [folder, *filter(is_bag, inside)]
    files = [path for path in entries if not path.is_dir()]
    below = [path for each in folders for path in _walk(each, is_dataset, visited)]
    videos = [path for path in files if path.suffix.lower() in _VIDEO_SUFFIXES]
    others = [path for path in below if not _is_stills(path, is_dataset)]

    bags = list(_bags(folder, files, alone=not below and not videos))
    has_images = any(path.suffix.lower() in STILL_SUFFIXES for path in files)
    # A folder of images takes in those of all the folders under it.
    if not bags and (has_images or (below and not others and not videos)):
        return [folder, *videos, *others]
    return [*bags, *videos, *below]


def _bags(folder: Path, files: list[Path], alone: bool) -> Iterator[Path]:
    names = {file.name for file in files}
    storage = [file for file in files if is_bag(file) and file.stem not in names]  # x and x.zstd
    if "metadata.yaml" in names and (storage or alone):
        yield folder
    elif len(storage) == 1 and not alone:
        yield storage[0]
    elif storage and are_one_bag(storage):
        yield folder
    else:
        yield from storage


def _is_stills(path: Path, is_dataset: Callable[[Path], bool]) -> bool:
    if not path.is_dir() or not os.access(path, os.R_OK):
        return False
    return not (is_bag(path) or (path / "metadata.yaml").exists() or is_dataset(path))


def _unique_names(paths: list[Path], depths: list[int]) -> list[str]:
    parts = [Path(os.path.abspath(path)).parts[1:] for path in paths]
    for _ in range(max(map(len, parts)) + 1):
        names = ["/".join(each[-depth:]) for each, depth in zip(parts, depths, strict=True)]
        counts = Counter(names)
        depths = [depth + (counts[name] > 1) for name, depth in zip(names, depths, strict=True)]
    return names
