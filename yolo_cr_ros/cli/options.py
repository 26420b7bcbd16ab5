"""Options that several commands share."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.settings import Settings


def add_settings(parser: argparse.ArgumentParser, *groups: type[Settings]) -> None:
    for group in groups:
        for setting in fields(group):
            hints = ""
            if choices := setting.metadata["choices"]:
                hints += f" One of {', '.join(choices)}."
            if setting.default:
                hints += f" Default: {setting.default}."
            parser.add_argument(
                f"--{setting.name.replace('_', '-')}",
                default=setting.default,
                metavar="A,B" if isinstance(setting.default, tuple) else "X",
                help=setting.metadata["description"] + hints,
            )


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="Replace existing outputs.")


def add_split(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--split",
        choices=["train", "val", "test"],
        default="val",
        help="Default: val, or else test, or else train.",
    )


def positive(kind: Callable[[str], Any]) -> Callable[[str], Any]:
    def positive_number(text: str) -> Any:
        if not 0 < (number := kind(text)) < float("inf"):
            raise ValueError(text)
        return number

    return positive_number


def check_outputs(
    files: Iterable[Path | None],
    inputs: Iterable[Path],
    overwrite: bool,
    folders: Iterable[Path | None] = (),
) -> None:
    """Refuse, before any work is done, outputs that would cost the user a file, or would fail.

    `files` and `folders` are the outputs of each kind.
    """
    file_targets = [path.resolve() for path in files if path]
    folder_targets = [path.resolve() for path in folders if path]
    targets = file_targets + folder_targets
    sources = {path.resolve() for path in inputs}
    above_sources = {folder for source in sources for folder in (source, *source.parents)}
    counts = Counter(targets)
    for target in targets:
        if counts[target] > 1:
            raise InputError(f"two outputs would both be {target}")
        # A folder that is an output is replaced whole, with whatever was written into it.
        if outer := next((folder for folder in target.parents if folder in counts), None):
            raise InputError(f"{target} is inside the output {outer}; put it elsewhere")
        if target in above_sources or (target.exists() and sources.intersection(target.parents)):
            raise InputError(f"{target} is part of the input; choose another output")
        if target.exists() and not target.is_file() and not target.is_dir():
            raise InputError(f"{target} is not a plain file")
    if clash := next(filter(Path.is_dir, file_targets), None):
        raise InputError(f"{clash} is a folder, where a file is to be written")
    above_targets = [parent for target in targets for parent in target.parents]
    if clash := next(filter(Path.is_file, {*folder_targets, *above_targets}), None):
        raise InputError(f"{clash} is a file, where a folder is needed")
    if not overwrite and (taken := next(filter(Path.exists, targets), None)):
        raise InputError(f"{taken} exists; choose another output, or pass --overwrite")


def check_replaceable_bag(path: Path | None) -> None:
    """--overwrite replaces a whole folder only if it is a bag."""
    if path and path.exists() and not (path / "metadata.yaml").is_file():
        raise InputError(f"{path} exists and is not a bag; choose another output")
