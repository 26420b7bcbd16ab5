"""A picture as the network takes it: scaled, and padded to whole cells of its coarsest grid."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.model.architecture import CELL, PADDING_GREY
from yolo_cr_ros.thermal.images import Grey, resize

_USUAL_ASPECT = 512 / 640


@dataclass(frozen=True, eq=False)
class Canvas:
    pixels: Grey  # contiguous, with the picture at its top left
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
    shape = usual_canvas_shape(input_size)
    if height > shape[0]:
        shape = whole_cells(height, width)
    return Canvas(padded(scaled, shape), width, height, to_picture, lowest_score)


def usual_canvas_shape(input_size: int) -> tuple[int, int]:
    """Nearly every camera fits this shape, so a backend is warmed up for it."""
    return whole_cells(input_size * _USUAL_ASPECT, input_size)


def padded(grey: Grey, shape: tuple[int, int]) -> Grey:
    if shape == grey.shape:
        return np.ascontiguousarray(grey)
    border = (0, shape[0] - grey.shape[0], 0, shape[1] - grey.shape[1])
    return cv2.copyMakeBorder(grey, *border, cv2.BORDER_CONSTANT, value=(PADDING_GREY,))


def whole_cells(rows: float, columns: float) -> tuple[int, int]:
    return math.ceil(rows / CELL) * CELL, math.ceil(columns / CELL) * CELL
