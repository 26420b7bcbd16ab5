"""Pick the frames that are most worth labelling, and write them with pre-labels."""

import argparse
import hashlib
import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.cli.fleet_options import SETTINGS, add_ray, camera_from, model_from, settings_from
from yolo_cr_ros.cli.options import add_overwrite, add_settings, check_outputs, positive
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.files import staged
from yolo_cr_ros.settings import ModelSettings, SelectionSettings

if TYPE_CHECKING:
    from yolo_cr_ros.fleet.jobs import Model

log = logging.getLogger(__name__)

_SUMMARY_NAME = "mining.json"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="Images, videos, bags, or trees."
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="Write images/ and coco.json here."
    )
    parser.add_argument(
        "--frames", type=positive(int), default=200, metavar="N", help="At most. Default: 200."
    )
    parser.add_argument(
        "--labeller",
        default="large",
        metavar="CHECKPOINT",
        help="The model that gives a second opinion and the pre-labels. Default: large.",
    )
    parser.add_argument("--topic", help="The image topic, where a bag has several.")
    add_ray(parser)
    add_overwrite(parser)
    add_settings(parser, *SETTINGS)


def run(arguments: argparse.Namespace) -> None:
    from yolo_cr_ros.datasets.prelabels import write_prelabels
    from yolo_cr_ros.fleet.mining.passes import SurveyJob
    from yolo_cr_ros.fleet.mining.picking import CANDIDATES_A_PICK, Mine
    from yolo_cr_ros.fleet.recordings import find_recordings
    from yolo_cr_ros.fleet.runner import Fleet

    out = arguments.out
    _check_out(out, arguments.inputs, arguments.overwrite)
    model = model_from(arguments)
    labeller = _labeller(arguments.labeller, model)
    count = CANDIDATES_A_PICK * arguments.frames
    job = SurveyJob((model,), *camera_from(arguments), arguments.topic, count)

    with Fleet(arguments.ray, [out]) as fleet:
        mine = Mine(fleet, job, labeller)
        picks = mine.pick(mine.survey(find_recordings(arguments.inputs)), arguments.frames)
        summary = mine.drive.figures() | {
            "picked": len(picks),
            "recordings": list(mine.recordings.values()),
            "skipped": fleet.skipped,
            "model": model.describe(),
            "labeller": labeller.describe(),
            "settings": settings_from(arguments),
        }
        credit = f"{Path(arguments.labeller).name} (SHA-256 {labeller.sha256})"
        with staged(out) as draft:
            write_prelabels(draft, mine.frames(picks), mine.classes, credit)
            summary["files_sha256"] = _files_sha256(draft)
            (draft / _SUMMARY_NAME).write_text(json.dumps(summary, indent=1) + "\n")
    log.info("%d frames; %s; %d written to %s", mine.drive.frames, mine.drive, len(picks), out)
    if len(picks) < arguments.frames:
        log.warning("fewer than %d frames are unlike each other", arguments.frames)
    fleet.raise_if_skipped()


def _check_out(out: Path, inputs: list[Path], overwrite: bool) -> None:
    """--overwrite replaces the whole folder, and so only one that is as `mine` left it."""
    is_empty = out.is_dir() and not any(out.iterdir())
    if out.exists() and not is_empty:
        summary = out / _SUMMARY_NAME
        if not summary.is_file():
            raise InputError(f"{out} exists and was not written by mine; choose another output")
        if _files_sha256(out).encode() not in summary.read_bytes():
            raise InputError(
                f"{out} has changed since it was mined, and may hold your corrected labels; "
                "choose another output, or delete it yourself"
            )
    check_outputs([], inputs, overwrite or is_empty, folders=[out])


def _files_sha256(folder: Path) -> str:
    """Changes when a file is added or removed, or a label file is edited."""
    state = hashlib.sha256()
    for file in sorted(folder.rglob("[!.]*")):
        if file.is_file() and file.name != _SUMMARY_NAME:
            state.update(bytes(file.relative_to(folder)))
            if file.suffix == ".json":
                state.update(file.read_bytes())
    return state.hexdigest()


def _labeller(checkpoint: str, model: "Model") -> "Model":
    """At its own input size and thresholds, for the classes that are asked for."""
    from yolo_cr_ros.fleet.jobs import Model

    settings = ModelSettings(
        checkpoint, backend=model.settings.backend, threads=model.settings.threads
    )
    labeller = Model.load(settings, SelectionSettings())
    wanted = set(map(canonical, model.selection.classes))
    if not wanted:
        return labeller
    classes = tuple(name for name in labeller.checkpoint.classes if canonical(name) in wanted)
    if not classes:
        raise InputError(f"{checkpoint} has none of --classes; name another with --labeller")
    return replace(labeller, selection=SelectionSettings(classes=classes))
