"""Finds the annotations of a split, whichever layout the data set has."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from yolo_cr_ros.datasets.coco import read_coco
from yolo_cr_ros.datasets.frames import Dataset
from yolo_cr_ros.datasets.yolo import read_yolo
from yolo_cr_ros.errors import InputError

Split = Literal["train", "val", "test"]

_WORDS = {
    "train": ["train", "training"],
    "val": ["val", "valid", "validation"],
    "test": ["test", "testing"],
}
# Training never falls back to validation data; scoring and replay take what there is.
_FALLBACKS = {"train": ["train"], "val": ["val", "test", "train"], "test": ["test"]}
_YAML = (".yaml", ".yml")
_COCO_NAME = re.compile(r"(.*(coco|annotation|instances).*|(train|val|test).*|labels)\.json")


def read_dataset(sources: Sequence[Path], split: Split) -> Dataset:
    """Read `split` from each source: a data set's root, one split's folder, or its file."""
    dataset = Dataset()
    for source in sources:
        file = _annotation_file(source, split)
        before = len(dataset.frames)
        if file.suffix.lower() in _YAML:
            keys = [word for each in _FALLBACKS[split] for word in _WORDS[each]]
            dataset.add(read_yolo(file, keys, dataset.problems))
        else:
            dataset.add(read_coco(file, dataset.problems))
        if len(dataset.frames) == before:
            raise InputError(
                f"none of the images that {file} lists can be used: {dataset.summary()}"
            )
        dataset.files.append(file)
    return dataset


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
