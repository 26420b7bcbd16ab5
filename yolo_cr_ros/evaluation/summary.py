"""The figures of one or more recordings, as JSON data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.evaluation.coco import mean_precisions, precision_table
from yolo_cr_ros.evaluation.matching import AP50
from yolo_cr_ros.evaluation.ranking import Ranking
from yolo_cr_ros.evaluation.results import Evaluation, box_counts, ranking_of, scored_classes
from yolo_cr_ros.evaluation.safety import class_figures
from yolo_cr_ros.model.checkpoint import ClassCalibration
from yolo_cr_ros.model.logits import logit, sigmoid

_CALIBRATION_BINS = 10
_CALIBRATION_FLOOR = 0.1
_UNSCORED = dict.fromkeys(["ap50", "ap50_95", "precision", "recall"])


def summarise(evaluations: Sequence[Evaluation]) -> dict[str, Any]:
    """docs/evaluation.md describes each key."""
    figures = detection_figures(evaluations)
    frames = sum(len(each.tally.frames) for each in evaluations)
    trained_on = sum(each.frames_trained_on for each in evaluations)
    notes = [note for each in evaluations for note in each.notes]
    if trained_on:
        notes.append(
            f"WARNING: {trained_on} of these {frames} frames are among those that the checkpoint "
            "was trained on, so the scores are too high."
        )
    for reason in dict.fromkeys(figures["unscored"].values()):
        names = [name for name, why in figures["unscored"].items() if why == reason]
        notes.append(f"Labelled but not scored, as {reason}: {', '.join(names)}.")
    has_model = any(each.subject.known is not None for each in evaluations)
    return figures | {
        "tracking": _tracking_figures(evaluations),
        "subject": ", ".join(dict.fromkeys(each.subject.name for each in evaluations)),
        "frames": frames,
        "frames_trained_on": trained_on if has_model else None,
        "notes": notes,
    }


def check_scorable(evaluations: Sequence[Evaluation]) -> None:
    labelled = box_counts(evaluations)
    if not labelled:
        raise InputError("there is no labelled box to score against")
    if not scored_classes(evaluations):
        subject = evaluations[0].subject
        raise InputError(
            f"the labels name {', '.join(labelled)}, and none of those is a class to score "
            f"({', '.join(sorted(subject.wanted or subject.known or ()))}); "
            "--class-map renames the labels' classes"
        )


def detection_figures(evaluations: Sequence[Evaluation]) -> dict[str, Any]:
    """All that is measured frame by frame. A class that is not scored is in no mean."""
    counts = box_counts(evaluations)
    tables = {}
    by_class = {}
    calibration = np.zeros((2, _CALIBRATION_BINS + 1))
    unscored = {}
    for name in counts:
        subject = evaluations[0].subject
        if reason := subject.why_unscored(name):
            unscored[name] = reason
            continue
        ranking = ranking_of(evaluations, name)
        tables[name] = precision_table(ranking)
        by_class[name] = class_figures(ranking)
        calibration += _calibration_gaps(ranking, subject.calibration.get(name, ClassCalibration()))
    figures = mean_precisions(tables)
    figures["classes"] = {
        name: figures["classes"].get(name, _UNSCORED) | {"boxes": boxes} | by_class.get(name, {})
        for name, boxes in counts.items()
    }
    errors = [100 * np.abs(gaps).sum() / count if count else None for *gaps, count in calibration]
    return figures | {
        "unscored": unscored,
        "calibration_error": dict(zip(("before", "after"), errors, strict=True)),
    }


def _calibration_gaps(ranking: Ranking, calibration: ClassCalibration) -> NDArray[np.float64]:
    """Before and after calibration: scores less hits in each bin, and then their number.

    It is over the detections that either score takes seriously.
    """
    rows = ranking.candidates
    rows = rows[(rows["hits"] | rows["false"]) & AP50 > 0]
    least_raw = sigmoid(
        calibration.slope * logit(np.array(_CALIBRATION_FLOOR)) + calibration.offset
    )
    floor = min(_CALIBRATION_FLOOR, float(least_raw))
    rows = rows[rows["score"] >= floor]
    faint = ranking.faint_scores[0]
    faint = faint[faint.searchsorted(floor) :]

    reported = np.append(rows["score"], faint).astype(float).clip(1e-6, 1 - 1e-6)
    raw = sigmoid((logit(reported) - calibration.offset) / calibration.slope)
    hits = np.append(rows["hits"] & AP50 > 0, np.zeros(len(faint)))
    gaps = []
    for scores in (raw, reported):
        bins = (scores * _CALIBRATION_BINS).astype(int).clip(0, _CALIBRATION_BINS - 1)
        gaps.append([*np.bincount(bins, scores - hits, _CALIBRATION_BINS), len(scores)])
    return np.array(gaps)


def _tracking_figures(evaluations: Sequence[Evaluation]) -> dict[str, Any] | None:
    from yolo_cr_ros.evaluation.tracking import pooled_figures  # it needs SciPy

    def pooled(topic: str, classes: Sequence[str]) -> dict[str, Any] | None:
        videos = [
            each
            for each in evaluations
            if each.tracking.get(topic) and any(map(each.labels_class, classes))
        ]
        counts = [
            each.tracking[topic][name]
            for each in videos
            for name in classes
            if name in each.tracking[topic] and each.labels_class(name)
        ]
        return pooled_figures(counts, sum(each.seconds for each in videos))

    classes = scored_classes(evaluations)
    figures = pooled("tracks", classes)
    return figures and figures | {
        "classes": {name: pooled("tracks", [name]) for name in classes},
        "detections": pooled("detections", classes),
    }
