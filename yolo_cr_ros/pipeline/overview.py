"""A second, small look at a canvas, for objects too near for the network to take in at once."""

import numpy as np

from yolo_cr_ros.backends.base import Prediction
from yolo_cr_ros.model.architecture import CELL
from yolo_cr_ros.pipeline.canvas import Canvas, padded, whole_cells
from yolo_cr_ros.pipeline.points import Points
from yolo_cr_ros.thermal.images import Grey, resize

_SHRINK = 4
# On a canvas up to this size, the first look gives at least a hint of a near object.
_LARGEST_SIZE_WITH_HINTS = 640
_HINT_LOGIT = -2.5  # a score of 0.08, before calibration
_HINT_HEIGHT = 256  # pixels of the canvas
_LEAST_SIDE = 50  # of the overview, which only guesses at anything smaller


def overview_shape(input_size: int) -> tuple[int, int]:
    """One shape for all frames, so that no backend has to compile just as someone comes near."""
    side = input_size / _SHRINK
    return whole_cells(side, side)


def needs_overview(canvas: Canvas, prediction: Prediction) -> bool:
    """No threshold has a say in this, so that lowering one only ever adds boxes."""
    if max(canvas.width, canvas.height) > _LARGEST_SIZE_WITH_HINTS:
        return True
    logits = prediction.class_logits
    coarsest = len(logits) - canvas.pixels.size // CELL**2  # the first point of that grid
    xyxy = prediction.xyxy_at(coarsest + np.flatnonzero(logits[coarsest:].max(1) >= _HINT_LOGIT))
    return bool((xyxy[:, 3] - xyxy[:, 1] >= _HINT_HEIGHT).any())


def draw_overview(canvas: Canvas, input_size: int) -> Grey:
    scaled = resize(canvas.pixels[: canvas.height, : canvas.width], _scale(canvas, input_size))
    return padded(scaled, overview_shape(input_size))


def with_overview(own: Points, seen: Points, canvas: Canvas, input_size: int) -> Points:
    """A canvas's own points, and the large ones of its overview."""
    large = seen.where((seen.xyxy[:, 2:] - seen.xyxy[:, :2]).max(1) >= _LEAST_SIDE)
    return own.joined(large._replace(xyxy=large.xyxy / np.float32(_scale(canvas, input_size))))


def _scale(canvas: Canvas, input_size: int) -> float:
    return input_size / _SHRINK / max(canvas.width, canvas.height)
