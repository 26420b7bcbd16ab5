"""Build a confounder dictionary from labelled frames."""

import argparse
import logging
from pathlib import Path

from yolo_cr_ros.cli.label_options import add_label_options, label_options_from
from yolo_cr_ros.cli.options import add_overwrite, check_outputs
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.architecture import ARCHITECTURES

log = logging.getLogger(__name__)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA")
    parser.add_argument("--out", type=Path, default=Path("dictionary.safetensors"), metavar="FILE")
    parser.add_argument("--extractor", choices=["detector", "resnet50"], default="detector")
    parser.add_argument(
        "--checkpoint", default="edge", help="The checkpoint that it is for. Default: edge."
    )
    parser.add_argument(
        "--shape",
        choices=ARCHITECTURES,
        help="With resnet50: build it for a new run of this shape, on DATA's classes.",
    )
    parser.add_argument(
        "--resnet", default="microsoft/resnet-50", help="A Hugging Face name, or a folder."
    )
    add_label_options(parser)
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> None:
    from yolo_cr_ros.datasets.layouts import read_dataset
    from yolo_cr_ros.model.checkpoint import Checkpoint
    from yolo_cr_ros.training.dictionary import (
        build_dictionary,
        detector_extractor,
        resnet_extractor,
    )

    check_outputs([arguments.out], arguments.data, arguments.overwrite)
    dataset = read_dataset(arguments.data, "train", label_options_from(arguments))
    own_features = arguments.extractor == "detector"
    if arguments.shape and own_features:
        raise InputError(
            "--shape needs --extractor resnet50: a new run has no features of its own yet"
        )
    if arguments.shape:
        classes = tuple(dataset.box_counts)
        shape = ARCHITECTURES[arguments.shape]
        old = None
    else:
        checkpoint = Checkpoint.load(arguments.checkpoint)
        classes = checkpoint.classes
        shape = checkpoint.architecture
        old = checkpoint.dictionary
    extractor = (
        detector_extractor(checkpoint)
        if own_features
        else resnet_extractor(arguments.resnet, shape.dictionary_width)
    )
    build_dictionary(dataset, classes, extractor, shape.input_size, old).save(arguments.out)
    log.info("%s; written to %s", dataset.summary(), arguments.out)
