"""Score the detector, or recorded detections, on a labelled data set or bag."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from yolo_cr_ros.cli.options import (
    add_overwrite,
    add_settings,
    add_split,
    check_outputs,
    detector_from,
)
from yolo_cr_ros.errors import InputError, require
from yolo_cr_ros.files import staged
from yolo_cr_ros.settings import CameraSettings, ModelSettings, SelectionSettings, pick

if TYPE_CHECKING:
    from yolo_cr_ros.evaluation.scoring import Evaluation
    from yolo_cr_ros.io.source import Source


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--json", type=Path, metavar="FILE", help="Write the figures here.")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="Write metrics.json and report.html here."
    )
    parser.add_argument("--raw", action="store_true", help="Score FLIR's 16-bit originals.")
    parser.add_argument("--topic", help="The image topic, where a bag has several.")
    parser.add_argument(
        "--truth-topic", help="The bag's ground truth, unless its name has 'truth' in it."
    )
    parser.add_argument("--detections-topic", help="Score this recorded topic, not the detector.")
    parser.add_argument(
        "--detections-bag", type=Path, help="The bag that has that topic, if not DATA."
    )
    add_split(parser)
    add_overwrite(parser)
    add_settings(parser, ModelSettings, SelectionSettings, CameraSettings)


def run(arguments: argparse.Namespace) -> None:
    require(
        "eval", "eval", "faster_coco_eval", "scipy", *["matplotlib", "jinja2"] * bool(arguments.out)
    )
    from yolo_cr_ros.evaluation.summary import as_text, summarise

    metrics, report = (
        arguments.out and arguments.out / name for name in ("metrics.json", "report.html")
    )
    check_outputs([arguments.json, metrics, report], [arguments.data], arguments.overwrite)
    recorded = arguments.detections_topic or arguments.detections_bag
    evaluation = _recorded(arguments) if recorded else _detected(arguments)
    summary = summarise(evaluation)
    print(as_text(summary))

    outputs = dict.fromkeys(
        filter(None, [arguments.json, metrics]), json.dumps(summary, indent=1) + "\n"
    )
    if report:
        from yolo_cr_ros.evaluation.report import render_report

        frames = _source(arguments) if not recorded or _has_images(arguments) else ()
        outputs[report] = render_report(evaluation, summary, frames)
    for path, text in outputs.items():
        with staged(path) as draft:
            draft.write_text(text, "utf-8")


def _source(arguments: argparse.Namespace) -> "Source":
    from yolo_cr_ros.datasets.layouts import read_dataset
    from yolo_cr_ros.datasets.playback import Labelled
    from yolo_cr_ros.io.readers import is_bag

    if not is_bag(arguments.data):
        return Labelled(read_dataset([arguments.data], arguments.split), arguments.raw)
    require("reading a bag", "bags", "rosbags")
    from yolo_cr_ros.io.bags.boxes import read_truths
    from yolo_cr_ros.io.bags.images import BagImages

    bag = BagImages(arguments.data, arguments.topic)
    bag.truths = read_truths(bag.recording, arguments.truth_topic)
    return bag


def _has_images(arguments: argparse.Namespace) -> bool:
    from yolo_cr_ros.io.bags.recording import Recording
    from yolo_cr_ros.io.bags.types import COMPRESSED_IMAGE, IMAGE

    return (
        bool(arguments.topic) or len(Recording(arguments.data).topics(IMAGE, COMPRESSED_IMAGE)) == 1
    )


def _detected(arguments: argparse.Namespace) -> "Evaluation":
    from yolo_cr_ros.evaluation.scoring import score_detector
    from yolo_cr_ros.thermal.optics import Optics

    selection, optics = (
        pick(SelectionSettings, vars(arguments)),
        Optics(pick(CameraSettings, vars(arguments))),
    )
    return score_detector(_source(arguments), detector_from(arguments), selection, optics)


def _recorded(arguments: argparse.Namespace) -> "Evaluation":
    require("reading a bag", "bags", "rosbags")
    from yolo_cr_ros.evaluation.scoring import score_recorded
    from yolo_cr_ros.io.bags.boxes import read_detections, read_truths
    from yolo_cr_ros.io.bags.recording import Recording
    from yolo_cr_ros.io.bags.writing import DETECTIONS_TOPIC
    from yolo_cr_ros.io.readers import is_bag

    if not is_bag(arguments.data):
        raise InputError(
            "recorded detections pair with a bag's stamps; make one with `yolo-cr bag`"
        )
    recording, topic = Recording(arguments.data), arguments.detections_topic or DETECTIONS_TOPIC
    answers = read_detections(
        Recording(arguments.detections_bag) if arguments.detections_bag else recording, topic
    )
    return score_recorded(
        str(arguments.data), topic, read_truths(recording, arguments.truth_topic), answers
    )
