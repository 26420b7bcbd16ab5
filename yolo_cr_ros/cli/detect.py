"""Detect objects in images, folders, videos or bags."""

import argparse
import logging
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from yolo_cr_ros.cli.options import (
    add_overwrite,
    add_settings,
    check_outputs,
    check_replaceable_bag,
    detector_from,
)
from yolo_cr_ros.errors import InputError, require
from yolo_cr_ros.files import staged
from yolo_cr_ros.settings import CameraSettings, ModelSettings, SelectionSettings, pick

if TYPE_CHECKING:
    from collections.abc import Iterator

    from yolo_cr_ros.io.source import Source, SourceFrame
    from yolo_cr_ros.io.writers import Sink
    from yolo_cr_ros.pipeline.observation import Observation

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
        "--bag", type=Path, metavar="DIR", help="Write the detections as a new bag."
    )
    parser.add_argument("--topic", help="The image topic, where a bag has several.")
    add_overwrite(parser)
    add_settings(parser, ModelSettings, SelectionSettings, CameraSettings)


def run(arguments: argparse.Namespace) -> None:
    from yolo_cr_ros.io.readers import Stills, open_source
    from yolo_cr_ros.io.replay import replay
    from yolo_cr_ros.pipeline.setup import CameraSetup
    from yolo_cr_ros.thermal.optics import Optics

    sources = [open_source(path, arguments.topic) for path in arguments.inputs]
    overlays = [
        arguments.out and arguments.out / _overlay_name(path, isinstance(source, Stills))
        for path, source in zip(arguments.inputs, sources, strict=True)
    ]
    check_outputs([arguments.json, arguments.bag, *overlays], arguments.inputs, arguments.overwrite)
    check_replaceable_bag(arguments.bag)
    if arguments.bag and any(isinstance(source, Stills) for source in sources):
        raise InputError("--bag needs stamped frames, from a bag or a video")
    detector, optics = detector_from(arguments), Optics(pick(CameraSettings, vars(arguments)))

    failures = []
    with ExitStack() as stack:
        sinks = _shared_sinks(arguments, stack)
        for path, source, overlay in zip(arguments.inputs, sources, overlays, strict=True):
            try:
                _detect(path, source, replay(source, detector, CameraSetup(optics)), sinks, overlay)
            except InputError as error:  # the other inputs keep their results
                failures.append(str(error))
        if len(failures) == len(sources):
            raise InputError("; ".join(failures))
    if failures:
        raise InputError("; ".join(failures))


def _detect(
    path: Path,
    source: "Source",
    results: "Iterator[tuple[SourceFrame, Observation]]",
    sinks: "list[Sink]",
    overlay: Path | None,
) -> None:
    from yolo_cr_ros.io.readers import Stills
    from yolo_cr_ros.io.writers import overlay_images, overlay_video

    frames, started = 0, time.perf_counter()
    with ExitStack() as stack:
        if overlay and isinstance(source, Stills):
            sinks = [*sinks, overlay_images(stack.enter_context(staged(overlay)), path)]
        elif overlay:
            sinks = [*sinks, stack.enter_context(overlay_video(overlay))]
        for frame, observation in results:
            frames += 1
            for sink in sinks:
                sink(frame, observation)
    log.info("%s; %.0f a second", source.summary(frames), frames / (time.perf_counter() - started))


def _overlay_name(path: Path, stills: bool) -> str:
    name = path.resolve().name
    if not stills:
        return f"{name}.overlay.mp4"
    return f"{name}.overlay" if path.is_dir() else f"{name}.overlay.jpg"


def _shared_sinks(arguments: argparse.Namespace, stack: ExitStack) -> "list[Sink]":
    from yolo_cr_ros.io.writers import json_lines

    sinks = []
    if arguments.json:
        draft = stack.enter_context(staged(arguments.json))
        sinks.append(json_lines(stack.enter_context(draft.open("w"))))
    elif not arguments.bag:
        sinks.append(json_lines(sys.stdout))
    if arguments.bag:
        require("writing a bag", "bags", "rosbags")
        from yolo_cr_ros.io.bags.writing import write_bag

        bag = stack.enter_context(write_bag(arguments.bag))
        # As in the node, a blind camera gets no answer rather than an empty one.
        sinks.append(
            lambda frame, seen: None if seen.fault else bag.detections(frame, seen.detections)
        )
    return sinks
