"""Track ids by overlap with each track's predicted box.

Boxes are enlarged before they are compared: a 6-pixel object can move by its own width between
frames, and plain IoU would lose it. A track that has been unseen also reaches further.

This is plain Python: on a frame's few boxes, numpy's calls cost more than its loops save.
"""

import math
import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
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


_Pairs = Iterator[tuple[float, int, int]]  # a cost, and the numbers of a box and a track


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

    def enlarged(self) -> tuple[float, float]:
        return self.width * _ENLARGEMENT + _ADDED_PIXELS, self.height * _ENLARGEMENT + _ADDED_PIXELS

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
        # Any overlapping pair goes before any that is merely within reach.
        waiting = _pair_greedily(_overlapping(boxes, tracks), boxes, tracks)
        if unpaired := [box for box in boxes if not box.id]:
            waiting = _pair_greedily(_within_reach(unpaired, waiting), unpaired, waiting)
        for born in boxes:
            if not born.id:
                born.id, self._next_id = self._next_id, self._next_id + 1
        self._tracks = [*boxes, *waiting]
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


def _pair_greedily(pairs: _Pairs, boxes: list[_Track], tracks: list[_Track]) -> list[_Track]:
    """Continue tracks in boxes, cheapest pair first, and return the tracks left over."""
    waiting = dict(enumerate(tracks))
    for _, box, track in sorted(pairs):
        if track in waiting and not boxes[box].id:
            boxes[box].continue_from(waiting.pop(track))
    return list(waiting.values())


def _overlapping(boxes: list[_Track], tracks: list[_Track]) -> _Pairs:
    near, sizes = _finder(boxes), [box.enlarged() for box in boxes]
    for track_number, track in enumerate(tracks):
        width, height = track.enlarged()
        for number in near(track, _OVERLAP_REACH * width):
            box, (box_width, box_height) = boxes[number], sizes[number]
            across = (width + box_width) / 2 - abs(box.x - track.x)
            if across < _LEAST_OVERLAP * width:
                continue
            down = (height + box_height) / 2 - abs(box.y - track.y)
            if down < _LEAST_OVERLAP * height:
                continue
            shared = min(across, width, box_width) * min(down, height, box_height)
            overlap = shared / (width * height + box_width * box_height - shared)
            if overlap >= _LEAST_OVERLAP:
                yield _UNSEEN_PENALTY * track.unseen - overlap, number, track_number


def _within_reach(boxes: list[_Track], tracks: list[_Track]) -> _Pairs:
    """The cost is how far a box is off in place or size, where 1 is as far as a track reaches."""
    near = _finder(boxes)
    for track_number, track in enumerate(tracks):
        reach = track.height * (_REACH + _REACH_A_SECOND * track.unseen)
        for number in near(track, reach):
            box = boxes[number]
            if (down := abs(box.y - track.y) / (track.height * _REACH)) < 1:
                growth = abs(math.log2(box.height / track.height))
                if (stray := max(abs(box.x - track.x) / reach, down, growth)) < 1:
                    yield stray, number, track_number


def _finder(boxes: list[_Track]) -> Callable[[_Track, float], list[int]]:
    """Gives the numbers of the boxes of a track's class that are within a distance sideways."""
    rows: dict[str, tuple[list[float], list[int]]] = defaultdict(lambda: ([], []))
    for x, number in sorted((box.x, number) for number, box in enumerate(boxes)):
        places, numbers = rows[boxes[number].label]
        places.append(x)
        numbers.append(number)

    def near(track: _Track, distance: float) -> list[int]:
        places, numbers = rows[track.label]
        first = bisect_left(places, track.x - distance)
        return numbers[first : bisect_right(places, track.x + distance, first)]

    return near
