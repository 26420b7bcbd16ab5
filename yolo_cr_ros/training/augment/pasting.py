"""Moves small objects to other backgrounds, so that a network cannot learn them by their place."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.thermal.images import Grey
from yolo_cr_ros.training.augment.crops import Tile, aligned, random_scale, window
from yolo_cr_ros.training.augment.pool import Pool, Sample
from yolo_cr_ros.training.recipe import Tiling

_DECOY_SHARE = 0.25  # pastes of mere background, so that a seam is no sign of an object
_DECOY_REACH = 80  # pixels from an object, where the background is like an object's
_MARGIN = 5  # pixels around the box, over which a patch fades out
_LEAST_SIDE = 4
_TRIES = 4


def paste_objects(tile: Tile, pool: Pool, tiling: Tiling, rng: np.random.Generator) -> Tile:
    """Draws on the tile's own pixels."""
    grey, xyxy, classes, ignored = tile
    for _ in range(rng.poisson(grey.size / 1e6 * tiling.pastes_a_megapixel)):
        sample, focus = pool.draw_object("paste", rng)
        if focus is None:
            break
        box = sample.xyxy[focus]
        decoy = rng.random() < _DECOY_SHARE
        if decoy:
            box = (box.reshape(2, 2) + rng.uniform(-_DECOY_REACH, _DECOY_REACH, 2)).ravel()
            if _touches(box[:2] - 2 * _MARGIN, box[2:] + 2 * _MARGIN, sample.xyxy):
                continue
        patch, box = _cut_out(sample, box, tiling, rng)
        if (box[2:] - box[:2]).min() < _LEAST_SIDE:
            continue
        corner = _free_place(grey, xyxy, patch, rng)
        if corner is None:
            continue
        _blend(_under(grey, corner, patch), patch, rng)
        if not decoy:
            xyxy = np.concatenate([xyxy, (box.reshape(2, 2) + corner).reshape(1, 4)])
            classes = np.append(classes, sample.classes[focus])
            ignored = np.append(ignored, False)
    return Tile(grey, xyxy, classes, ignored)


def _cut_out(
    sample: Sample, xyxy: NDArray[np.float64], tiling: Tiling, rng: np.random.Generator
) -> tuple[Grey, NDArray[np.float64]]:
    """A patch with a margin around the box, and the box in the patch."""
    scale = random_scale(sample, tiling, rng)
    corners = xyxy.reshape(2, 2) * scale
    origin = aligned(corners[0] - _MARGIN, scale)
    corners -= origin
    size = np.ceil(corners[1]) + _MARGIN
    patch = window(sample.grey, scale, origin, size)
    if rng.random() < 0.5:
        patch = cv2.flip(patch, 1)
        corners[:, 0] = size[0] - corners[::-1, 0]
    return patch, corners.ravel()


def _free_place(
    grey: Grey, taken: NDArray[np.float64], patch: Grey, rng: np.random.Generator
) -> NDArray[np.int64] | None:
    """A corner where the patch covers no box, and does not vanish in a busy background."""
    size = np.array(patch.shape[::-1])
    room = grey.shape[::-1] - size
    if room.min() < 0:
        return None
    busiest = 1.3 * _spread(patch)
    for corner in (rng.random((_TRIES, 2)) * (room + 1)).astype(np.int64):
        calm = _spread(_under(grey, corner, patch)) < busiest
        if calm and not _touches(corner, corner + size, taken):
            return corner
    return None


def _touches(start: np.ndarray, end: np.ndarray, xyxy: NDArray[np.float64]) -> bool:
    return bool(((xyxy[:, :2] < end) & (xyxy[:, 2:] > start)).all(1).any())


def _spread(grey: Grey) -> float:
    return cv2.meanStdDev(grey)[1].item()


def _under(grey: Grey, corner: NDArray[np.int64], patch: Grey) -> Grey:
    left, top = corner.tolist()
    return grey[top : top + patch.shape[0], left : left + patch.shape[1]]


def _blend(under: Grey, patch: Grey, rng: np.random.Generator) -> None:
    """The patch's margin takes the level of its new surroundings."""
    opacity = _fade(patch.shape[0])[:, None] * _fade(patch.shape[1])
    margin = 1 - opacity
    contrast = float(np.exp(rng.uniform(-0.35, 0.35)))
    lift = float(np.vdot(margin, under) - contrast * np.vdot(margin, patch)) / margin.sum()
    levelled = cv2.addWeighted(patch, contrast, patch, 0, float(lift))
    under[:] = cv2.blendLinear(levelled, under, opacity, margin)


@lru_cache(maxsize=512)
def _fade(length: int) -> NDArray[np.float32]:
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return (from_edge / (_MARGIN - 1)).clip(max=1).astype(np.float32)
