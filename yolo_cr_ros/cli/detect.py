"""Detect objects in images, folders, videos or bags."""

import argparse
import json
import logging
from pathlib import Path
from typing import Any

from yolo_cr_ros.cli.fleet_options import SETTINGS, add_ray, camera_from, model_from, settings_from
from yolo_cr_ros.cli.options import (
    add_overwrite,
    add_settings,
    check_outputs,
    check_replaceable_bag,
)
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.files import staged

log = logging.getLogger(__name__)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="Images, videos, bags, or trees of them.",
    )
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
    parser.add_argument(
        "--summary",
        type=Path,
        metavar="FILE",
        help="Write hours, detections and time spent blind here as JSON, for each input and all.",
    )
    add_ray(parser)
    add_overwrite(parser)
    add_settings(parser, *SETTINGS)


def run(arguments: argparse.Namespace) -> None:
    from yolo_cr_ros.fleet.detecting import DetectJob, detect_all
    from yolo_cr_ros.fleet.drives import DriveSummary
    from yolo_cr_ros.fleet.recordings import find_recordings
    from yolo_cr_ros.fleet.runner import Fleet
    from yolo_cr_ros.io.readers import is_stills

    tasks = find_recordings(arguments.inputs)
    job = DetectJob(
        (model_from(arguments),),
        *camera_from(arguments),
        topic=arguments.topic,
        json=arguments.json,
        bag=arguments.bag,
        overlays=arguments.out,
    )
    files, folders = [arguments.json, arguments.summary], [arguments.bag]
    for overlay in filter(None, map(job.overlay_of, tasks)):
        (folders if overlay.suffix == ".overlay" else files).append(overlay)
    check_outputs(files, arguments.inputs, arguments.overwrite, folders)
    check_replaceable_bag(arguments.bag)
    if arguments.bag and any(is_stills(task.path) for task in tasks):
        raise InputError("--bag needs stamped frames, from a bag or a video")

    pooled = DriveSummary()
    recordings: list[dict[str, Any]] = []
    outputs = [arguments.json, arguments.bag, arguments.summary, arguments.out]
    with Fleet(arguments.ray, outputs) as fleet:
        for task, done in detect_all(job, tasks, fleet):
            log.info("%s; %s; %.0f frames a second", done.note, done.drive, done.rate)
            pooled += done.drive
            about = {"source": str(task.path), "backend": done.backend, "notes": [done.note]}
            recordings.append(about | done.drive.figures())
    if len(tasks) > 1:
        log.info("%d recordings: %d frames; %s", len(recordings), pooled.frames, pooled)
    if arguments.summary:
        summary = pooled.figures() | {"recordings": recordings, "skipped": fleet.skipped}
        summary |= {"model": job.models[0].describe(), "settings": settings_from(arguments)}
        with staged(arguments.summary) as draft:
            draft.write_text(json.dumps(summary, indent=1) + "\n")
    fleet.raise_if_skipped()
