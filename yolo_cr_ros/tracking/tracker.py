"""Track ids by overlap with each track's predicted box.

Boxes are enlarged before they are compared: a 6-pixel object can move by its own width between
frames, and plain IoU would lose it.
"""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.detections import Detections, box_iou

MEMORY_SECONDS = 1.5  # how long an unseen track waits, and the jump in time that ends all tracks
_MARGIN_SHARE, _MARGIN_PIXELS = 0.2, 4.0
_LEAST_OVERLAP = 0.2
_VELOCITY_SECONDS = 0.3  # the time constant of the velocity estimate
_LONGEST_PREDICTION_SECONDS = 0.5
_UNSEEN_PENALTY = 0.5  # overlap lost a second unseen, so that a live track beats a stale twin

_TRACK = np.dtype(
    [("id", "i8"), ("kind", "i8"), ("xyxy", "f8", 4), ("velocity", "f8", 2), ("unseen", "f8")]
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

        moved = (
            tracks["velocity"] * np.minimum(tracks["unseen"], _LONGEST_PREDICTION_SECONDS)[:, None]
        )
        overlap = box_iou(
            _enlarged(new["xyxy"]), _enlarged(tracks["xyxy"] + moved[:, [0, 1, 0, 1]])
        )
        possible = (overlap >= _LEAST_OVERLAP) & (new["kind"][:, None] == tracks["kind"])
        boxes, matches = _best_pairs(overlap - _UNSEEN_PENALTY * tracks["unseen"], possible)

        old = tracks[matches]
        shift = new["xyxy"][boxes] - old["xyxy"]
        surprise = (shift[:, :2] + shift[:, 2:]) / 2 - old["velocity"] * old["unseen"][:, None]
        new["velocity"][boxes] = old["velocity"] + surprise / (
            old["unseen"][:, None] + _VELOCITY_SECONDS
        )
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
