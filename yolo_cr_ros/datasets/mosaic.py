"""Training canvases, tiled from crops around objects: most of a road frame is empty."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.datasets.frames import Frame
from yolo_cr_ros.datasets.photometric import vary_look
from yolo_cr_ros.datasets.scg import perturb_spectrum
from yolo_cr_ros.model.shape import INPUT_SIDE, PADDING_GREY, STRIDES
from yolo_cr_ros.thermal.images import Grey, read_image, resize
from yolo_cr_ros.thermal.rendering import to_grey

CELL = STRIDES[-1]
# Near objects matter most and are rare, so some tiles are filled with one enlarged object.
_CLOSE_UP_ODDS_A_ROW, _CLOSE_UP_LEAST_ROWS, _CLOSE_UP_MOST_SCALE = 1 / 900, 40, 4.0
_CACHED_FRAMES = 1400  # at most 580 MB over all workers, however large the data set
_FRAMES_BETWEEN_NEW_VIEWS = 15
_LEAST_VISIBLE_SHARE = 0.25
_LEAST_SIDE = 2
_LOG_SCALES = (-0.7, 0.4)  # mostly smaller, since distant objects are the hard ones


class Canvas(NamedTuple):
    grey: Grey
    xyxy: NDArray[np.float32]
    classes: NDArray[np.int64]
    labelled: NDArray[np.bool_]  # (classes, rows / CELL, columns / CELL): where a miss counts


class Mosaics:
    """Draws canvases of `size`, each split into one of the (rows, columns) of `grids`."""

    def __init__(
        self,
        frames: Sequence[Frame],
        classes: Sequence[str],
        size: tuple[int, int],
        grids: Sequence[tuple[int, int]],
        object_share: float,
        scg_share: float,
        workers: int = 0,
    ) -> None:
        self._frames, self._classes = frames, classes
        self._size, self._grids = size, grids
        self._object_share, self._scg_share = object_share, scg_share
        self._class_ids = [
            np.array([classes.index(label) for label in frame.truth.labels], np.int64)
            for frame in frames
        ]
        novelty = frame_novelty(frames)
        self._frame_odds = np.cumsum(novelty)
        self._objects = np.array(
            [(i, j) for i, ids in enumerate(self._class_ids) for j in range(len(ids))]
        )
        object_classes = np.concatenate(self._class_ids)
        # Classes are balanced, but for rare ones, whose few boxes would be replayed endlessly.
        counts = np.bincount(object_classes).clip(len(object_classes) / 10)
        odds = novelty[self._objects[:, 0]] / counts[object_classes]
        heights = np.concatenate([each.truth.xyxy[:, 3] - each.truth.xyxy[:, 1] for each in frames])
        self._object_odds = np.cumsum(odds)
        self._close_up_odds = np.cumsum(
            odds * (heights >= min(_CLOSE_UP_LEAST_ROWS, heights.max()))
        )
        # Draws are random, so evicting one frame for another would gain nothing.
        self._cache: dict[int, tuple[Grey, float]] = {}
        self._cache_size = _CACHED_FRAMES // max(workers, 1)

    def draw(self, rng: np.random.Generator) -> Canvas:
        rows, columns = self._size
        grey = np.empty(self._size, np.uint8)
        labelled = np.empty((len(self._classes), rows // CELL, columns // CELL), bool)
        boxes, classes = [], []
        down, across = self._grids[int(rng.integers(len(self._grids)))]
        for (top, bottom), (left, right) in product(_cuts(rows, down), _cuts(columns, across)):
            close_up = rng.random() < self._object_share * (bottom - top) * _CLOSE_UP_ODDS_A_ROW
            index, focus = self._choose(close_up, rng)
            tile, xyxy, kept = self._crop(index, focus, close_up, (right - left, bottom - top), rng)
            grey[top:bottom, left:right] = vary_look(tile, rng)
            known = np.array([self._frames[index].labels_class(name) for name in self._classes])
            cells = labelled[:, top // CELL : bottom // CELL, left // CELL : right // CELL]
            cells[:] = known[:, None, None]
            boxes.append(xyxy[kept] + (left, top, left, top))
            classes.append(self._class_ids[index][kept])
        if rng.random() < self._scg_share:
            grey = perturb_spectrum(grey, rng)
        all_boxes = np.concatenate(boxes).astype(np.float32)
        return Canvas(grey, all_boxes, np.concatenate(classes), labelled)

    def _choose(self, close_up: bool, rng: np.random.Generator) -> tuple[int, int | None]:
        """A frame, and the box in it to crop around, if any."""
        around_object = close_up or rng.random() < self._object_share
        object_odds = self._close_up_odds if close_up else self._object_odds
        odds = object_odds if around_object else self._frame_odds
        drawn = int(np.searchsorted(odds, rng.random() * odds[-1]))
        return tuple(self._objects[drawn]) if around_object else (drawn, None)

    def _crop(
        self,
        index: int,
        focus: int | None,
        close_up: bool,
        width_height: tuple[int, int],
        rng: np.random.Generator,
    ) -> tuple[Grey, NDArray[np.float64], NDArray[np.bool_]]:
        source, prescale = self._load(index)
        truth = self._frames[index].truth
        zoom = np.exp(rng.uniform(*_LOG_SCALES))
        if close_up and focus is not None:
            sides = (truth.xyxy[focus, 2:] - truth.xyxy[focus, :2]) * prescale
            filling = (width_height / sides).min() * rng.uniform(0.5, 1.0)
            zoom = np.clip(filling, zoom, _CLOSE_UP_MOST_SCALE)
        scale = zoom * np.exp(rng.uniform(-0.08, 0.08, 2))
        tile_size, source_size = np.array(width_height), source.shape[::-1] * scale
        xyxy = truth.xyxy * np.tile(scale * prescale, 2)
        slack = source_size - tile_size
        corner = rng.random(2) * slack
        if focus is not None:
            centre = (xyxy[focus, :2] + xyxy[focus, 2:]) / 2
            leeway = 0.12 if close_up else 0.3
            corner = centre - tile_size * (0.5 + rng.uniform(-leeway, leeway, 2))
            corner = corner.clip(np.minimum(slack, 0), np.maximum(slack, 0))

        # OpenCV puts pixel centres at whole numbers, and boxes put pixel edges there.
        transform = np.column_stack([np.diag(scale), (scale - 1) / 2 - corner])
        tile = cv2.warpAffine(source, transform, width_height, borderValue=(PADDING_GREY,))
        xyxy -= np.tile(corner, 2)
        visible = xyxy.clip(0, np.tile(tile_size, 2))
        sides, full_sides = visible[:, 2:] - visible[:, :2], xyxy[:, 2:] - xyxy[:, :2]
        kept = (sides.min(1, initial=np.inf) >= _LEAST_SIDE) & ~truth.crowd
        kept &= sides.prod(1) >= _LEAST_VISIBLE_SHARE * full_sides.prod(1)
        if rng.random() < 0.5:
            tile = cv2.flip(tile, 1)
            visible[:, [0, 2]] = tile_size[0] - visible[:, [2, 0]]
        return tile, visible, kept

    def _load(self, index: int) -> tuple[Grey, float]:
        loaded = self._cache.get(index) or load_at_input_size(self._frames[index])
        if len(self._cache) < self._cache_size:
            self._cache[index] = loaded
        return loaded


def load_at_input_size(frame: Frame) -> tuple[Grey, float]:
    """The frame as the detector would see it, and the scale that was applied."""
    grey = to_grey(read_image(frame.path))
    scale = INPUT_SIDE / max(grey.shape)
    return resize(grey, scale), scale


def frame_novelty(frames: Sequence[Frame]) -> NDArray[np.float64]:
    """1 for a still, and less for frames of a video so close in time that they repeat."""
    numbers = defaultdict(list)
    for frame in frames:
        if frame.video_position:
            numbers[frame.sequence].append(frame.video_position[1])
    gaps = {name: np.median(np.diff(sorted(n))) for name, n in numbers.items() if len(n) > 1}
    spacing = np.array([gaps.get(frame.sequence, np.inf) for frame in frames])
    return (spacing.clip(1) / _FRAMES_BETWEEN_NEW_VIEWS).clip(max=1)


def _cuts(length: int, parts: int) -> list[tuple[int, int]]:
    cells = length // CELL
    parts = min(parts, cells)
    return list(pairwise(round(cells * i / parts) * CELL for i in range(parts + 1)))
