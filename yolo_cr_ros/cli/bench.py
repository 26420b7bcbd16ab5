"""Time and check every backend here, or find the best model for a camera's rate."""

import argparse
import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yolo_cr_ros.cli.options import add_overwrite, add_settings, check_outputs, positive
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.files import staged
from yolo_cr_ros.settings import ModelSettings, pick

if TYPE_CHECKING:
    from yolo_cr_ros.thermal.images import Pixels

_DISTINCT_FRAMES, _CHECKED_FRAMES = 50, 8
_SECONDS_A_BACKEND = 15.0


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        nargs="?",
        type=Path,
        metavar="INPUT",
        help="Frames to time on. Default: a drawn 16-bit street.",
    )
    parser.add_argument(
        "--frames",
        type=positive(int),
        default=200,
        help=f"How many to time, within {_SECONDS_A_BACKEND:g} s a backend. Default: 200.",
    )
    parser.add_argument(
        "--rate",
        type=positive(float),
        metavar="HZ",
        help="Also name the most accurate checkpoint and input size that keep up with this many "
        "frames a second, from all cameras together.",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="Write the figures here.")
    parser.add_argument("--topic", help="The image topic, where a bag has several.")
    add_overwrite(parser)
    add_settings(parser, ModelSettings)


def run(arguments: argparse.Namespace) -> None:
    from yolo_cr_ros.io.readers import open_source
    from yolo_cr_ros.io.street import Street

    check_outputs([arguments.json], filter(None, [arguments.input]), arguments.overwrite)
    settings = pick(ModelSettings, vars(arguments))
    source = open_source(arguments.input, arguments.topic) if arguments.input else Street()
    frames = [frame.image for frame in itertools.islice(source, _DISTINCT_FRAMES)]
    if not frames:
        raise source.nothing_usable()
    rows, columns = frames[0].shape[:2]
    print(f"{source.name}, {columns}x{rows} {frames[0].dtype}; milliseconds")

    results = _compare_backends(settings, frames, arguments.frames)
    wrong = [name for name, result in results.items() if not result["agreement"]["right"]]
    if arguments.rate:
        results["recommended"] = _recommend(settings, frames, arguments.rate)
    if arguments.json:
        with staged(arguments.json) as draft:
            draft.write_text(json.dumps(results, indent=1) + "\n")
    if wrong:
        raise InputError(f"the boxes of {' and '.join(wrong)} are not the eager model's")
    if arguments.rate and not results["recommended"]:
        raise InputError(f"no model keeps up with {arguments.rate:g} Hz on this machine")


def _compare_backends(
    settings: ModelSettings, frames: "Sequence[Pixels]", count: int
) -> dict[str, Any]:
    from yolo_cr_ros.cli.benchmark import detectors, eager_detector, time_stages
    from yolo_cr_ros.pipeline.agreement import agreement, search_deeply

    checked = frames[:: -(-len(frames) // _CHECKED_FRAMES)]
    expected = search_deeply(eager_detector(settings), checked)
    results = {}
    for detector in detectors(settings):
        stages = time_stages(detector, frames, count, _SECONDS_A_BACKEND)
        print(f"\n{detector.backend.name}")
        print(" " * 12 + "".join(f"{percentile:>9}" for percentile in stages["total"]))
        for stage, times in stages.items():
            print(f"  {stage:<10}" + "".join(f"{time:>9.2f}" for time in times.values()))
        boxes = agreement(detector, search_deeply(detector, checked), expected)
        print(f"  against the eager model: {boxes.verdict}")
        verdict = boxes._asdict() | {"right": boxes.right}
        results[detector.backend.name] = stages | {"agreement": verdict}
    return results


def _recommend(
    settings: ModelSettings, frames: "Sequence[Pixels]", rate: float
) -> dict[str, Any] | None:
    from yolo_cr_ros.cli.keeping_up import trials

    print(f"\nfor {rate:g} Hz, the most accurate first, at the 90th percentile")
    for option, milliseconds, keeps_up in trials(settings, frames, rate):
        accuracy = "" if option.core_ap50 is None else f", core AP50 {option.core_ap50:.1f}"
        outcome = "keeps up" if keeps_up else "too slow"
        print(
            f"  {option.checkpoint} at {option.input_size}{accuracy}: {milliseconds:.1f}, {outcome}"
        )
        if keeps_up:
            print(f"use checkpoint:={option.checkpoint} input_size:={option.input_size}")
            return option._asdict() | {"milliseconds": milliseconds}
    return None
