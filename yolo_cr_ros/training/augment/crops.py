"""Scaled and mirrored views of a frame, with the boxes that they show."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.model.architecture import PADDING_GREY
from yolo_cr_ros.thermal.images import Grey
from yolo_cr_ros.training.augment.pool import Source

_LOG_ZOOMS = (-0.7, 0.4)  # mostly smaller, since distant objects are the hard ones
_LOG_STRETCH = 0.14
_CLOSE_UP_MOST_ZOOM = 4.0
_LEAST_VISIBLE_SHARE = 0.25
_LEAST_SIDE = 2


class Tile(NamedTuple):
    grey: Grey
    xyxy: NDArray[np.float64]
    classes: NDArray[np.int64]


def random_scale(source: Source, rng: np.random.Generator) -> NDArray[np.float64]:
    """Across and down."""
    logs = rng.uniform(*_LOG_ZOOMS) + rng.uniform(-_LOG_STRETCH, _LOG_STRETCH, 2)
    return source.zoom * np.exp(logs)


def window(
    grey: Grey, scale: NDArray[np.float64], corner: NDArray[np.float64], size: NDArray[np.int64]
) -> Grey:
    """`size` pixels from `corner` of the scaled frame. All pairs are (x, y)."""
    # OpenCV puts pixel centres at whole numbers, and boxes put pixel edges there.
    transform = np.column_stack([np.diag(scale), (scale - 1) / 2 - corner])
    return cv2.warpAffine(grey, transform, size.tolist(), borderValue=(PADDING_GREY,))


def crop(
    source: Source,
    focus: int | None,
    close_up: bool,
    size: NDArray[np.int64],
    rng: np.random.Generator,
) -> Tile:
    """A tile around the box `focus`, or anywhere. A close-up is filled by that box."""
    scale = random_scale(source, rng)
    if close_up and focus is not None:
        sides = (source.xyxy[focus, 2:] - source.xyxy[focus, :2]) * scale
        filling = (size / sides).min() * rng.uniform(0.5, 1.0)
        scale *= np.clip(filling, 1, _CLOSE_UP_MOST_ZOOM * source.zoom / scale.mean())
    xyxy, slack = source.xyxy * np.tile(scale, 2), source.grey.shape[::-1] * scale - size
    corner = rng.random(2) * slack
    if focus is not None:
        centre = (xyxy[focus, :2] + xyxy[focus, 2:]) / 2
        leeway = 0.12 if close_up else 0.3
        corner = centre - size * (0.5 + rng.uniform(-leeway, leeway, 2))
        corner = corner.clip(np.minimum(slack, 0), np.maximum(slack, 0))

    grey = window(source.grey, scale, corner, size)
    xyxy -= np.tile(corner, 2)
    visible = xyxy.clip(0, np.tile(size, 2))
    sides, full_sides = visible[:, 2:] - visible[:, :2], xyxy[:, 2:] - xyxy[:, :2]
    kept = (sides.min(1, initial=np.inf) >= _LEAST_SIDE) & ~source.frame.truth.crowd
    kept &= sides.prod(1) >= _LEAST_VISIBLE_SHARE * full_sides.prod(1)
    if rng.random() < 0.5:
        grey = cv2.flip(grey, 1)
        visible[:, [0, 2]] = size[0] - visible[:, [2, 0]]
    return Tile(grey, visible[kept], source.classes[kept])
