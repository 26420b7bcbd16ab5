"""Finds the images that a label file lists, often by the paths of another machine."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from yolo_cr_ros.datasets.names import as_uploaded, our_name
from yolo_cr_ros.datasets.originals import IMAGE_FOLDER, find_mined
from yolo_cr_ros.datasets.splits import SPLIT_WORDS
from yolo_cr_ros.thermal.images import IMAGE_SUFFIXES

_IMAGE_FOLDERS = ("images", "data", "jpegimages", "img", "infrared", "thermal", "ir", "lwir")
_SAMPLE = 20


def listed_path(text: str) -> PurePosixPath:
    """A path as a file lists it: Windows's, in quotes, or one of Label Studio's URLs."""
    text = text.strip().strip('"') or "unnamed"
    if "://" in text or text.startswith(("/data/upload/", "/data/local-files/")):
        text = unquote(text.split("?d=")[-1].partition("?")[0])
    return PurePosixPath(text.replace("\\", "/"))


def usual_folders(labels: Path, *subsets: str) -> list[Path]:
    """Where tools put images, for labels that are in this folder. The likeliest come first."""
    if not labels.name:
        labels = labels.absolute()
    plain = [labels, *image_folders(labels), *image_folders(labels.parent), labels.parent]
    by_subset = [folder / subset for subset in subsets if subset for folder in plain]
    by_split = []
    if labels.name.lower() in SPLIT_WORDS:  # as for labels/val, whose images are in images/val
        by_split = [folder / labels.name for folder in image_folders(labels.parent.parent)]
    return by_subset + plain + by_split


def image_folders(root: Path) -> list[Path]:
    """Those in `root` that are named as tools and thermal data sets name them."""
    present = {path.name.lower(): path for path in root.glob("*/")}
    return [present[name] for name in _IMAGE_FOLDERS if name in present]


def locate_images(listed: Sequence[PurePosixPath], folders: Sequence[Path]) -> list[Path]:
    """Each listed image's file. The path of a missing one does not exist.

    All the images are looked for in one way: in the folder, and by as much of the end of each
    path, that finds the most. So a missing image never takes another split's of the same name.
    """
    finder = _Finder()
    sample = listed[:: len(listed) // _SAMPLE + 1]
    longest = max((len(path.parts) for path in listed), default=1)
    distinct = len(set(listed))
    # An end must be long enough to tell the images apart.
    lengths = [n for n in range(longest, 0, -1) if len({p.parts[-n:] for p in listed}) == distinct]
    ways = [(folder, length) for length in lengths for folder in folders if folder.is_dir()]

    def hits(way: tuple[Path, int]) -> int:
        folder, length = way
        return sum(bool(finder.find(folder.joinpath(*path.parts[-length:]))) for path in sample)

    folder, length = max(ways, key=hits, default=(folders[0], longest))
    expected = [folder.joinpath(*path.parts[-length:]) for path in listed]
    # A label file's own name may stand for its image, and must not pass for one.
    missing = [p if p.suffix.lower() in IMAGE_SUFFIXES else p.with_suffix(".png") for p in expected]
    return [
        finder.find(path) or _mined(path, folder) or placeholder
        for path, placeholder in zip(expected, missing, strict=True)
    ]


class _Finder:
    """Allows for another letter case or image format, and for Label Studio's prefix on one side."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def find(self, path: Path) -> Path | None:
        if path.suffix.lower() in IMAGE_SUFFIXES and os.path.isfile(path):
            return path
        listing = self._listing(path.parent)
        for stem in (path.name, path.stem, as_uploaded(path).stem):
            matches = listing.get(stem.lower(), [])
            if len(matches) == 1:
                return matches[0]
        return None

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            for file in folder.glob("*") if os.path.isdir(folder) else ():
                if file.suffix.lower() in IMAGE_SUFFIXES:
                    for key in {file.name, file.stem, as_uploaded(file).stem}:
                        listing[key.lower()].append(file)
        return self._listings[folder]


def _mined(path: Path, near: Path) -> Path | None:
    name = our_name(path)
    return find_mined(IMAGE_FOLDER, f"{name}.png", near) if name else None
