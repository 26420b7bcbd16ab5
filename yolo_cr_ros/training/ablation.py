"""The paper's Table 2 at equal steps, with the controls that it lacks."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from yolo_cr_ros.datasets.frames import Dataset
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.evaluation.coco import average_precisions
from yolo_cr_ros.evaluation.records import LOWEST_SCORE, Record
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.thermal.images import read_image
from yolo_cr_ros.thermal.rendering import to_grey
from yolo_cr_ros.training.augment.photometric import SHIFTS
from yolo_cr_ros.training.folder import RESULT_NAME
from yolo_cr_ros.training.hardware import Hardware
from yolo_cr_ros.training.preparation import readable_part
from yolo_cr_ros.training.run import Plan, Run, identity

Table = dict[str, dict[str, float]]


def variants(plan: Plan) -> dict[str, Plan]:
    shape = plan.architecture
    return {
        "baseline": replace(plan, shape=replace(shape, attention=False, intervention="none")),
        "cam": replace(plan, shape=replace(shape, intervention="none")),
        "ci": replace(plan, shape=replace(shape, attention=False)),
        "cam-ci": plan,
        "cam-ci-second-seed": replace(plan, seed=plan.seed + 1),
        "cam-ci-without-scg": replace(plan, recipe=replace(plan.recipe, scg_share=0.0)),
        "cam-plain-convolutions": replace(plan, shape=replace(shape, intervention="plain")),
    }


def ablate(
    training: Dataset, validation: Dataset, plan: Plan, folder: Path, workers: int | None
) -> Table:
    """Finished variants are kept, so an interrupted ablation goes on where it stopped."""
    table, hardware, validation = {}, Hardware.claim(), readable_part(validation)[0]
    for name, variant in variants(plan).items():
        result = folder / name / RESULT_NAME
        if not hardware.from_first(result.exists()):
            Run(training, variant, result.parent).complete(workers)
        if hardware.rank == 0:
            checkpoint = Checkpoint.load(result)
            if checkpoint.training["identity"] != identity(training, variant):
                raise InputError(f"{result} had other data or settings; choose another --out")
            table[name] = _scores_under_shifts(checkpoint, validation)
    return table


def as_markdown(table: Table) -> str:
    rows = [["Variant", *SHIFTS], ["---", *["---:"] * len(SHIFTS)]]
    rows += [
        [name, *(f"{score:.1f}" for score in scores.values())] for name, scores in table.items()
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _scores_under_shifts(checkpoint: Checkpoint, validation: Dataset) -> dict[str, float]:
    """Core AP50, or mAP50 for data without the core classes."""
    detector = Detector(checkpoint, confidence=LOWEST_SCORE, classes=checkpoint.classes)
    scores = {}
    for name, shift in SHIFTS.items():
        rng, records = np.random.default_rng(0), []
        for frame in validation.frames:
            grey = shift(to_grey(read_image(frame.path)), rng)
            records.append(Record(frame.path.name, None, grey.shape, frame.truth, detector(grey)))
        precisions = average_precisions(records, list(validation.box_counts))
        scores[name] = precisions["core_ap50" if precisions["core_classes"] else "map50"]
    return scores
