"""Decides which box continues which track."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.detections import box_area
from yolo_cr_ros.tracking.box_filter import to_xyxy
from yolo_cr_ros.tracking.tracks import Floats, Rows

_GATE = 11.0  # the largest misfit of a pair
_WEAK_GATE = 6.0  # there are many weak boxes, so one has to fit better
_TAIL = 6.0  # Student's degrees of freedom: a box that is half hidden is far off in one value
# However unsure a track is, it takes no box further off than this many of its own sizes.
_REACH = 1.25
_REACH_PIXELS = 8.0
_WEAK_PENALTY = 6.0  # a track takes a confident box before a weak one that fits as well
_OTHER_CLASS_PENALTY = 3.0  # and one of its own class before another of its family
_OVERLAP_WORTH = 10.0  # taken off the misfit of boxes that overlap wholly
_MOST_HIDDEN = 0.8  # of the logarithm of the height
_HIDDEN_MISFIT = 7.0
_MOST_JOLT = 0.08  # rad between two frames
_JOLT_SPREAD = 0.01  # rad
_JOLT_GROWTH = 0.25  # boxes that a jolt moved keep their size to within this


class Predicted(NamedTuple):
    """The tracks, as `box_filter` describes boxes."""

    boxes: Floats
    variances: Floats
    classes: NDArray[np.int64]
    families: NDArray[np.int64]  # the same for classes that are easily taken for each other
    penalties: Floats  # added to the cost of each of a track's pairs


class Measured(NamedTuple):
    boxes: Floats
    variances: Floats
    classes: NDArray[np.int64]
    families: NDArray[np.int64]
    weak: NDArray[np.bool_]


def associate(tracks: Predicted, found: Measured) -> tuple[Rows, Rows]:
    """The rows of the tracks and of the boxes that belong together, likeliest pair first."""
    reach = _REACH * np.exp(tracks.boxes[:, 2:].max(axis=1)) + _REACH_PIXELS
    near = abs(tracks.boxes[:, :1] - found.boxes[:, 0]) < reach[:, None]
    rows, columns = np.nonzero(near & (tracks.families[:, None] == found.families))

    expected = tracks.boxes[rows]
    boxes = found.boxes[columns]
    noise = found.variances.take(columns, axis=0)
    variances = tracks.variances.take(rows, axis=0) + noise
    misfits = (_TAIL + 1) * np.log1p((boxes - expected) ** 2 / (_TAIL * variances))
    # A box loses half its height at once when the legs go behind something, and then regains it.
    halved = abs(boxes[:, 3] - expected[:, 3]) < _MOST_HIDDEN
    np.minimum(misfits[:, 3], _HIDDEN_MISFIT, out=misfits[:, 3], where=halved)
    misfits = misfits.sum(axis=1)
    misfits -= _OVERLAP_WORTH * _overlaps(expected, boxes)
    weak = found.weak[columns]
    fits = np.flatnonzero(misfits < np.where(weak, _WEAK_GATE, _GATE))

    # Twice the negative log likelihood, so that a sure track wins a box over a vague one.
    vagueness = np.log((variances / noise).prod(axis=1))
    costs = misfits + vagueness + _WEAK_PENALTY * weak + tracks.penalties[rows]
    costs += _OTHER_CLASS_PENALTY * (tracks.classes[rows] != found.classes[columns])
    order = fits[np.argsort(costs[fits], kind="stable")]
    return _pair_greedily(rows[order], columns[order])


def find_jolt(
    tracks: Predicted, found: Measured, steady: NDArray[np.bool_], paired: Rows, focal: float
) -> Floats | None:
    """The (2,) pixels by which a bump has moved the whole picture, if one has.

    That is so if most of the `steady` tracks are not among the `paired`, and most of them have a
    box of their own size at one and the same distance above or below.
    """
    most = np.count_nonzero(steady) // 2 + 1
    if not steady.any() or np.count_nonzero(steady[paired]) >= most:
        return None
    boxes = tracks.boxes[steady]
    offsets = found.boxes - boxes[:, None]
    alike = (tracks.families[steady, None] == found.families) & ~found.weak
    alike &= (abs(offsets[:, :, 2:]) < _JOLT_GROWTH).all(axis=2)
    alike &= abs(offsets[:, :, 0]) < np.exp(boxes[:, 2:3]) / 2
    alike &= abs(offsets[:, :, 1]) < _MOST_JOLT * focal
    drops = np.sort(offsets[:, :, 1][alike])
    if len(drops) < most:
        return None
    spreads = drops[most - 1 :] - drops[: len(drops) - most + 1]
    first = spreads.argmin()
    if spreads[first] > _JOLT_SPREAD * focal:
        return None
    return np.array([0, drops[first : first + most].mean()])


def _overlaps(first: Floats, second: Floats) -> Floats:
    """The intersection over union of each pair."""
    first = to_xyxy(first)
    second = to_xyxy(second)
    sides = np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2])
    shared = np.maximum(sides[:, 0], 0) * np.maximum(sides[:, 1], 0)
    return shared / (box_area(first) + box_area(second) - shared)


def _pair_greedily(rows: Rows, columns: Rows) -> tuple[Rows, Rows]:
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return np.array(list(pairs), np.intp), np.array(list(pairs.values()), np.intp)
