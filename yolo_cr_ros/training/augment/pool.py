"""The frames of a training run: which to draw next, and their pixels."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.datasets.frames import Frame
from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.thermal.images import Grey, read_image, resize
from yolo_cr_ros.thermal.rendering import to_grey

_CACHE_BYTES = 580_000_000  # over all workers, however large the data set
_FRAMES_BETWEEN_NEW_VIEWS = 15
_TALL_PIXELS, _SMALL_PIXELS = 40, 48


class Source(NamedTuple):
    frame: Frame
    grey: Grey
    xyxy: NDArray[np.float64]  # the frame's boxes in `grey`
    classes: NDArray[np.int64]
    zoom: float  # brings `grey` to the input size


class Pool:
    def __init__(
        self, frames: Sequence[Frame], classes: Sequence[str], input_size: int, workers: int = 0
    ) -> None:
        self.classes, self._frames, self._input_size = classes, frames, input_size
        self._class_ids = [
            np.array([classes.index(label) for label in frame.truth.labels], np.int64)
            for frame in frames
        ]
        self._objects = np.array(
            [(i, j) for i, ids in enumerate(self._class_ids) for j in range(len(ids))]
        )
        novelty, object_classes = frame_novelty(frames), np.concatenate(self._class_ids)
        # Classes are balanced, but for rare ones, whose few boxes would be replayed endlessly.
        counts = np.bincount(object_classes).clip(len(object_classes) / 10)
        odds = novelty[self._objects[:, 0]] / counts[object_classes]
        xyxy = np.concatenate([frame.truth.xyxy for frame in frames])
        sides = xyxy[:, 2:] - xyxy[:, :2]
        tall = sides[:, 1] >= min(_TALL_PIXELS, sides[:, 1].max())
        loose = np.concatenate([_stands_alone(frame) for frame in frames])
        self._frame_odds = novelty.cumsum()
        self._object_odds = {
            "any": odds.cumsum(),
            "tall": (odds * tall).cumsum(),
            "loose": (odds * loose).cumsum(),
        }
        # Draws are random, so evicting one frame for another would gain nothing.
        self._cache: dict[int, Source] = {}
        self._cache_room = _CACHE_BYTES // max(workers, 1)

    def draw_frame(self, rng: np.random.Generator) -> Source:
        return self._load(_draw(self._frame_odds, rng))

    def draw_object(self, kind: str, rng: np.random.Generator) -> tuple[Source, int | None]:
        """A frame and a box in it: "any", "tall" or "loose". None if the data has no such box."""
        if not self._object_odds[kind][-1]:
            return self.draw_frame(rng), None
        index, box = self._objects[_draw(self._object_odds[kind], rng)].tolist()
        return self._load(index), box

    def _load(self, index: int) -> Source:
        if index in self._cache:
            return self._cache[index]
        frame = self._frames[index]
        grey = to_grey(read_image(frame.path))
        scale = self._input_size / max(grey.shape)
        shrink = min(scale, 1)  # enlarging is left to the crop, which saves memory and a blur
        source = Source(
            frame,
            resize(grey, shrink),
            frame.truth.xyxy * shrink,
            self._class_ids[index],
            scale / shrink,
        )
        if source.grey.nbytes <= self._cache_room:
            self._cache[index] = source
            self._cache_room -= source.grey.nbytes
        return source


def frame_novelty(frames: Sequence[Frame]) -> NDArray[np.float64]:
    """1 for a still, and less for frames of a video so close in time that they repeat."""
    numbers = defaultdict(list)
    for frame in frames:
        if frame.video_position:
            numbers[frame.sequence].append(frame.video_position[1])
    gaps = {name: np.median(np.diff(sorted(n))) for name, n in numbers.items() if len(n) > 1}
    spacing = np.array([gaps.get(frame.sequence, np.inf) for frame in frames])
    return (spacing.clip(1) / _FRAMES_BETWEEN_NEW_VIEWS).clip(max=1)


def _stands_alone(frame: Frame) -> NDArray[np.bool_]:
    """Small boxes that touch no other, so that cutting one out brings nothing unlabelled along."""
    xyxy = frame.truth.xyxy
    small = (xyxy[:, 2:] - xyxy[:, :2] <= _SMALL_PIXELS).all(1)
    return small & ~frame.truth.crowd & (np.count_nonzero(box_iou(xyxy, xyxy), 1) == 1)


def _draw(cumulative_odds: NDArray[np.float64], rng: np.random.Generator) -> int:
    return int(np.searchsorted(cumulative_odds, rng.random() * cumulative_odds[-1]))
