"""Detect objects in images, folders, videos or bags."""

import argparse
import logging
import sys
import time
from pathlib import Path

from yolo_cr_ros.cli.options import (
    add_overwrite,
    add_settings,
    check_outputs,
    check_replaceable_bag,
    detector_from,
)
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.settings import (
    CameraSettings,
    ModelSettings,
    MountSettings,
    SelectionSettings,
    pick,
)

log = logging.getLogger(__name__)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT")
    parser.add_argument(
        "--json",
        type=Path,
        metavar="FILE",
        help="Write JSON lines here. Without this or --bag, they are printed.",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="Write overlays here: images for images, an MP4 for a video or bag.",
    )
    parser.add_argument(
        "--bag", type=Path, metavar="DIR", help="Write detections and tracks as a new bag."
    )
    parser.add_argument("--topic", help="The image topic, where a bag has several.")
    add_overwrite(parser)
    add_settings(parser, ModelSettings, SelectionSettings, CameraSettings, MountSettings)


def run(arguments: argparse.Namespace) -> None:
    from yolo_cr_ros.io.detecting import ResultFiles, detect_recording, open_sinks
    from yolo_cr_ros.io.readers import is_stills
    from yolo_cr_ros.io.writers import json_lines, overlay_name
    from yolo_cr_ros.pipeline.setup import CameraSetup
    from yolo_cr_ros.thermal.optics import Optics

    inputs = arguments.inputs
    overlays = [arguments.out / overlay_name(path) if arguments.out else None for path in inputs]
    check_outputs([arguments.json, arguments.bag, *overlays], inputs, arguments.overwrite)
    check_replaceable_bag(arguments.bag)
    if arguments.bag and any(is_stills(path) for path in inputs):
        raise InputError("--bag needs stamped frames, from a bag or a video")
    setup = CameraSetup(
        Optics(pick(CameraSettings, vars(arguments))), pick(MountSettings, vars(arguments))
    )
    detector = detector_from(arguments)

    failures = []
    with open_sinks(ResultFiles(arguments.json, arguments.bag)) as files:
        sinks = files or [json_lines(sys.stdout)]
        for path, overlay in zip(inputs, overlays, strict=True):
            started = time.perf_counter()
            try:
                done = detect_recording(
                    path, detector, setup, ResultFiles(overlay=overlay), arguments.topic, sinks
                )
            except InputError as error:  # the other inputs keep their results
                failures.append(str(error))
                continue
            log.info(
                "%s; %.0f a second", done.summary, done.frames / (time.perf_counter() - started)
            )
        if len(failures) == len(inputs):  # raised in here, so that no empty result is left
            raise InputError("; ".join(failures))
    if failures:
        raise InputError("; ".join(failures))
