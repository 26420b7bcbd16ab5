"""Moves small objects to other backgrounds, so that a network cannot learn them by their place."""

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.thermal.images import Grey
from yolo_cr_ros.training.augment.crops import Tile, random_scale, window
from yolo_cr_ros.training.augment.pool import Pool, Source

_PASTES_A_PIXEL = 1 / 9000
_DECOY_SHARE = 0.25  # pastes of mere background, so that a seam is no sign of an object
_MARGIN = 5  # pixels around the box, over which a patch fades out
_LEAST_SIDE = 4
_TRIES = 4


def paste_objects(tile: Tile, pool: Pool, rng: np.random.Generator) -> Tile:
    """Draws on the tile's own pixels."""
    grey, xyxy, classes = tile
    for _ in range(rng.poisson(grey.size * _PASTES_A_PIXEL)):
        source, focus = pool.draw_object("loose", rng)
        if focus is None:
            break
        box, decoy = source.xyxy[focus], rng.random() < _DECOY_SHARE
        if decoy:
            box = box + np.tile(rng.uniform(-80, 80, 2), 2)
            if box_iou(box + 2 * _MARGIN * np.array([[-1, -1, 1, 1]]), source.xyxy).any():
                continue
        patch, sides = _cut_out(source, box, rng)
        corner = _free_place(grey, xyxy, patch, rng) if sides.min() >= _LEAST_SIDE else None
        if corner is None:
            continue
        _blend(_under(grey, corner, patch), patch, rng)
        if not decoy:
            centre = corner + np.array(patch.shape[::-1]) / 2
            xyxy = np.vstack([xyxy, np.concatenate([centre - sides / 2, centre + sides / 2])])
            classes = np.append(classes, source.classes[focus])
    return Tile(grey, xyxy, classes)


def _cut_out(
    source: Source, xyxy: NDArray[np.float64], rng: np.random.Generator
) -> tuple[Grey, NDArray[np.float64]]:
    """A patch with the box at its centre, and the box's width and height there."""
    scale = random_scale(source, rng)
    sides = (xyxy[2:] - xyxy[:2]) * scale
    size = np.ceil(sides).astype(np.int64) + 2 * _MARGIN
    patch = window(source.grey, scale, ((xyxy[:2] + xyxy[2:]) * scale - size) / 2, size)
    return (patch[:, ::-1] if rng.random() < 0.5 else patch), sides


def _free_place(
    grey: Grey, taken: NDArray[np.float64], patch: Grey, rng: np.random.Generator
) -> NDArray[np.int64] | None:
    """A corner where the patch covers no box, and does not vanish in a busy background."""
    size = np.array(patch.shape[::-1])
    room = grey.shape[::-1] - size
    if room.min() < 0:
        return None
    corners = rng.integers(0, room + 1, (_TRIES, 2))
    free = corners[~box_iou(np.hstack([corners, corners + size]), taken).any(1)]
    busiest = 1.3 * patch.std()
    return next((corner for corner in free if _under(grey, corner, patch).std() < busiest), None)


def _under(grey: Grey, corner: NDArray[np.int64], patch: Grey) -> Grey:
    left, top = corner
    return grey[top : top + patch.shape[0], left : left + patch.shape[1]]


def _blend(under: Grey, patch: Grey, rng: np.random.Generator) -> None:
    """The patch's margin takes the level of its new surroundings."""
    opacity = np.outer(*map(_fade, patch.shape))
    margin = (1 - opacity) / (1 - opacity).sum()
    contrast = np.exp(rng.uniform(-0.25, 0.35))
    levelled = (patch - (patch * margin).sum()) * contrast + (under * margin).sum()
    under[:] = (under + opacity * (levelled - under) + 0.5).clip(0, 255)


def _fade(length: int) -> NDArray[np.float64]:
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return (from_edge / (_MARGIN - 1)).clip(max=1)
