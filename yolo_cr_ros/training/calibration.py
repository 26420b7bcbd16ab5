"""Turns raw scores into probabilities, and finds each class's threshold, on held-out frames."""

import logging
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.datasets.frames import Frame
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.evaluation.records import Outcomes, Record, outcomes_by_class
from yolo_cr_ros.model.checkpoint import Checkpoint, ClassCalibration
from yolo_cr_ros.model.logits import logit, sigmoid
from yolo_cr_ros.thermal.images import read_image

log = logging.getLogger(__name__)

_LOWEST_SCORE = 0.03
_PRIOR_STRENGTH = 3.0  # pulls a class with few boxes towards the fit over all classes
_LEARNED_F1, _LEARNED_HITS = 0.2, 3
# With fewer held-out boxes than this, a class that is common in training is trusted too.
_BOXES_TO_JUDGE, _COMMON_SHARE, _COMMON_BOXES = 10, 0.05, 1000
_THRESHOLD_LIMITS = (0.25, 0.5)


def calibrate(checkpoint: Checkpoint, held_out: list[Frame]) -> Checkpoint:
    if not held_out:
        log.warning("no frames were held out, so the scores are not calibrated")
        return checkpoint
    raw = replace(checkpoint, calibration={})
    # Calibrates the backend that will drive, and auto moves past one that fails.
    detector = Detector(raw, confidence=_LOWEST_SCORE)
    records = []
    for frame in held_out:
        image = read_image(frame.path)
        found = detector(image)
        found = found.where(np.array([frame.labels_class(label) for label in found.labels], bool))
        records.append(Record(frame.path.name, None, image.shape, frame.truth, found))
    outcomes = outcomes_by_class(records, list(checkpoint.classes))
    return replace(checkpoint, calibration=fit_calibration(outcomes, checkpoint.training["boxes"]))


def fit_calibration(
    outcomes: dict[str, Outcomes], trained_boxes: dict[str, int]
) -> dict[str, ClassCalibration]:
    scores = np.concatenate([outcome.scores for outcome in outcomes.values()])
    hits = np.concatenate([outcome.hits for outcome in outcomes.values()])
    pooled = _platt(scores, hits, prior=np.array([1.0, 0.0]))
    calibration = {}
    for name, outcome in outcomes.items():
        slope, offset = _platt(outcome.scores, outcome.hits, pooled).round(4).tolist()
        best_f1 = float(outcome.curves()[2].max(initial=0))
        # For true probabilities, the threshold that gives the best F1 is half that F1.
        threshold = round(float(np.clip(best_f1 / 2, *_THRESHOLD_LIMITS)), 2)
        learned = bool(best_f1 >= _LEARNED_F1 and outcome.hits.sum() >= _LEARNED_HITS)
        if outcome.boxes < _BOXES_TO_JUDGE:
            learned |= trained_boxes.get(name, 0) >= min(
                _COMMON_SHARE * sum(trained_boxes.values()), _COMMON_BOXES
            )
        calibration[name] = ClassCalibration(slope, offset, threshold, learned)
    if not any(entry.learned for entry in calibration.values()):
        log.warning("no class is found reliably on the held-out frames: train longer, or on more")
        return {}
    if unlearned := [name for name, entry in calibration.items() if not entry.learned]:
        log.warning("not learned, so reported only if named in `classes`: %s", ", ".join(unlearned))
    return calibration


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
