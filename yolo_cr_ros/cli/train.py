"""Train on labelled frames. Repeat the same command to resume an unfinished run."""

import argparse
import logging
from dataclasses import fields
from pathlib import Path
from typing import Any

from yolo_cr_ros.cli.label_options import add_label_options, label_options_from
from yolo_cr_ros.cli.options import positive
from yolo_cr_ros.model.architecture import ARCHITECTURES
from yolo_cr_ros.training.plan import PRETRAINED_BACKBONE, Options
from yolo_cr_ros.training.recipe import RECIPES, Recipe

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
    parser.add_argument(
        "--batch",
        type=positive(int),
        help="Canvases a step, over all processes. Default: what suits the machine.",
    )
    parser.add_argument("--learning-rate", type=positive(float))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--workers", type=int, help="Loader processes. Default: the spare cores with a GPU, else 0."
    )
    add_label_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    add_plan_options(parser)
    parser.add_argument(
        "--out", type=Path, default=Path("runs/train"), metavar="DIR", help="Default: runs/train."
    )
    parser.add_argument(
        "--extra",
        nargs="+",
        type=Path,
        default=[],
        metavar="DATA",
        help="More data to train on, which is not held out to calibrate the scores.",
    )
    parser.add_argument(
        "--shares",
        nargs="+",
        type=positive(float),
        default=[],
        metavar="N",
        help="How often each DATA is drawn from, --extra last. Default: by their sizes.",
    )
    parser.add_argument(
        "--minutes", type=positive(float), help="Fit the whole schedule into this time."
    )
    parser.add_argument("--epochs", type=positive(int), help="Used without --steps and --minutes.")
    parser.add_argument(
        "--raw", action="store_true", help="Use the frames' 16-bit originals where they exist."
    )
    parser.add_argument(
        "--checkpoint", help="Fine-tune this checkpoint, or grow or prune it into --shape."
    )
    parser.add_argument(
        "--may-forget",
        action="store_true",
        help="Let --checkpoint change freely. It may then fail on what DATA does not show.",
    )
    parser.add_argument(
        "--teacher", help="Also learn from this checkpoint's answers. DATA then needs no labels."
    )
    parser.add_argument(
        "--pretrained",
        metavar="NAME",
        help=f"The ResNet-50 that large starts from, or its file. Default: {PRETRAINED_BACKBONE}.",
    )
    parser.add_argument(
        "--compile",
        action="store_true",
        help="Use torch.compile: quicker steps on a GPU, after some minutes at the start.",
    )
    parser.add_argument("--dictionary", help="Train with this fixed confounder dictionary.")
    parser.add_argument(
        "--held-out",
        type=float,
        metavar="SHARE",
        help=f"The share of frames kept to calibrate the scores. Default: {Recipe.held_out_share}.",
    )


def options_from(arguments: argparse.Namespace) -> dict[str, Any]:
    names = [option.name for option in fields(Options)]
    return {name: getattr(arguments, name) for name in names if name in arguments}


def run(arguments: argparse.Namespace) -> None:
    from yolo_cr_ros.training.interface import train

    result = train(
        arguments.data,
        arguments.out,
        extra=arguments.extra,
        shares=arguments.shares,
        raw=arguments.raw,
        labels=label_options_from(arguments),
        workers=arguments.workers,
        **options_from(arguments),
    )
    log.info("checkpoint: %s", result)
