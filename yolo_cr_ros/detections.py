"""The one result type."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Detections:
    """The boxes of one frame, best first."""

    xyxy: NDArray[np.float32]  # (N, 4): left, top, right, bottom, at the frame's pixel edges
    scores: NDArray[np.float32]  # (N,)
    labels: list[str]
    track_ids: NDArray[np.int64] | None = None  # (N,), where frames come from a stream

    @classmethod
    def empty(cls) -> "Detections":
        return cls(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), [])

    def __len__(self) -> int:
        return len(self.labels)

    def where(self, keep: NDArray[np.bool_]) -> "Detections":
        labels = [label for label, kept in zip(self.labels, keep, strict=True) if kept]
        track_ids = None if self.track_ids is None else self.track_ids[keep]
        return Detections(self.xyxy[keep], self.scores[keep], labels, track_ids)

    def rows(self) -> Iterator[tuple[list[float], float, str, int | None]]:
        """Each box, score, label and track id, as plain Python values."""
        tracks = [None] * len(self) if self.track_ids is None else self.track_ids.tolist()
        return zip(self.xyxy.tolist(), self.scores.tolist(), self.labels, tracks, strict=True)


def box_iou(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.float64]:
    """(N, 4) and (M, 4) xyxy -> (N, M) intersection over union."""
    sides = (np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0)
    shared = sides[..., 0] * sides[..., 1]
    return shared / (box_area(a)[:, None] + box_area(b) - shared + 1e-9)


def box_area(xyxy: NDArray[Any]) -> NDArray[Any]:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])
