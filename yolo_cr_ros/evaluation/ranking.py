"""One class's rows from any number of recordings, ranked by score."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.evaluation.matching import SIZES, criterion
from yolo_cr_ros.evaluation.tally import Rows, Tally


class Curve(NamedTuple):
    """What is reported with the threshold at each of `scores`, best first."""

    scores: NDArray[np.float32]
    hits: NDArray[np.int64]
    false_alarms: NDArray[np.int64]
    boxes: int  # how many are labelled

    @property
    def precision(self) -> NDArray[np.float64]:
        return self.hits / (self.hits + self.false_alarms)

    @property
    def recall(self) -> NDArray[np.float64]:
        return self.hits / max(self.boxes, 1)

    @property
    def f1(self) -> NDArray[np.float64]:
        return 2 * self.hits / (self.hits + self.false_alarms + self.boxes)


class Ranking:
    """Pools a class over tallies. Take one class at a time, as this copies its rows."""

    def __init__(self, tallies: Sequence[Tally], name: str) -> None:
        self._tallies = tallies
        self._name = name
        self.frames = sum(len(tally.frames) for tally in tallies)
        truths = self._pooled("truths")
        self.truths = truths[~truths["crowd"]]
        self.published = self._pooled("published")
        candidates = self._pooled("candidates")
        self.candidates = candidates[np.argsort(-candidates["score"], kind="stable")]

    @cached_property
    def faint_scores(self) -> list[NDArray[np.float32]]:
        """The faint false alarms' scores for each of `SIZES`, rising."""
        parts = [tally.faint_of(self._name)[1:] for tally in self._tallies]
        scores = np.concatenate([scores for scores, _ in parts])
        sizes = np.concatenate([sizes for _, sizes in parts])
        return [
            np.sort(scores[sizes >> size & 1 == 1].astype(np.float32)) for size in range(len(SIZES))
        ]

    def boxes(self, size: int = 0) -> int:
        return int(np.count_nonzero(self.truths["sizes"] >> size & 1))

    def curve(self, size: int = 0, threshold: int = 0) -> Curve:
        """A point for each hit, at one of COCO's sizes and IoU thresholds. The default is AP50."""
        bit = np.uint64(criterion(size, threshold))
        hit = self.candidates["hits"] & bit > 0
        scores = self.candidates["score"][hit]
        false_alarms = np.cumsum(self.candidates["false"] & bit > 0, dtype=np.int64)[hit]
        faint = self.faint_scores[size]
        # Of the faint false alarms that half precision cannot tell from a hit, half go before it.
        rounded = scores.clip(max=1).astype(np.float16).astype(np.float32)
        below = (faint.searchsorted(rounded, "left") + faint.searchsorted(rounded, "right")) // 2
        false_alarms += len(faint) - below
        return Curve(scores, np.arange(1, len(scores) + 1), false_alarms, self.boxes(size))

    def _pooled(self, table: str) -> Rows:
        parts: list[NDArray[Any]] = []
        for tally in self._tallies:
            rows = getattr(tally, table)
            parts.append(rows[rows["label"] == tally.label(self._name)])
        return np.concatenate(parts)
