"""Fit a checkpoint's scores and thresholds again, on the frames that training holds out."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from yolo_cr_ros.cli.label_options import add_label_options, label_options_from
from yolo_cr_ros.cli.options import add_overwrite, check_outputs
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.settings import ModelSettings
from yolo_cr_ros.training.recipe import Recipe

log = logging.getLogger(__name__)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA")
    parser.add_argument("--checkpoint", default="edge", help="Default: edge.")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument(
        "--held-out",
        type=float,
        default=Recipe.held_out_share,
        metavar="SHARE",
        help="As in training, or 1 for data that it was not trained on. Default: %(default)s.",
    )
    parser.add_argument(
        "--input-size",
        type=int,
        default=0,
        metavar="PIXELS",
        help="Calibrate for this size, which the result then runs at. Default: the checkpoint's.",
    )
    add_label_options(parser)
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> None:
    from yolo_cr_ros.datasets.layouts import read_dataset
    from yolo_cr_ros.model.checkpoint import Checkpoint, dictionary_beside
    from yolo_cr_ros.training.calibration import calibrate
    from yolo_cr_ros.training.preparation import check_images, ends_of_sequences

    if not 0 < arguments.held_out <= 1:
        raise InputError("--held-out must be above 0, and at most 1")
    outputs = [arguments.out, dictionary_beside(arguments.out)]
    check_outputs(outputs, arguments.data, arguments.overwrite)
    checkpoint = Checkpoint.load(arguments.checkpoint)
    if input_size := ModelSettings(input_size=arguments.input_size).input_size:
        architecture = replace(checkpoint.architecture, input_size=input_size)
        checkpoint = replace(checkpoint, architecture=architecture)
    held_out = []
    for source in arguments.data:
        dataset = read_dataset([source], "train", label_options_from(arguments))
        held_out += ends_of_sequences(list(check_images(dataset)), arguments.held_out)
    if not held_out:
        raise InputError("too few frames to hold any out: raise --held-out")
    # A class that this data has too few boxes to judge stays as it was.
    calibrate(checkpoint, held_out, checkpoint.calibration, may_tighten=True).save(arguments.out)
    log.info("calibrated on %d frames; written to %s", len(held_out), arguments.out)
