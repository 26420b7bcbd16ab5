"""Training, validation and test splits, which tools mark only by words in their paths."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from yolo_cr_ros.datasets.options import Split
from yolo_cr_ros.errors import InputError

Item = TypeVar("Item")

_WORDS = {
    "train": ("train", "training", "trainval"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
SPLIT_WORDS = frozenset(word for words in _WORDS.values() for word in words)
# Training never falls back to validation data; scoring and replay take what there is.
_FALLBACKS = {"train": ("train",), "val": ("val", "test", "train"), "test": ("test",)}


def split_words(split: Split) -> list[str]:
    """The names that the split may go by, best first."""
    return [word for each in _FALLBACKS[split] for word in _WORDS[each]]


def names_a_split(name: str) -> bool:
    return bool(_words(name) & SPLIT_WORDS)


def of_split(
    items: Sequence[Item], name: Callable[[Item], str], split: Split, where: Path
) -> list[Item]:
    """The items whose name marks them as of the split, or all where no name marks a split."""
    words = [_words(name(item)) for item in items]
    if not any(each & SPLIT_WORDS for each in words):
        return list(items)
    for wanted in _FALLBACKS[split]:
        pairs = zip(items, words, strict=True)
        if matches := [item for item, own in pairs if own.intersection(_WORDS[wanted])]:
            return matches
    present = ", ".join(sorted(set(map(name, items)))[:10])
    raise InputError(f"{where} has no {split} split; to use another, name one of: {present}")


def files_of_split(files: Sequence[Path], root: Path, split: Split) -> list[Path]:
    """By the folders under `root` that are named for a split, and for nothing else."""

    def split_folders(file: Path) -> str:
        folders = file.relative_to(root).parts[:-1]
        return "/".join(
            each for each in folders if each.lower().rstrip("0123456789") in SPLIT_WORDS
        )

    return of_split(files, split_folders, split, root)


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower()))
