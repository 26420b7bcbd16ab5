"""A picture as the network takes it: scaled, and padded to whole cells of its coarsest grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.model.architecture import CELL, PADDING_GREY
from yolo_cr_ros.thermal.images import Grey, resize, resize_quickly

USUAL_FRAME = (512, 640)
# Where there are bands: the canvas's longer side and theirs, as shares of the input size.
# Together they have about as many pixels as a whole search.
CANVAS_SHARE = 0.6
BAND_SHARE = 1.3
_LEAST_SIZE_WITH_BANDS = 512  # a smaller canvas gives too few hints


@dataclass(frozen=True, eq=False)
class Canvas:
    pixels: Grey  # contiguous, with the picture at its top left
    width: int  # of the picture on the canvas
    height: int
    to_picture: NDArray[np.float64] | None  # what scales xyxy back, unless that is 1
    lowest_score: float | None  # where to search below the thresholds
    picture: Grey | None = None  # what bands are cut from, if this canvas has any


def draw_canvas(
    grey: Grey, input_size: int, lowest_score: float | None, with_bands: bool = False
) -> Canvas:
    size = canvas_size(input_size, with_bands)
    scaled = (resize_quickly if with_bands else resize)(grey, size / max(grey.shape))
    height, width = scaled.shape
    to_picture = None
    if scaled.shape != grey.shape:
        to_picture = np.tile([grey.shape[1] / width, grey.shape[0] / height], 2)
    shape = usual_canvas_shape(size)
    if height > shape[0]:
        shape = whole_cells(height, width)
    picture = grey if with_bands else None
    return Canvas(padded(scaled, shape), width, height, to_picture, lowest_score, picture)


def gains_from_bands(frame_shape: Sequence[int], input_size: int) -> bool:
    """A frame that the input size already enlarges as much as a band would is searched whole."""
    return _LEAST_SIZE_WITH_BANDS <= input_size < max(frame_shape) * BAND_SHARE


def canvas_size(input_size: int, with_bands: bool) -> int:
    return round(input_size * CANVAS_SHARE) if with_bands else input_size


def usual_canvas_shape(size: int) -> tuple[int, int]:
    """Nearly every camera fits this shape, so a backend is warmed up for it."""
    rows, columns = USUAL_FRAME
    return whole_cells(size * rows / columns, size)


def padded(grey: Grey, shape: tuple[int, int]) -> Grey:
    if shape == grey.shape:
        return np.ascontiguousarray(grey)
    border = (0, shape[0] - grey.shape[0], 0, shape[1] - grey.shape[1])
    return cv2.copyMakeBorder(grey, *border, cv2.BORDER_CONSTANT, value=(PADDING_GREY,))


def whole_cells(rows: float, columns: float) -> tuple[int, int]:
    return math.ceil(rows / CELL) * CELL, math.ceil(columns / CELL) * CELL
