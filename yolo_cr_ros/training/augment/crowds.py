"""Makes daytime crowds, which are most of the people missed, out of people seen at night.

At night a person is warmer than all around, so a threshold cuts them out. They are then put in
front of other people, at about the temperature of their new background.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.thermal.images import Grey
from yolo_cr_ros.training.augment.crops import Tile
from yolo_cr_ros.training.augment.pool import Pool

_TRIES = 8  # most people do not stand out enough to be cut out
_MARGIN = 3  # pixels around the box, in which there must be little but background
_MOST_MARGIN_FILL = 0.1
_BOX_FILL = (0.3, 0.8)  # what a whole person takes up of their box
_LEAST_SPAN = 0.9  # of the box's height; less means that cold legs or hair were lost
_LEAST_TORSO_FILL = 0.92

_MOST_ADDED = 3
_HEIGHTS = (20, 500)  # pixels
_MOST_ZOOM = 3.0
_SPACING = (0.4, 1.3)  # from a neighbour, in widths
_WARMTHS = (-45, 55)  # grey levels over the background
_TEXTURES = (10, 32)  # their standard deviation within the person
_HIDDEN_SHARE = 0.5  # of a box; nearly all of a person, who fills only half of theirs


class Figure(NamedTuple):
    """A person without their background, in a patch the size of their outline."""

    texture: NDArray[np.float32]  # with a mean of 0 and a standard deviation of 1
    opacity: NDArray[np.float32]


def add_people(tile: Tile, pool: Pool, rng: np.random.Generator) -> Tile:
    """Draws on the tile's own pixels."""
    for _ in range(rng.integers(1, _MOST_ADDED + 1)):
        if figure := _draw_figure(pool, rng):
            tile = _add(tile, figure, pool.classes.index("person"), rng)
    return tile


def cut_out(grey: Grey, xyxy: NDArray[np.float64]) -> Figure | None:
    """The person in the box, or None unless one threshold parts them from the background."""
    left, top, right, bottom = np.rint(xyxy).astype(int) + _MARGIN * np.array([-1, -1, 1, 1])
    if min(left, top) < 0 or right > grey.shape[1] or bottom > grey.shape[0]:
        return None
    patch = grey[top:bottom, left:right]
    # Otsu's own threshold would leave out a coat, which is cooler than skin.
    threshold = (cv2.threshold(patch, 0, 1, cv2.THRESH_OTSU)[0] + patch[:, [0, -1]].mean()) / 2
    warm = (patch > threshold).astype(np.uint8)
    in_box = warm[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    if not in_box.any():
        return None
    margin_fill = (int(warm.sum()) - int(in_box.sum())) / (warm.size - in_box.size)
    if margin_fill > _MOST_MARGIN_FILL or not _is_whole_person(in_box):
        return None

    x, y, width, height = cv2.boundingRect(in_box)
    outline = np.s_[y + _MARGIN : y + _MARGIN + height, x + _MARGIN : x + _MARGIN + width]
    opacity = cv2.GaussianBlur(warm.astype(np.float32), (3, 3), 0.7)[outline]
    # The edge is part background, which would show as a dark halo.
    levels = patch[outline].astype(np.float32).clip(np.percentile(patch[warm > 0], 15))
    body = levels[warm[outline] > 0]
    return Figure((levels - body.mean()) / max(float(body.std()), 1.0), opacity)


def _is_whole_person(warm: Grey) -> bool:
    rows, columns = warm.shape
    torso = warm[rows // 4 : rows // 2 + 1, columns // 3 : columns * 2 // 3 + 1]
    fills_box = _BOX_FILL[0] < warm.mean() < _BOX_FILL[1] and warm.any(1).mean() > _LEAST_SPAN
    return bool(fills_box and torso.mean() > _LEAST_TORSO_FILL)


def _draw_figure(pool: Pool, rng: np.random.Generator) -> Figure | None:
    for _ in range(_TRIES):
        sample, focus = pool.draw_object("figure", rng)
        if focus is None:
            return None
        if figure := cut_out(sample.grey, sample.xyxy[focus]):
            return figure
    return None


def _add(tile: Tile, figure: Figure, person: int, rng: np.random.Generator) -> Tile:
    box = _place(tile, figure, person, rng)
    left, top, right, bottom = box
    if min(left, top) < 0 or right > tile.grey.shape[1] or bottom > tile.grey.shape[0]:
        return tile
    size = (right - left, bottom - top)
    interpolation = cv2.INTER_AREA if size[1] < len(figure.opacity) else cv2.INTER_LINEAR
    texture, opacity = (cv2.resize(part, size, interpolation=interpolation) for part in figure)
    if rng.random() < 0.5:
        texture, opacity = texture[:, ::-1], opacity[:, ::-1]

    under = tile.grey[top:bottom, left:right]
    levels = under.mean() + rng.uniform(*_WARMTHS) + texture * rng.uniform(*_TEXTURES)
    under[:] = np.rint(under + opacity * (levels.clip(0, 255) - under))
    hidden = _covered_shares(tile.xyxy, box, opacity) > _HIDDEN_SHARE
    return Tile(
        tile.grey,
        np.vstack([tile.xyxy, box]),
        np.append(tile.classes, person),
        np.append(tile.ignored | hidden, False),
    )


def _place(tile: Tile, figure: Figure, person: int, rng: np.random.Generator) -> list[int]:
    """A box beside someone of the same size, or anywhere if nobody is there."""
    rows, columns = figure.opacity.shape
    tallest = min(_HEIGHTS[1], rows * _MOST_ZOOM, len(tile.grey))
    heights = tile.xyxy[:, 3] - tile.xyxy[:, 1]
    fitting = (tile.classes == person) & (heights >= _HEIGHTS[0]) & (heights <= tallest)
    if fitting.any():
        left, top, right, bottom = tile.xyxy[rng.choice(np.flatnonzero(fitting))]
        height = (bottom - top) * rng.uniform(0.85, 1.2)
        width = height * columns / rows
        spacing = rng.choice([-1, 1]) * rng.uniform(*_SPACING) * (width + right - left) / 2
        middle = (left + right) / 2 + spacing
        feet = bottom + height * rng.uniform(0, 0.12)  # lower, so nearer
    else:
        height = np.exp(rng.uniform(*np.log(sorted([_HEIGHTS[0], tallest]))))
        width = height * columns / rows
        middle = width / 2 + rng.random() * (tile.grey.shape[1] - width)
        feet = height + rng.random() * (len(tile.grey) - height)
    x, y = round(middle - width / 2), round(feet - height)
    return [x, y, x + max(round(width), 1), y + round(height)]


def _covered_shares(
    xyxy: NDArray[np.float64], box: list[int], opacity: NDArray[np.float32]
) -> NDArray[np.float64]:
    """How much of each of `xyxy` lies behind the figure in `box`."""
    within = np.rint(xyxy.reshape(-1, 2, 2) - box[:2]).astype(int).clip(0).reshape(-1, 4)
    covered = [opacity[top:bottom, left:right].sum() for left, top, right, bottom in within]
    return np.array(covered) / (xyxy[:, 2:] - xyxy[:, :2]).prod(1)
