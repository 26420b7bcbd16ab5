"""Scaled and mirrored views of a frame, with the boxes that they show. Pairs are (x, y)."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.model.architecture import PADDING_GREY
from yolo_cr_ros.thermal.images import Grey
from yolo_cr_ros.training.augment.pool import Sample
from yolo_cr_ros.training.recipe import Tiling

Pair = NDArray[np.float64]

_LEAST_VISIBLE_SHARE = 0.25
_LEAST_SIDE = 2
_TELLING_SIDE = 24  # so much of a cut-off object must not be taught as background
_ALIASING_SCALE = 0.6


class Tile(NamedTuple):
    grey: Grey
    xyxy: NDArray[np.float64]
    classes: NDArray[np.int64]
    ignored: NDArray[np.bool_]  # crowds and cut-off objects: neither a hit nor a miss


def random_scale(sample: Sample, tiling: Tiling, rng: np.random.Generator) -> Pair:
    least, most = tiling.zooms
    jitter = rng.uniform(-tiling.aspect_jitter, tiling.aspect_jitter, 2)
    return sample.zoom * np.exp(rng.uniform(math.log(least), math.log(most)) + jitter)


def crop(
    sample: Sample, focus: int | None, size: Pair, tiling: Tiling, rng: np.random.Generator
) -> Tile:
    """A tile around the box `focus`, or anywhere."""
    scale = random_scale(sample, tiling, rng)
    if focus is None:
        return _view(sample, scale, rng.random(2) * _slack(sample, scale, size), size, rng)
    box = sample.xyxy[focus]
    room = (size / ((box[2:] - box[:2]) * scale)).min()
    if room < 1:
        scale *= room * rng.uniform(0.4, 1.1)
    return _view(sample, scale, _corner_around(sample, box, scale, size, 0.3, rng), size, rng)


def close_up(
    sample: Sample, focus: int, size: Pair, tiling: Tiling, rng: np.random.Generator
) -> Tile:
    """A tile that the box `focus` fills or overflows, as an object at arm's length does."""
    box = sample.xyxy[focus]
    scale = random_scale(sample, tiling, rng)
    filling = (size / ((box[2:] - box[:2]) * scale)).min() * rng.uniform(*tiling.close_up_heights)
    scale *= min(filling, tiling.close_up_most_zoom * sample.zoom / scale.mean())
    if rng.random() < tiling.empty_close_up_share:
        corner = rng.random(2) * _slack(sample, scale, size)
    else:
        corner = _corner_around(sample, box, scale, size, 0.25, rng)
    return _view(sample, scale, corner, size, rng)


def window(grey: Grey, scale: Pair, corner: Pair, size: Pair, cubic: bool = False) -> Grey:
    """`size` pixels from `corner` of the scaled frame, to within half a pixel.

    Cutting and resizing is several times as quick as `cv2.warpAffine`.
    """
    (scale_x, scale_y), (corner_x, corner_y) = scale.tolist(), corner.tolist()
    width, height = map(int, size)
    out = np.full((height, width), PADDING_GREY, np.uint8)
    columns, left = _needed(corner_x, width, scale_x, grey.shape[1])
    rows, top = _needed(corner_y, height, scale_y, grey.shape[0])
    part = grey[rows, columns]
    if min(part.shape[1] * scale_x, part.shape[0] * scale_y) < 1:
        return out
    interpolation = cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
    if max(scale_x, scale_y) < _ALIASING_SCALE:
        interpolation = cv2.INTER_AREA
    scaled = cv2.resize(part, None, fx=scale_x, fy=scale_y, interpolation=interpolation)
    shown = scaled[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
    out[max(top, 0) :, max(left, 0) :][: shown.shape[0], : shown.shape[1]] = shown
    return out


def aligned(corner: Pair, scale: Pair) -> Pair:
    """The nearest corner for which `window` is exact."""
    first_pixel = np.floor(corner / scale).clip(0) * scale
    return first_pixel + np.floor(corner - first_pixel)


def _needed(start: float, length: int, scale: float, available: int) -> tuple[slice, int]:
    """Along one axis: the frame's pixels that a window shows, and where in it they begin."""
    first = max(math.floor(start / scale + 1e-6), 0)
    last = min(max(math.ceil((start + length) / scale) + 2, 0), available)
    return slice(first, last), round(first * scale - start)


def _slack(sample: Sample, scale: Pair, size: Pair) -> Pair:
    return sample.grey.shape[::-1] * scale - size


def _corner_around(
    sample: Sample,
    box: NDArray[np.float64],
    scale: Pair,
    size: Pair,
    leeway: float,
    rng: np.random.Generator,
) -> Pair:
    centre = (box[:2] + box[2:]) / 2 * scale
    corner = centre - size * (0.5 + rng.uniform(-leeway, leeway, 2))
    slack = _slack(sample, scale, size)
    return corner.clip(np.minimum(slack, 0), np.maximum(slack, 0))


def _view(sample: Sample, scale: Pair, corner: Pair, size: Pair, rng: np.random.Generator) -> Tile:
    corner = aligned(corner, scale)
    grey = window(sample.grey, scale, corner, size, cubic=rng.random() < 0.6)
    xyxy = (sample.xyxy.reshape(-1, 2, 2) * scale - corner).reshape(-1, 4)
    visible = xyxy.reshape(-1, 2, 2).clip(0, size).reshape(-1, 4)
    sides = visible[:, 2:] - visible[:, :2]
    full_sides = xyxy[:, 2:] - xyxy[:, :2]
    shorter_side = sides.min(1, initial=np.inf)
    cut_off = sides.prod(1) < _LEAST_VISIBLE_SHARE * full_sides.prod(1)
    kept = shorter_side >= np.where(cut_off, _TELLING_SIDE, _LEAST_SIDE)
    if rng.random() < 0.5:
        grey = cv2.flip(grey, 1)
        visible[:, [0, 2]] = size[0] - visible[:, [2, 0]]
    return Tile(grey, visible[kept], sample.classes[kept], (cut_off | sample.crowd)[kept])
