"""The paper's Table 2 at equal steps, with the controls that it lacks."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from yolo_cr_ros.datasets.frames import Dataset, Frame
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.evaluation.coco import average_precisions
from yolo_cr_ros.evaluation.records import Record
from yolo_cr_ros.evaluation.tally import LOWEST_SCORE
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.thermal.images import read_image
from yolo_cr_ros.thermal.rendering import to_grey
from yolo_cr_ros.training.augment.photometric import SHIFTS
from yolo_cr_ros.training.folder import RESULT_NAME
from yolo_cr_ros.training.hardware import Hardware
from yolo_cr_ros.training.plan import Options, make_plan
from yolo_cr_ros.training.preparation import Ingredient, check_images, prepare
from yolo_cr_ros.training.run import is_same_run, run_training

Table = dict[str, dict[str, float]]

_STEPS = 3000


def variants(options: Options) -> dict[str, Options]:
    options = replace(options, steps=options.steps or _STEPS, held_out=0.0)
    plan = make_plan(options, Hardware.find().default_batch)
    shape = plan.architecture
    without_scg = replace(plan.recipe, looks=replace(plan.recipe.looks, scg=0.0))
    return {
        "baseline": replace(options, shape=replace(shape, attention=False, intervention="none")),
        "cam": replace(options, shape=replace(shape, intervention="none")),
        "ci": replace(options, shape=replace(shape, attention=False)),
        "cam-ci": options,
        "cam-ci-second-seed": replace(options, seed=options.seed + 1),
        "cam-ci-without-scg": replace(options, recipe=without_scg),
        "cam-plain-convolutions": replace(options, shape=replace(shape, intervention="plain")),
    }


def ablate(
    training: Dataset, validation: Dataset, options: Options, folder: Path, workers: int | None
) -> Table:
    """Finished variants are kept, so an interrupted ablation goes on where it stopped."""
    ingredients = [Ingredient(training)]
    data = prepare(ingredients, held_out_share=0)
    frames = list(check_images(validation))
    hardware = Hardware.find()
    table = {}
    with hardware.claimed():
        for name, variant in variants(options).items():
            result = folder / name / RESULT_NAME
            if not hardware.from_first(result.exists()):
                run_training(ingredients, variant, result.parent, workers)
            if hardware.rank == 0:
                checkpoint = Checkpoint.load(result)
                if not is_same_run(checkpoint, variant, data):
                    raise InputError(f"{result} had other data or settings; choose another --out")
                table[name] = scores_under_shifts(checkpoint, frames)
    return table


def as_markdown(table: Table) -> str:
    rows = [["Variant", *SHIFTS], ["---", *["---:"] * len(SHIFTS)]]
    rows += [
        [name, *(f"{score:.1f}" for score in scores.values())] for name, scores in table.items()
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def scores_under_shifts(checkpoint: Checkpoint, frames: list[Frame]) -> dict[str, float]:
    """Core AP50, or mAP50 for data without the core classes."""
    detector = Detector(checkpoint, confidence=LOWEST_SCORE, classes=checkpoint.classes)
    classes = list(dict.fromkeys(label for frame in frames for label in frame.truth.labels))
    scores = {}
    for name, shift in SHIFTS.items():
        rng = np.random.default_rng(0)
        records = []
        for frame in frames:
            grey = shift(to_grey(read_image(frame.path)), rng)
            records.append(Record(frame.path.name, None, grey.shape, frame.truth, detector(grey)))
        precisions = average_precisions(records, classes)
        scores[name] = precisions["core_ap50" if precisions["core_classes"] else "map50"]
    return scores
