"""Training from Python, which is all that `yolo-cr train` does."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from yolo_cr_ros.datasets.frames import DROPPED_CLASS, Dataset
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.datasets.options import LabelOptions
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.training.plan import Options
from yolo_cr_ros.training.preparation import Ingredient
from yolo_cr_ros.training.run import run_training

Paths = str | Path | Sequence[str | Path]


def train(
    data: Paths,
    out: str | Path = "runs/train",
    *,
    extra: Paths = (),
    shares: Sequence[float] = (),
    raw: bool = False,
    labels: LabelOptions | None = None,
    workers: int | None = None,
    **options: Any,
) -> Path:
    """Train a checkpoint, or go on with the unfinished run in `out`.

    Args:
        data: Labelled data sets. With a `teacher`, also folders, videos and bags without labels.
        out: The run's folder.
        extra: More data, whose labels or frames are too unlike the vehicle's to calibrate on.
        shares: How often each of `data` and `extra` is drawn from. Empty goes by their sizes.
        raw: Use the frames' 16-bit originals where they exist.
        labels: A map of class names, and a bag's topics.
        workers: Loader processes. None suits the machine.
        **options: The other options of `yolo-cr train`, as `Options` lists them.

    Returns:
        The checkpoint's path.

    Example:
        >>> train("my_frames", "runs/mine", checkpoint="edge", minutes=30)
    """
    chosen = Options(**options)
    sources = [(path, False) for path in _paths(data)] + [(path, True) for path in _paths(extra)]
    if shares and (len(shares) != len(sources) or min(shares) <= 0):
        raise InputError(f"--shares needs a positive number for each of {len(sources)} data sets")
    ingredients = []
    for number, (path, is_extra) in enumerate(sources):
        dataset = read_dataset(
            [path], "train", labels or LabelOptions(), allow_unlabelled=bool(chosen.teacher)
        )
        if not dataset.box_counts and dataset.problems[DROPPED_CLASS]:
            raise InputError(
                f"--class-map drops every box of {path}, "
                "whose frames would then be taught as background for every class"
            )
        ingredients.append(Ingredient(dataset, shares[number] if shares else None, is_extra))
    if raw:
        if not any(frame.raw_path for each in ingredients for frame in each.dataset.frames):
            raise InputError("--raw: no frame has a 16-bit original beside it")
        ingredients = [each._replace(dataset=_originals(each.dataset)) for each in ingredients]
    return run_training(ingredients, chosen, Path(out), workers)


def _paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]


def _originals(dataset: Dataset) -> Dataset:
    frames = [replace(frame, path=frame.raw_path or frame.path) for frame in dataset.frames]
    return replace(dataset, frames=frames)
