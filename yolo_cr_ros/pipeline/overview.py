"""A second, small look at a canvas, for objects too near for the network to take in at once."""

import numpy as np

from yolo_cr_ros.backends.base import Prediction
from yolo_cr_ros.model.architecture import CELL
from yolo_cr_ros.pipeline.canvas import Canvas, padded, whole_cells
from yolo_cr_ros.pipeline.selection import Candidates
from yolo_cr_ros.thermal.images import Grey, resize

_SHRINK = 4
# Up to this input size, the first look gives at least a hint of a near object.
_LARGEST_SIZE_WITH_HINTS = 640
_HINT_LOGIT = -2.5  # a score of 0.08, before calibration
_HINT_HEIGHT = 256  # pixels of the canvas, as is the next
_LEAST_SIDE = 200  # the overview only guesses at anything smaller


def overview_shape(input_size: int) -> tuple[int, int]:
    """One shape for all frames, so that no backend has to compile just as someone comes near."""
    side = input_size / _SHRINK
    return whole_cells(side, side)


def needs_overview(canvas: Canvas, prediction: Prediction, input_size: int) -> bool:
    """No threshold has a say in this, so that lowering one only ever adds boxes."""
    if input_size > _LARGEST_SIZE_WITH_HINTS:
        return True
    logits = prediction.class_logits
    coarsest = len(logits) - canvas.pixels.size // CELL**2  # the first point of that grid
    xyxy = prediction.xyxy_at(coarsest + np.flatnonzero(logits[coarsest:].max(1) >= _HINT_LOGIT))
    return bool((xyxy[:, 3] - xyxy[:, 1] >= _HINT_HEIGHT).any())


def draw_overview(canvas: Canvas, input_size: int) -> Grey:
    return padded(resize(canvas.pixels, 1 / _SHRINK), overview_shape(input_size))


def with_overview(own: Candidates, overview: Candidates) -> Candidates:
    """A canvas's own candidates, and the large ones of its overview."""
    xyxy = overview.xyxy * np.float32(_SHRINK)
    large = (xyxy[:, 2:] - xyxy[:, :2]).max(1) >= _LEAST_SIDE
    return Candidates(
        np.concatenate([own.xyxy, xyxy[large]]),
        np.concatenate([own.scores, overview.scores[large]]),
        np.concatenate([own.classes, overview.classes[large]]),
    )
