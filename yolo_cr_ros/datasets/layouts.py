"""Finds the annotations of a split, whichever layout the data set has."""

import re
from collections.abc import Sequence
from pathlib import Path

from yolo_cr_ros.datasets.coco import read_coco
from yolo_cr_ros.datasets.frames import Dataset, Frame
from yolo_cr_ros.datasets.options import DEFAULT_OPTIONS, LabelOptions, Split
from yolo_cr_ros.datasets.recordings import open_labelled_bag, unpack_labelled, unpack_spaced
from yolo_cr_ros.datasets.yolo import read_yolo
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.readers import is_bag, open_source
from yolo_cr_ros.io.truth import Truth

_WORDS = {
    "train": ["train", "training"],
    "val": ["val", "valid", "validation"],
    "test": ["test", "testing"],
}
# Training never falls back to validation data; scoring and replay take what there is.
_FALLBACKS = {"train": ["train"], "val": ["val", "test", "train"], "test": ["test"]}
_YAML = (".yaml", ".yml")
_COCO_NAME = re.compile(r"(.*(coco|annotation|instances).*|(train|val|test).*|labels)\.json")


def read_dataset(
    sources: Sequence[Path],
    split: Split,
    options: LabelOptions = DEFAULT_OPTIONS,
    allow_unlabelled: bool = False,
) -> Dataset:
    """Read `split` from each source: a data set's root, one split's folder, or its file."""
    dataset = Dataset()
    for source in sources:
        if allow_unlabelled and not holds_labels(source):
            dataset.frames += read_unlabelled([source], options.topic).frames
            dataset.files.append(source)
            continue
        if is_bag(source):
            bag = open_labelled_bag(source, options)
            dataset.add(unpack_labelled(bag, dataset.problems), {})
            dataset.files.append(source)
            continue
        file = _annotation_file(source, split)
        before = len(dataset.frames)
        if file.suffix.lower() in _YAML:
            keys = [word for each in _FALLBACKS[split] for word in _WORDS[each]]
            dataset.add(read_yolo(file, keys, dataset.problems), options.class_map)
        else:
            dataset.add(read_coco(file, dataset.problems), options.class_map)
        if len(dataset.frames) == before:
            raise InputError(
                f"none of the images that {file} lists can be used: {dataset.summary()}"
            )
        dataset.files.append(file)
    return dataset


def read_unlabelled(
    sources: Sequence[Path], topic: str | None = None, spacing_s: float = 0.5
) -> Dataset:
    """Images, videos and bags as frames without labels. A recording gives one every `spacing_s`."""
    dataset = Dataset(files=list(sources))
    for path in sources:
        source = open_source(path, topic)
        for image in unpack_spaced(source, spacing_s):
            frame = Frame(image.path, Truth.of([]), frozenset(), image.place, has_labels=False)
            dataset.frames.append(frame)
        dataset.problems += source.problems
    return dataset


def holds_labels(path: Path) -> bool:
    """Whether this file or folder is a labelled data set. A bag is not one."""
    if path.is_file():
        return path.suffix.lower() in (*_YAML, ".json")
    folders = [path, *(each for each in path.iterdir() if each.is_dir())]
    return any(_candidates(folder) for folder in folders if not is_bag(folder))


def _annotation_file(source: Path, split: Split) -> Path:
    if source.is_file():
        return source
    if not source.is_dir():
        raise InputError(f"{source}: no such file or folder")
    here = _candidates(source)
    if len(here) == 1:
        return here[0]
    # FLIR v2 keeps its visible-light frames beside the thermal ones.
    folders = [path for path in source.iterdir() if path.is_dir() and "_rgb_" not in path.name]
    found = here or [file for folder in sorted(folders) for file in _candidates(folder)]
    if not found:
        raise InputError(f"{source} holds no data.yaml, coco.json or other COCO annotation file")

    def of_split(name: str) -> list[Path]:
        words = {
            file: re.findall("[a-z]+", str(file.relative_to(source)).lower()) for file in found
        }
        return [file for file in found if set(words[file]) & set(_WORDS[name])]

    matches = next(filter(None, map(of_split, _FALLBACKS[split])), [])
    if not any(map(of_split, _WORDS)):  # the data set has no splits
        matches = found
    if len(matches) == 1:
        return matches[0]
    listing = ", ".join(map(str, found))
    raise InputError(f"cannot tell which is the {split} split of {source}; name one of: {listing}")


def _candidates(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    configs = [path for path in files if path.suffix.lower() in _YAML]
    named = [path for path in configs if path.stem.lower() in ("data", "dataset")]
    return named or [path for path in files if _COCO_NAME.fullmatch(path.name.lower())] or configs
