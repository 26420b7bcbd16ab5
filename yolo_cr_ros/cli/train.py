"""Train on labelled frames. Repeat the same command to resume an unfinished run."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from yolo_cr_ros.cli.options import positive
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.architecture import ARCHITECTURES
from yolo_cr_ros.settings import ModelSettings
from yolo_cr_ros.training.recipe import HELD_OUT_SHARE, RECIPES

if TYPE_CHECKING:
    from yolo_cr_ros.training.run import Plan

log = logging.getLogger(__name__)


def add_plan_options(parser: argparse.ArgumentParser) -> None:
    """The options that `ablate` shares."""
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA")
    parser.add_argument("--recipe", choices=RECIPES, default="default")
    parser.add_argument(
        "--shape",
        choices=ARCHITECTURES,
        help="Default: the starting checkpoint's, or the recipe's.",
    )
    parser.add_argument(
        "--input-size",
        type=int,
        metavar="PIXELS",
        help="Scale frames to this longer side, in training and after. Default: the shape's.",
    )
    parser.add_argument("--steps", type=positive(int), help="Train for this many steps.")
    parser.add_argument("--batch", type=positive(int), help="Canvases a step, over all processes.")
    parser.add_argument("--learning-rate", type=positive(float))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--workers", type=int, help="Loader processes. Default: 8 with a GPU, else 0."
    )


def add_options(parser: argparse.ArgumentParser) -> None:
    add_plan_options(parser)
    parser.add_argument(
        "--out", type=Path, default=Path("runs/train"), metavar="DIR", help="Default: runs/train."
    )
    parser.add_argument(
        "--minutes", type=positive(float), help="Fit the whole schedule into this time."
    )
    parser.add_argument("--epochs", type=positive(int), help="Used without --steps and --minutes.")
    parser.add_argument(
        "--raw", action="store_true", help="Use FLIR's 16-bit originals where they exist."
    )
    parser.add_argument("--checkpoint", help="Fine-tune this checkpoint, or grow it into --shape.")
    parser.add_argument("--dictionary", help="Train with this fixed confounder dictionary.")
    parser.add_argument(
        "--held-out", type=float, default=HELD_OUT_SHARE, metavar="SHARE",
        help="The share of frames kept to calibrate the scores. Default: %(default)s.",
    )  # fmt: skip


def plan_from(arguments: argparse.Namespace) -> "Plan":
    from yolo_cr_ros.model.checkpoint import Checkpoint
    from yolo_cr_ros.training.run import Plan

    given = {name: value for name, value in vars(arguments).items() if value is not None}
    recipe = RECIPES[arguments.recipe]
    shape = ARCHITECTURES[arguments.shape or recipe.shape]
    if "checkpoint" in given:
        recipe = replace(recipe, learning_rate=recipe.learning_rate / 3)
        shape = shape if arguments.shape else Checkpoint.load(given["checkpoint"]).shape
    if size := ModelSettings(input_size=given.get("input_size", 0)).input_size:
        shape = replace(shape, input_size=size)
    changes = {name: given[name] for name in ("batch", "learning_rate", "epochs") if name in given}
    if not 0 <= given.get("held_out", 0) <= 0.5 or arguments.seed < 0:
        raise InputError("--held-out must be from 0 to 0.5, and --seed at least 0")
    return Plan(
        replace(recipe, **changes),
        shape,
        arguments.steps,
        given.get("minutes"),
        arguments.seed,
        given.get("held_out", 0),
        given.get("checkpoint"),
        given.get("dictionary"),
    )


def run(arguments: argparse.Namespace) -> None:
    plan = plan_from(arguments)
    from yolo_cr_ros.datasets.layouts import read_dataset
    from yolo_cr_ros.training.run import Run

    dataset = read_dataset(arguments.data, "train")
    if arguments.raw:
        if not any(frame.raw_path for frame in dataset.frames):
            raise InputError("--raw: no frame has a 16-bit original in FLIR's layout")
        dataset.frames = [replace(each, path=each.raw_path or each.path) for each in dataset.frames]
    result = Run(dataset, plan, arguments.out).complete(arguments.workers)
    log.info("checkpoint: %s", result)
