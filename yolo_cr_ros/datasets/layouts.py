"""Reads data sets, whichever layout they have."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from yolo_cr_ros.datasets.discovery import Export, find_exports, is_one_dataset
from yolo_cr_ros.datasets.formats.mot import read_mot
from yolo_cr_ros.datasets.frames import Dataset, Frame, Labels
from yolo_cr_ros.datasets.names import our_name
from yolo_cr_ros.datasets.options import DEFAULT_OPTIONS, LabelOptions, Split
from yolo_cr_ros.datasets.recordings import (
    has_ground_truth,
    unpack_labelled_bag,
    unpack_spaced,
)
from yolo_cr_ros.datasets.splits import names_a_split, of_split
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.readers import is_bag, open_source
from yolo_cr_ros.io.truth import Truth

_SPACING_SECONDS = 0.5  # frames closer than this teach a model little that is new


def read_dataset(
    sources: Sequence[Path],
    split: Split,
    options: LabelOptions = DEFAULT_OPTIONS,
    allow_unlabelled: bool = False,
) -> Dataset:
    """Read labelled frames in any layout that docs/labels.md lists.

    Args:
        sources: Each is a data set's root, one split's folder, a label file or a labelled bag.
        split: Which one to take from a source that has several.
        options: The user's class names, and a bag's topics.
        allow_unlabelled: Take images, videos and bags without labels too, `_SPACING_SECONDS` apart.

    Raises:
        InputError: A source is malformed, or has no usable frame.
    """
    dataset = Dataset()
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: no such file or folder")
        if allow_unlabelled and not _has_labels(source, options):
            _add_unlabelled(dataset, source, options.topic)
        elif is_bag(source):
            labels = unpack_labelled_bag(source, options, dataset.problems)
            _add(dataset, [source], labels, options)
        else:
            _add_exports(dataset, _exports_of_split(source, split), split, options)
    return dataset


def holds_labels(path: Path) -> bool:
    """Whether this file or folder is one labelled data set: not a bag, nor a folder of several."""
    if not path.exists() or is_bag(path):
        return False
    exports = find_exports(path)
    return is_one_dataset(path, exports) if path.is_dir() else bool(exports)


def _has_labels(source: Path, options: LabelOptions) -> bool:
    if is_bag(source):
        return has_ground_truth(source, options)
    return bool(find_exports(source))


def _add_exports(
    dataset: Dataset, exports: list[Export], split: Split, options: LabelOptions
) -> None:
    """Exports that declare the same classes were labelled alike, so they count as one."""
    alike = defaultdict(list)
    for export in exports:
        labels = export.read(export.path, split, dataset.problems)
        alike[tuple(labels.classes) or export.path].append((export.path, labels))
    for group in alike.values():
        _check_labelled_once(group)
        images = [image for _, labels in group for image in labels.images]
        _add(dataset, [path for path, _ in group], Labels(images, group[0][1].classes), options)


def _check_labelled_once(exports: list[tuple[Path, Labels]]) -> None:
    """An earlier export, left beside a later one, would teach again what was corrected."""
    if len(exports) == 1:
        return
    first_exports: dict[str | Path, Path] = {}
    for path, labels in exports:
        for image in labels.images:
            first = first_exports.setdefault(our_name(image.path) or image.path, path)
            if first != path:
                raise InputError(f"{first} and {path} both label {image.path.name}; name one")


def _add(dataset: Dataset, files: list[Path], labels: Labels, options: LabelOptions) -> None:
    before = len(dataset.frames)
    dataset.add(labels, options.class_map)
    dataset.files += files
    if len(dataset.frames) > before:
        return
    missing = next((image.path for image in labels.images if not image.path.exists()), None)
    hint = f"; {missing} is one, so export the labels with their images" if missing else ""
    raise InputError(f"none of the images of {files[0]} can be used: {dataset.summary()}{hint}")


def _add_unlabelled(dataset: Dataset, path: Path, topic: str | None) -> None:
    source = open_source(path, topic)
    frames = [
        Frame(image.path, Truth.of([]), frozenset(), image.place, has_labels=False)
        for image in unpack_spaced(source, _SPACING_SECONDS)
    ]
    if not frames:
        raise source.nothing_usable()
    dataset.frames += frames
    dataset.problems += source.problems
    dataset.files.append(path)


def _exports_of_split(source: Path, split: Split) -> list[Export]:
    exports = find_exports(source)
    if not exports:
        raise InputError(_no_labels(source))
    if source.is_file() or exports[0].path == source:
        return exports

    def name(export: Export) -> str:
        return str(export.path.relative_to(source))

    # One file directly in the folder is what the user named, whatever its split is called.
    if len(exports) == 1 and exports[0].path.parent == source and exports[0].path.is_file():
        return exports
    chosen = of_split(exports, name, split, source)
    if len(chosen) > 1 and not _belong_together(chosen, any(map(names_a_split, map(name, chosen)))):
        listing = ", ".join(str(export.path) for export in exports)
        raise InputError(
            f"cannot tell which is the {split} split of {source}; name one of: {listing}"
        )
    return chosen


def _belong_together(exports: list[Export], named_for_split: bool) -> bool:
    """Clips do, and so do exports of one format in folders of their own, as of several tasks."""
    if len({export.read for export in exports}) > 1:
        return False
    folders = {export.path if export.path.is_dir() else export.path.parent for export in exports}
    return exports[0].read is read_mot or (not named_for_split and len(folders) == len(exports))


def _no_labels(source: Path) -> str:
    if source.suffix.lower() == ".zip":
        return f"{source} is an archive; unzip it, and give the folder"
    if source.is_dir() and (source / "labels").is_dir():
        return f"{source} has labels/, but no data.yaml or classes.txt that names their classes"
    return (
        f"{source} holds no labels in a known format: COCO (coco.json), YOLO (data.yaml, obj.data "
        "or classes.txt), Pascal VOC, MOTChallenge, CVAT, Label Studio, LabelMe or CSV"
    )
