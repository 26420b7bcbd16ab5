"""The frames of a training run, and which to draw next."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.datasets.frames import Frame
from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.thermal.images import Grey
from yolo_cr_ros.training.augment.cache import FrameCache

Purpose = Literal["crop", "close-up", "paste", "figure"]

_FRAMES_BETWEEN_NEW_VIEWS = 15
_CLOSE_UP_LEAST_HEIGHT = 40  # pixels
_CLOSE_UP_PERSON_ODDS = 4.0
_PASTE_LONGEST_SIDE = 48
_FIGURE_LEAST_HEIGHT = 36
_RARE_CLASS_SHARE = 0.1


class FrameGroup(NamedTuple):
    """The frames of one data set."""

    frames: list[Frame]
    shapes: list[tuple[int, int]]  # rows and columns of each
    share: float | None = None  # of the draws; None goes by the amount of data


class Sample(NamedTuple):
    grey: Grey
    xyxy: NDArray[np.float64]  # the frame's boxes in `grey`
    classes: NDArray[np.int64]
    crowd: NDArray[np.bool_]
    labelled: NDArray[np.bool_]  # for each class: whether the frame's data set labels it
    zoom: float  # brings `grey` to the input size


class Pool:
    def __init__(
        self,
        groups: Sequence[FrameGroup],
        classes: Sequence[str],
        input_size: int,
        cache_bytes: int,
    ) -> None:
        self.classes = classes
        self._input_size = input_size
        frames = [frame for group in groups for frame in group.frames]
        shapes = [shape for group in groups for shape in group.shapes]
        self._cache = FrameCache([frame.path for frame in frames], shapes, input_size, cache_bytes)
        self._labelled = np.array([[f.labels_class(name) for name in classes] for f in frames])

        # All boxes in one table, which is quick to hand to the loader processes.
        counts = [len(frame.truth.labels) for frame in frames]
        self._first_boxes = np.cumsum([0, *counts])
        self._box_frames = np.repeat(np.arange(len(frames)), counts)
        self._xyxy = np.concatenate([frame.truth.xyxy for frame in frames])
        self._crowd = np.concatenate([frame.truth.crowd for frame in frames])
        self._box_classes = np.array(
            [classes.index(label) for frame in frames for label in frame.truth.labels], np.int64
        )

        frame_odds = [_in_share(frame_novelty(group.frames), group.share) for group in groups]
        self._frame_odds = np.concatenate(frame_odds).cumsum()
        # A data set without boxes has no object to be drawn by, yet is owed its share.
        boxless = [not any(frame.truth.labels for frame in group.frames) for group in groups]
        self._in_boxless_set = np.repeat(boxless, [len(group.frames) for group in groups])
        box_odds = [_box_odds(group) for group in groups]
        self._box_odds = {
            purpose: np.concatenate([odds[purpose] for odds in box_odds]).cumsum()
            for purpose in box_odds[0]
        }

    def draw_frame(self, rng: np.random.Generator) -> Sample:
        return self._sample(_draw(self._frame_odds, rng))

    def draw_object(self, purpose: Purpose, rng: np.random.Generator) -> tuple[Sample, int | None]:
        """A frame and a box in it, which is None if its data has no box fit for `purpose`."""
        if purpose in ("crop", "close-up") and self._in_boxless_set.any():
            frame = _draw(self._frame_odds, rng)
            if self._in_boxless_set[frame]:
                return self._sample(frame), None
        odds = self._box_odds[purpose]
        if not odds[-1:].any():
            return self.draw_frame(rng), None
        box = _draw(odds, rng)
        frame = self._box_frames[box]
        return self._sample(frame), box - self._first_boxes[frame]

    def _sample(self, index: int) -> Sample:
        grey = self._cache[index]
        boxes = slice(self._first_boxes[index], self._first_boxes[index + 1])
        return Sample(
            grey,
            self._xyxy[boxes] * self._cache.scales[index],
            self._box_classes[boxes],
            self._crowd[boxes],
            self._labelled[index],
            self._input_size / max(grey.shape),
        )


def frame_novelty(frames: Sequence[Frame]) -> NDArray[np.float64]:
    """1 for a still, and less for frames of a video so close in time that they repeat."""
    numbers = defaultdict(list)
    for frame in frames:
        if frame.video_position:
            numbers[frame.sequence].append(frame.video_position[1])
    gaps = {name: np.median(np.diff(sorted(n))) for name, n in numbers.items() if len(n) > 1}
    spacing = np.array([gaps.get(frame.sequence, np.inf) for frame in frames])
    return (spacing.clip(1) / _FRAMES_BETWEEN_NEW_VIEWS).clip(max=1)


def _box_odds(group: FrameGroup) -> dict[str, NDArray[np.float64]]:
    truths = [frame.truth for frame in group.frames]
    labels = np.array([label for truth in truths for label in truth.labels], str)
    xyxy = np.concatenate([truth.xyxy for truth in truths])
    crowd = np.concatenate([truth.crowd for truth in truths])
    novelty = frame_novelty(group.frames).repeat([len(truth.labels) for truth in truths])

    # Classes are balanced, but for rare ones, whose few boxes would be replayed endlessly.
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    balanced = novelty * ~crowd / counts.clip(_RARE_CLASS_SHARE * len(labels))[classes]
    odds = _in_share(balanced, group.share or novelty.sum())

    heights = xyxy[:, 3] - xyxy[:, 1]
    tall = heights >= min(_CLOSE_UP_LEAST_HEIGHT, heights.max(initial=0))
    # The taller an object is, the more of it there is to see when it is enlarged.
    close_up_odds = balanced * tall * np.sqrt(heights)
    close_up_odds *= np.where(labels == "person", _CLOSE_UP_PERSON_ODDS, 1)

    alone = np.concatenate([_stands_alone(truth.xyxy) for truth in truths])
    small = (xyxy[:, 2:] - xyxy[:, :2] <= _PASTE_LONGEST_SIDE).all(1)
    return {
        "crop": odds,
        "close-up": _in_share(close_up_odds, odds.sum()),
        "paste": odds * alone * small,
        "figure": odds * alone * (labels == "person") * (heights >= _FIGURE_LEAST_HEIGHT),
    }


def _in_share(odds: NDArray[np.float64], share: float | None) -> NDArray[np.float64]:
    return odds * share / odds.sum() if share and odds.any() else odds


def _stands_alone(xyxy: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Boxes that touch no other, so that cutting one out brings nothing unlabelled along."""
    return np.count_nonzero(box_iou(xyxy, xyxy), 1) == 1


def _draw(cumulative_odds: NDArray[np.float64], rng: np.random.Generator) -> int:
    return int(cumulative_odds.searchsorted(rng.random() * cumulative_odds[-1]))
