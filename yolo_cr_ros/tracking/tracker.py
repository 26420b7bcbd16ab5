"""Track ids by overlap with each track's predicted box.

Boxes are enlarged before they are compared: a 6-pixel object can move by its own width between
frames, and plain IoU would lose it. A track that has been unseen also reaches further.

This is plain Python: on a frame's few boxes, numpy's calls cost more than its loops save.
"""

import math
import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.detections import Detections

MEMORY_SECONDS = 1.5  # how long an unseen track waits, and the jump in time that ends all tracks
_ENLARGEMENT, _ADDED_PIXELS = 1.4, 8.0
_LEAST_OVERLAP = 0.2
_OVERLAP_REACH = (1 / _LEAST_OVERLAP - 1) / 2  # in enlarged widths between the centres
# In its own heights: how far an unseen object may have strayed sideways, as a running child does.
_REACH, _REACH_A_SECOND = 0.5, 1.5
_VELOCITY_SECONDS = 0.5  # the time constant of the velocity estimate
_STILLNESS_SECONDS = 0.07  # a prior of standing still, so that jitter does not fling a new track
_UNSEEN_PENALTY = 0.5  # overlap lost a second unseen, so that a live track beats a stale twin


@dataclass(slots=True)
class _Track:
    """A box by its centre and size, carried forward to the latest stamp."""

    label: str
    x: float
    y: float
    width: float
    height: float
    id: int = 0
    speed_x: float = 0.0
    speed_y: float = 0.0
    unseen: float = 0.0
    watched: float = 0.0

    def continue_from(self, old: "_Track") -> None:
        # A young track's velocity is its mean so far, and an older one's a moving average.
        self.id, self.watched = old.id, min(old.watched, _VELOCITY_SECONDS) + old.unseen
        seconds = self.watched + _STILLNESS_SECONDS
        self.speed_x = old.speed_x + (self.x - old.x) / seconds
        self.speed_y = old.speed_y + (self.y - old.y) / seconds


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._next_id = 1  # never reused, so a planner cannot take a new object for an old one
        self._stamp_ns, self._clock = 0, 0.0
        self._frame_shape: tuple[int, ...] = ()

    def update(
        self, found: Detections, stamp_ns: int, frame_shape: tuple[int, ...]
    ) -> NDArray[np.int64]:
        """Return an id for each detection."""
        tracks = self._advance(stamp_ns, frame_shape)
        boxes = [
            _Track(label, (left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
            for (left, top, right, bottom), _, label, _ in found.rows()
        ]
        waiting = dict(enumerate(tracks))
        for _, box, track in sorted(_possible_pairs(boxes, tracks)):
            if track in waiting and not boxes[box].id:
                boxes[box].continue_from(waiting.pop(track))
        for born in boxes:
            if not born.id:
                born.id, self._next_id = self._next_id, self._next_id + 1
        self._tracks = [*boxes, *waiting.values()]
        return np.array([box.id for box in boxes], np.int64)

    def _advance(self, stamp_ns: int, frame_shape: tuple[int, ...]) -> list[_Track]:
        """The tracks that are still alive at this stamp."""
        now = time.monotonic()
        # Some drivers never fill the stamp.
        elapsed = (
            (stamp_ns - self._stamp_ns) / 1e9 if stamp_ns != self._stamp_ns else now - self._clock
        )
        continuous = elapsed >= 0 and frame_shape == self._frame_shape
        self._stamp_ns, self._clock, self._frame_shape = stamp_ns, now, frame_shape
        for track in self._tracks:
            track.unseen += elapsed
            track.x += track.speed_x * elapsed
            track.y += track.speed_y * elapsed
        return [track for track in self._tracks if continuous and track.unseen <= MEMORY_SECONDS]


def _possible_pairs(boxes: list[_Track], tracks: list[_Track]) -> Iterator[tuple[float, int, int]]:
    """A cost, a box and a track. Any overlapping pair costs less than any merely within reach."""
    left_to_right: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for x, number in sorted((box.x, number) for number, box in enumerate(boxes)):
        left_to_right[boxes[number].label].append((x, number))
    for track_number, track in enumerate(tracks):
        row = left_to_right[track.label]
        reach = track.height * (_REACH + _REACH_A_SECOND * track.unseen)
        window = max(reach, _OVERLAP_REACH * (track.width * _ENLARGEMENT + _ADDED_PIXELS))
        near = slice(bisect_left(row, (track.x - window,)), bisect_right(row, (track.x + window,)))
        for _, number in row[near]:
            box = boxes[number]
            if (overlap := _enlarged_overlap(box, track)) >= _LEAST_OVERLAP:
                yield _UNSEEN_PENALTY * track.unseen - overlap, number, track_number
            elif abs(box.x - track.x) < reach and (stray := _stray(box, track, reach)) < 1:
                yield 1 + stray, number, track_number


def _enlarged_overlap(a: _Track, b: _Track) -> float:
    a_width, b_width = (
        a.width * _ENLARGEMENT + _ADDED_PIXELS,
        b.width * _ENLARGEMENT + _ADDED_PIXELS,
    )
    across = (a_width + b_width) / 2 - abs(a.x - b.x)
    if across <= 0:
        return 0.0
    a_height = a.height * _ENLARGEMENT + _ADDED_PIXELS
    b_height = b.height * _ENLARGEMENT + _ADDED_PIXELS
    down = (a_height + b_height) / 2 - abs(a.y - b.y)
    shared = min(across, a_width, b_width) * min(max(down, 0), a_height, b_height)
    return shared / (a_width * a_height + b_width * b_height - shared)


def _stray(box: _Track, track: _Track, reach: float) -> float:
    """How far a box is from a track in place or in size, where 1 is as far as the track reaches."""
    across, down = abs(box.x - track.x) / reach, abs(box.y - track.y) / (track.height * _REACH)
    return max(across, down, abs(math.log2(box.height / track.height)))
