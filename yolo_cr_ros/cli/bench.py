"""Time every backend that this machine has, stage by stage."""

import argparse
import itertools
import json
from pathlib import Path

from yolo_cr_ros.cli.options import add_overwrite, add_settings, check_outputs, positive
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.files import staged
from yolo_cr_ros.settings import ModelSettings, pick

_DISTINCT_FRAMES = 50


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        nargs="?",
        type=Path,
        metavar="INPUT",
        help="Frames to time on. Default: a drawn 16-bit street.",
    )
    parser.add_argument(
        "--frames", type=positive(int), default=200, help="How many to time. Default: 200."
    )
    parser.add_argument("--json", type=Path, metavar="FILE")
    parser.add_argument("--topic", help="The image topic, where a bag has several.")
    add_overwrite(parser)
    add_settings(parser, ModelSettings)


def run(arguments: argparse.Namespace) -> None:
    from yolo_cr_ros.cli.benchmark import detectors, time_stages
    from yolo_cr_ros.io.readers import open_source
    from yolo_cr_ros.io.street import Street

    check_outputs([arguments.json], filter(None, [arguments.input]), arguments.overwrite)
    source = open_source(arguments.input, arguments.topic) if arguments.input else Street()
    frames = [shot.image for shot in itertools.islice(source, _DISTINCT_FRAMES)]
    if not frames:
        raise InputError(f"nothing usable in {source.summary(0)}")
    print(
        f"{source.name}, {frames[0].shape[1]}x{frames[0].shape[0]} {frames[0].dtype}; milliseconds"
    )
    results = {}
    for detector in detectors(pick(ModelSettings, vars(arguments))):
        stages = results[detector.backend.name] = time_stages(detector, frames, arguments.frames)
        print(f"\n{detector.backend.name:<28}" + "".join(f"{name:>9}" for name in stages["total"]))
        for stage, times in stages.items():
            print(f"  {stage:<26}" + "".join(f"{time:>9.2f}" for time in times.values()))
    if arguments.json:
        with staged(arguments.json) as draft:
            draft.write_text(json.dumps(results, indent=1) + "\n")
