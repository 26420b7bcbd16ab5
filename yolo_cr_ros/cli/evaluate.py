"""Score the detector, or recorded detections, on labelled data sets or bags."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yolo_cr_ros.cli.fleet_options import (
    SETTINGS,
    add_ray,
    camera_from,
    model_from,
    settings_from,
)
from yolo_cr_ros.cli.label_options import add_label_options, label_options_from
from yolo_cr_ros.cli.options import add_overwrite, add_settings, add_split, check_outputs
from yolo_cr_ros.errors import InputError, require
from yolo_cr_ros.files import staged
from yolo_cr_ros.settings import SelectionSettings, pick

if TYPE_CHECKING:
    from yolo_cr_ros.fleet.jobs import Job

REQUIREMENT_FAILED = 3  # the exit status; 1 is bad input, and 2 a bad command line


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="+", type=Path, metavar="DATA", help="Data sets, bags, or trees of them."
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="Write the figures here.")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="Write metrics.json and report.html here."
    )
    parser.add_argument(
        "--against", metavar="CHECKPOINT", help="Compare with this older model, on the same frames."
    )
    parser.add_argument(
        "--require",
        action="append",
        default=[],
        metavar="FIGURE>=X",
        help=f'Exit with {REQUIREMENT_FAILED} unless this holds, as in "person.recall>=80".',
    )
    parser.add_argument("--raw", action="store_true", help="Score the 16-bit originals.")
    parser.add_argument("--detections-topic", help="Score this recorded topic, not the detector.")
    parser.add_argument(
        "--detections-bag", type=Path, help="The bag that has that topic, if not DATA."
    )
    add_label_options(parser)
    add_split(parser)
    add_ray(parser)
    add_overwrite(parser)
    add_settings(parser, *SETTINGS)


def run(arguments: argparse.Namespace) -> int:
    require("eval", "eval", "scipy")
    if arguments.out:
        require("a report", "eval", "matplotlib", "jinja2")
    from yolo_cr_ros.datasets.layouts import holds_labels
    from yolo_cr_ros.evaluation.gates import Gate
    from yolo_cr_ros.evaluation.tables import as_text
    from yolo_cr_ros.fleet.evaluating import Pool
    from yolo_cr_ros.fleet.recordings import find_recordings
    from yolo_cr_ros.fleet.runner import Fleet

    gates = [Gate.parse(text) for text in arguments.require]
    metrics = arguments.out and arguments.out / "metrics.json"
    report = arguments.out and arguments.out / "report.html"
    outputs = [arguments.json, metrics, report]
    inputs = [*arguments.data, *filter(None, [arguments.detections_bag])]
    check_outputs(outputs, inputs, arguments.overwrite)
    tasks = find_recordings(arguments.data, holds_labels)
    job = _job(arguments, len(tasks))

    pool = Pool()
    with Fleet(arguments.ray, outputs) as fleet:
        for finished in fleet.run(job, tasks):
            pool.add(finished.task, finished.result)
    summary = pool.summary(fleet.skipped) | _provenance(arguments, job)
    if "against" in summary:
        summary["against"]["model"] = job.models[1].describe()
    summary["gates"] = [gate.check(summary) for gate in gates]

    for path in filter(None, [arguments.json, metrics]):
        _write(path, json.dumps(summary, indent=1) + "\n")
    if report:
        from yolo_cr_ros.evaluation.report import render_report

        log = job.models[0].checkpoint.training.get("log", []) if job.models else []
        _write(report, render_report(pool.evaluations, summary, pool.mistakes, log))
    # The locale may have no letters for a class's or a file's name.
    encoding = sys.stdout.encoding or "utf-8"
    print(as_text(summary).encode(encoding, "backslashreplace").decode(encoding))

    failed = [gate for gate in summary["gates"] if not gate["passed"]]
    for gate in failed:
        measured = "it was not measured" if gate["value"] is None else f"it is {gate['value']:.6g}"
        print(f"failed: {gate['require']}: {gate.get('problem', measured)}", file=sys.stderr)
    if failed:
        return REQUIREMENT_FAILED
    fleet.raise_if_skipped()
    return 0


def _job(arguments: argparse.Namespace, recordings: int) -> "Job":
    from yolo_cr_ros.fleet.evaluating import LabelledJob, RecordedJob

    labels = label_options_from(arguments)
    if not arguments.detections_topic and not arguments.detections_bag:
        models = [model_from(arguments)]
        if arguments.against:
            models.append(model_from(arguments, checkpoint=arguments.against, dictionary=""))
        return LabelledJob(
            tuple(models),
            *camera_from(arguments),
            split=arguments.split,
            labels=labels,
            raw=arguments.raw,
            crops=bool(arguments.out),
            allow_unlabelled=recordings > 1,
        )

    if arguments.against:
        raise InputError("--against compares two checkpoints, so it takes no recorded detections")
    if arguments.detections_bag and recordings > 1:
        raise InputError(f"--detections-bag pairs with one recording, and there are {recordings}")
    return RecordedJob(
        (),
        *camera_from(arguments),
        labels=labels,
        topic=arguments.detections_topic or "/detections",
        answers_bag=arguments.detections_bag,
        classes=pick(SelectionSettings, vars(arguments)).classes,
        crops=bool(arguments.out),
    )


def _provenance(arguments: argparse.Namespace, job: "Job") -> dict[str, Any]:
    settings = settings_from(arguments)
    if not job.models:  # the model's settings had no say in what was recorded
        settings = {"classes": settings["classes"]} | asdict(job.mount)
    settings |= {"split": arguments.split, "raw": arguments.raw}
    settings |= asdict(label_options_from(arguments))
    return {"model": job.models[0].describe() if job.models else None, "settings": settings}


def _write(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace")  # a file's name need not be UTF-8
