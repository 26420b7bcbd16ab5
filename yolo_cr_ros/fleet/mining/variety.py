"""Chooses frames of high worth that are unlike each other."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.thermal.images import Grey

_THUMBNAIL_SIZE = (80, 64)  # fine enough to show that a distant person has moved
_SKETCH_SIZE = (20, 16)  # and coarse enough to compare every frame with every other
_LEVELS = 32  # of a thumbnail, to one standard deviation of its picture
# In standard deviations.
_UNLIKE = 0.5  # the root mean square difference from which two sketches are other scenes
_SAME_PICTURE_CELL = 0.15  # no cell differs by more, in a copy or a scene where nothing has moved
SAME_MOMENT_SECONDS = 0.2
_OTHER_MOMENT_SECONDS = 2.0


@dataclass(frozen=True, eq=False)
class Candidate:
    """A frame that may be worth labelling."""

    recording: str  # its task's name
    number: int
    time_ns: int | None  # None for a still
    thumbnail: NDArray[np.int8]
    published: Detections
    signs: dict[str, float]  # expected mistakes, by each way of telling

    @property
    def worth(self) -> float:
        return sum(self.signs.values())

    @cached_property
    def sketch(self) -> NDArray[np.int16]:
        wide = self.thumbnail.astype(np.int16)
        return cv2.resize(wide, _SKETCH_SIZE, interpolation=cv2.INTER_AREA).ravel()


def thumbnail(grey: Grey) -> NDArray[np.int8]:
    """The scene in miniature, whatever its brightness and contrast."""
    small = cv2.resize(grey, _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
    standard = (small - small.mean()) / max(small.std(), 1.0)
    return np.rint(standard * _LEVELS).clip(-127, 127).astype(np.int8)


def choose(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """Best first. A frame's worth shrinks as it nears a chosen one, and a copy is never chosen."""
    chosen = _Chosen(min(count, len(candidates)))
    # A frame with no sign of a mistake is still worth a little, so that variety decides there.
    worths = [candidate.worth + 0.01 for candidate in candidates]
    # Worth only ever falls, so an entry that is still best once brought up to date is the best.
    heap = [(-worth, index, 0) for index, worth in enumerate(worths)]
    heapq.heapify(heap)
    while heap and len(chosen.frames) < count:
        worth, index, compared = heapq.heappop(heap)
        if compared == len(chosen.frames):
            chosen.add(candidates[index])
        elif novelty := chosen.novelty(candidates[index], compared):
            worth = max(worth, -worths[index] * novelty)
            heapq.heappush(heap, (worth, index, len(chosen.frames)))
    return chosen.frames


def thinned(candidates: list[Candidate], count: int) -> list[Candidate]:
    """Cuts a list that has grown long, so that memory does not grow with the hours."""
    return choose(candidates, count) if len(candidates) > 2 * count + 1000 else candidates


class _Chosen:
    def __init__(self, most: int) -> None:
        self.frames: list[Candidate] = []
        self._sketches = np.empty((most, np.prod(_SKETCH_SIZE)), np.int16)
        self._seconds = np.empty(most)
        self._recordings = np.empty(most, object)

    def add(self, frame: Candidate) -> None:
        place = len(self.frames)
        self._sketches[place] = frame.sketch
        self._seconds[place] = np.nan if frame.time_ns is None else frame.time_ns / 1e9
        self._recordings[place] = frame.recording
        self.frames.append(frame)

    def novelty(self, frame: Candidate, since: int) -> float:
        """From 0 for a copy of a frame that was chosen at or after place `since`, up to 1."""
        places = slice(since, len(self.frames))
        differences = np.abs(self._sketches[places] - frame.sketch)
        same = _SAME_PICTURE_CELL * _LEVELS
        for place in since + np.flatnonzero(differences.max(1) <= same):
            if (
                np.abs(self.frames[place].thumbnail.astype(np.int16) - frame.thumbnail).max()
                <= same
            ):
                return 0.0
        squares = np.einsum("ij,ij->i", differences, differences, dtype=np.int32)
        novelty = np.sqrt(squares.min() / differences.shape[1]) / _LEVELS / _UNLIKE
        if frame.time_ns is not None:
            own = self._seconds[places][self._recordings[places] == frame.recording]
            apart = np.abs(own - frame.time_ns / 1e9).min(initial=np.inf)
            if apart < SAME_MOMENT_SECONDS:
                return 0.0
            novelty = min(novelty, apart / _OTHER_MOMENT_SECONDS)
        return float(np.clip(novelty, 1e-3, 1))
