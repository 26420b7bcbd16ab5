"""A picture as the network takes it: scaled, and padded to whole cells of its coarsest grid."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.model.architecture import CELL, PADDING_GREY
from yolo_cr_ros.thermal.images import Grey, resize

_USUAL_ASPECT = 512 / 640
# At a larger input size, a person within a few metres is more than the network takes in at once.
# It then also searches an overview, which is the canvas made this many times smaller.
_LARGEST_SIZE_WITHOUT_OVERVIEW = 640
OVERVIEW_SHRINK = 4


@dataclass(frozen=True, eq=False)
class Canvas:
    pixels: Grey  # contiguous, with the picture at its top left
    overview: Grey | None
    width: int  # of the picture on the canvas
    height: int
    to_picture: NDArray[np.float64] | None  # what scales xyxy back, unless that is 1
    lowest_score: float | None  # where to search below the thresholds


def draw_canvas(grey: Grey, input_size: int, lowest_score: float | None) -> Canvas:
    scaled = resize(grey, input_size / max(grey.shape))
    height, width = scaled.shape
    to_picture = None
    if scaled.shape != grey.shape:
        to_picture = np.tile([grey.shape[1] / width, grey.shape[0] / height], 2)
    usual_shape = usual_shapes(input_size)[0]
    fits = height <= usual_shape[0]
    pixels = _padded(scaled, usual_shape if fits else _whole_cells(height, width))
    overview = None
    if input_size > _LARGEST_SIZE_WITHOUT_OVERVIEW:
        overview = _padded(resize(pixels, 1 / OVERVIEW_SHRINK), _overview_shape(*pixels.shape))
    return Canvas(pixels, overview, width, height, to_picture, lowest_score)


def usual_shapes(input_size: int) -> list[tuple[int, int]]:
    """The canvas that nearly every camera fits, and any overview. Backends warm up for them."""
    shape = _whole_cells(input_size * _USUAL_ASPECT, input_size)
    if input_size <= _LARGEST_SIZE_WITHOUT_OVERVIEW:
        return [shape]
    return [shape, _overview_shape(*shape)]


def _overview_shape(rows: int, columns: int) -> tuple[int, int]:
    return _whole_cells(rows / OVERVIEW_SHRINK, columns / OVERVIEW_SHRINK)


def _padded(grey: Grey, shape: tuple[int, int]) -> Grey:
    if shape == grey.shape:
        return np.ascontiguousarray(grey)
    border = (0, shape[0] - grey.shape[0], 0, shape[1] - grey.shape[1])
    return cv2.copyMakeBorder(grey, *border, cv2.BORDER_CONSTANT, value=(PADDING_GREY,))


def _whole_cells(rows: float, columns: float) -> tuple[int, int]:
    return math.ceil(rows / CELL) * CELL, math.ceil(columns / CELL) * CELL
