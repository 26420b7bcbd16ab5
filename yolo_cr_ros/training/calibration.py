"""Turns raw scores into probabilities, and finds each class's threshold, on held-out frames."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import FAMILIES, canonical
from yolo_cr_ros.datasets.frames import Frame
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.evaluation.records import Outcomes, Record, outcomes_by_class
from yolo_cr_ros.model.checkpoint import Checkpoint, ClassCalibration
from yolo_cr_ros.model.logits import logit, sigmoid
from yolo_cr_ros.thermal.images import read_image

log = logging.getLogger(__name__)

Calibration = dict[str, ClassCalibration]

_LOWEST_SCORE = 0.03
_PRIOR_STRENGTH = 3.0  # pulls a class with few boxes towards the fit over all classes
_LEARNED_F1 = 0.2
_LEARNED_HITS = 3
# With fewer held-out boxes than this, a class that is common in training is trusted too.
_BOXES_TO_JUDGE = 10
_COMMON_SHARE = 0.05
_COMMON_BOXES = 1000
_THRESHOLD_LIMITS = (0.25, 0.5)
# A missed person costs more than a false one, so their threshold goes as low as this allows.
_PERSON_PRECISION = 0.8
_LEAST_PERSON_THRESHOLD = 0.2


def calibrate(
    checkpoint: Checkpoint,
    held_out: list[Frame],
    inherited: Calibration | None = None,
    may_tighten: bool = False,
) -> Checkpoint:
    """`inherited` is an earlier calibration, whose learned classes stay learned.

    Unless `may_tighten`, they also keep reporting all that they did: a few frames of a new camera
    must not silence what was found on others.
    """
    fitted: Calibration = {}
    if held_out:
        outcomes = _outcomes(checkpoint, held_out)
        fitted = fit_calibration(outcomes, checkpoint.training.get("boxes", {}))
        for name, parents in (inherited or {}).items():
            if not parents.learned or name not in fitted:
                continue
            if outcomes[name].boxes < _BOXES_TO_JUDGE:
                fitted[name] = parents
            elif not may_tighten:
                fitted[name] = _no_stricter(fitted[name], parents)
            fitted[name] = replace(fitted[name], learned=True)
    elif inherited:
        fitted = {name: inherited.get(name, ClassCalibration()) for name in checkpoint.classes}
    else:
        log.warning("no frames were held out, so the scores are not calibrated")
        return checkpoint

    if not any(entry.learned for entry in fitted.values()):
        log.warning("no class is found reliably on the held-out frames: train longer, or on more")
        return replace(checkpoint, calibration={})
    # A threshold suits only its own class's fit, so a parent's kinds do not take the car's.
    kept = [name for name, entry in (inherited or {}).items() if entry.learned and not may_tighten]
    fitted = in_families(fitted, kept)
    if unlearned := [name for name, entry in fitted.items() if not entry.learned]:
        log.warning("not learned, so reported only if named in `classes`: %s", ", ".join(unlearned))
    return replace(checkpoint, calibration=fitted)


def fit_calibration(outcomes: dict[str, Outcomes], trained_boxes: Mapping[str, int]) -> Calibration:
    scores = np.concatenate([outcome.scores for outcome in outcomes.values()])
    hits = np.concatenate([outcome.hits for outcome in outcomes.values()])
    pooled = _platt(scores, hits, prior=np.array([1.0, 0.0]))
    common = min(_COMMON_SHARE * sum(trained_boxes.values()), _COMMON_BOXES)
    calibration = {}
    for name, outcome in outcomes.items():
        slope, offset = _platt(outcome.scores, outcome.hits, pooled).round(4).tolist()
        precisions, _, f1_scores = outcome.curves()
        best_f1 = float(f1_scores.max(initial=0))
        # For true probabilities, the threshold that gives the best F1 is half that F1.
        threshold = float(np.clip(best_f1 / 2, *_THRESHOLD_LIMITS))
        if name == "person":
            precise = outcome.scores[precisions >= _PERSON_PRECISION].astype(float)
            lowest = sigmoid(slope * logit(precise) + offset).min(initial=threshold)
            threshold = max(float(lowest), _LEAST_PERSON_THRESHOLD)
        learned = bool(best_f1 >= _LEARNED_F1 and outcome.hits.sum() >= _LEARNED_HITS)
        if outcome.boxes < _BOXES_TO_JUDGE:
            learned |= trained_boxes.get(name, 0) >= max(common, 1)
        calibration[name] = ClassCalibration(slope, offset, round(threshold, 2), learned)
    return calibration


def in_families(calibration: Calibration, keep_threshold: Collection[str] = ()) -> Calibration:
    """A vehicle is reported whatever its kind, at the threshold of the commonest kind."""
    joined = dict(calibration)
    for family, kinds in FAMILIES.items():
        known = [name for name in kinds if name in calibration]
        learned = [name for name in known if calibration[name].learned]
        if learned and len(known) > 1:
            for name in known:
                threshold = calibration[name if name in keep_threshold else learned[0]].threshold
                joined[name] = replace(
                    joined[name], threshold=threshold, learned=True, family=family
                )
    return joined


def _outcomes(checkpoint: Checkpoint, frames: list[Frame]) -> dict[str, Outcomes]:
    # Calibrates the backend that will drive, and auto moves past one that fails.
    detector = Detector(replace(checkpoint, calibration={}), confidence=_LOWEST_SCORE)
    records = []
    for frame in frames:
        image = read_image(frame.path)
        found = detector(image)
        labelled = [frame.labels_class(canonical(label)) for label in found.labels]
        found = found.where(np.array(labelled, bool))
        records.append(Record(frame.path.name, None, image.shape, frame.truth, found))
    return outcomes_by_class(records, list(checkpoint.classes))


def _no_stricter(own: ClassCalibration, parents: ClassCalibration) -> ClassCalibration:
    least_logit = (logit(np.array(parents.threshold)) - parents.offset) / parents.slope
    as_before = float(sigmoid(own.slope * least_logit + own.offset))
    return replace(own, threshold=round(min(own.threshold, as_before), 3))


def _platt(
    scores: NDArray[np.float32], hits: NDArray[np.bool_], prior: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Slope and offset of a logistic regression on the logit, held near `prior`."""
    clipped = scores.astype(float).clip(1e-6, 1 - 1e-6)
    inputs = np.column_stack([logit(clipped), np.ones(len(scores))])
    # A fixed bound on the curvature makes each step safe, where Newton's can overshoot.
    curvature = inputs.T @ inputs / 4 + _PRIOR_STRENGTH * np.eye(2)
    fit = prior.copy()
    for _ in range(300):
        errors = sigmoid(inputs @ fit) - hits
        fit -= np.linalg.solve(curvature, inputs.T @ errors + _PRIOR_STRENGTH * (fit - prior))
    return fit.clip((0.1, -np.inf))  # a falling slope would reverse the ranking
