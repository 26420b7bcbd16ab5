"""Track ids by overlap with each track's predicted box.

Boxes are enlarged before they are compared: a 6-pixel object can move by its own width between
frames, and plain IoU would lose it. A track that has been unseen also reaches further.
"""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.detections import Detections, box_iou

MEMORY_SECONDS = 1.5  # how long an unseen track waits, and the jump in time that ends all tracks
_MARGIN_SHARE, _MARGIN_PIXELS = 0.2, 4.0
_LEAST_OVERLAP = 0.2
# In its own heights: how far an unseen object may have strayed sideways, as a running child does.
_REACH, _REACH_A_SECOND = 0.5, 1.5
_VELOCITY_SECONDS = 0.5  # the time constant of the velocity estimate
_STILLNESS_SECONDS = 0.07  # a prior of standing still, so that jitter does not fling a new track
_UNSEEN_PENALTY = 0.5  # overlap lost a second unseen, so that a live track beats a stale twin

_TRACK = np.dtype(
    [
        ("id", "i8"),
        ("kind", "i8"),
        ("xyxy", "f8", 4),
        ("velocity", "f8", 2),
        ("unseen", "f8"),
        ("watched", "f8"),
    ]
)


class Tracker:
    def __init__(self) -> None:
        self._tracks: Any = np.zeros(0, _TRACK)
        self._kinds: dict[str, int] = {}
        self._next_id = 1  # never reused, so a planner cannot take a new object for an old one
        self._stamp_ns, self._clock = 0, 0.0
        self._frame_shape: tuple[int, ...] = ()

    def update(
        self, found: Detections, stamp_ns: int, frame_shape: tuple[int, ...]
    ) -> NDArray[np.int64]:
        """Return an id for each detection."""
        tracks = self._advance(stamp_ns, frame_shape)
        new: Any = np.zeros(len(found), _TRACK)
        new["kind"] = [self._kinds.setdefault(label, len(self._kinds)) for label in found.labels]
        new["xyxy"] = found.xyxy

        predicted = (
            tracks["xyxy"] + (tracks["velocity"] * tracks["unseen"][:, None])[:, [0, 1, 0, 1]]
        )
        overlap = box_iou(_enlarged(new["xyxy"]), _enlarged(predicted))
        stray = _stray(new["xyxy"], predicted, tracks["unseen"])
        overlapping = overlap >= _LEAST_OVERLAP
        # Any overlapping pair goes before any that is merely within reach.
        fit = np.where(overlapping, overlap - _UNSEEN_PENALTY * tracks["unseen"], -1 - stray)
        possible = (overlapping | (stray < 1)) & (new["kind"][:, None] == tracks["kind"])
        boxes, matches = _best_pairs(fit, possible)

        old = tracks[matches]
        miss = new["xyxy"][boxes] - predicted[matches]
        # A young track's velocity is its mean so far, and an older one's a moving average.
        new["watched"][boxes] = np.minimum(old["watched"], _VELOCITY_SECONDS) + old["unseen"]
        seconds = new["watched"][boxes, None] + _STILLNESS_SECONDS
        new["velocity"][boxes] = old["velocity"] + (miss[:, :2] + miss[:, 2:]) / 2 / seconds
        new["id"][boxes] = old["id"]
        born = np.flatnonzero(new["id"] == 0)
        new["id"][born] = self._next_id + np.arange(len(born))
        self._next_id += len(born)

        waiting = np.ones(len(tracks), bool)
        waiting[matches] = False
        self._tracks = np.concatenate([new, tracks[waiting]], dtype=_TRACK)
        return new["id"].copy()

    def _advance(self, stamp_ns: int, frame_shape: tuple[int, ...]) -> Any:
        """The tracks that are still alive at this stamp."""
        now = time.monotonic()
        # Some drivers never fill the stamp.
        elapsed = (
            (stamp_ns - self._stamp_ns) / 1e9 if stamp_ns != self._stamp_ns else now - self._clock
        )
        continuous = elapsed >= 0 and frame_shape == self._frame_shape
        self._stamp_ns, self._clock, self._frame_shape = stamp_ns, now, frame_shape
        self._tracks["unseen"] += elapsed
        return self._tracks[(self._tracks["unseen"] <= MEMORY_SECONDS) & continuous]


def _enlarged(xyxy: NDArray[np.float64]) -> NDArray[np.float64]:
    margin = (xyxy[:, 2:] - xyxy[:, :2]) * _MARGIN_SHARE + _MARGIN_PIXELS
    return xyxy + np.concatenate([-margin, margin], 1)


def _stray(
    xyxy: NDArray[np.float64], predicted: NDArray[np.float64], unseen: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(boxes, tracks): how far a box is from a track's prediction, where 1 is the track's reach."""
    heights, track_heights = xyxy[:, 3:] - xyxy[:, 1:2], predicted[:, 3] - predicted[:, 1]
    miss = np.abs(xyxy[:, None, :2] + xyxy[:, None, 2:] - predicted[:, :2] - predicted[:, 2:]) / 2
    across = miss[..., 0] / (track_heights * (_REACH + _REACH_A_SECOND * unseen))
    down = miss[..., 1] / (track_heights * _REACH)
    return np.maximum(np.maximum(across, down), np.abs(np.log2(heights / track_heights)))


def _best_pairs(
    fit: NDArray[np.float64], possible: NDArray[np.bool_]
) -> tuple[list[int], list[int]]:
    """Rows and columns paired greedily, best fit first."""
    rows, columns = possible.nonzero()
    order = np.argsort(-fit[rows, columns], kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return list(pairs), list(pairs.values())
