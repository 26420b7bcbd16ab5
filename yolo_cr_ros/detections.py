"""The one result type."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.errors import InputError


@dataclass(frozen=True, eq=False)
class Detections:
    """The boxes of one frame, best first.

    Attributes:
        xyxy: (N, 4) left, top, right and bottom in the frame's pixels. Whole numbers are pixel
            edges, so a box over a whole 640x512 frame is (0, 0, 640, 512).
        scores: (N,) the chance that each box is right.
        labels: Each box's class name.
        track_ids: (N,) where the frames come from a stream, and otherwise None.
        fault: None, or why the frame was not searched. No boxes then is not an empty road.
        warning: None, or why to trust the boxes less.

    Example:
        >>> found = Detections([[310, 200, 330, 260]], [0.9], ["person"])
        >>> len(found.where(found.scores > 0.5))
        1
    """

    xyxy: NDArray[np.float32]
    scores: NDArray[np.float32]
    labels: list[str]
    track_ids: NDArray[np.int64] | None = None
    fault: str | None = None
    warning: str | None = None

    def __post_init__(self) -> None:
        """Takes any detector's lists or arrays."""
        try:
            xyxy = np.asarray(self.xyxy, np.float32)
            scores = np.asarray(self.scores, np.float32)
            labels = list(map(str, self.labels))
            track_ids = None if self.track_ids is None else np.asarray(self.track_ids, np.int64)
        except (TypeError, ValueError) as error:
            raise InputError(f"detections need boxes, scores and labels: {error}") from None
        if not xyxy.size:
            xyxy = xyxy.reshape(0, 4)
        if xyxy.shape != (len(labels), 4) or scores.shape != (len(labels),):
            raise InputError(
                f"{len(labels)} labels need xyxy of shape ({len(labels)}, 4) and as many scores, "
                f"not {xyxy.shape} and {scores.shape}"
            )
        if track_ids is not None and track_ids.shape != scores.shape:
            raise InputError(f"{len(labels)} labels need as many track ids, not {track_ids.shape}")
        object.__setattr__(self, "xyxy", xyxy)
        object.__setattr__(self, "scores", scores)
        object.__setattr__(self, "labels", labels)
        object.__setattr__(self, "track_ids", track_ids)

    @classmethod
    def empty(cls) -> "Detections":
        return cls(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), [])

    def __len__(self) -> int:
        return len(self.labels)

    def where(self, keep: NDArray[np.bool_]) -> "Detections":
        """The boxes for which `keep` is true, with the same fault and warning."""
        labels = [label for label, kept in zip(self.labels, keep, strict=True) if kept]
        track_ids = None if self.track_ids is None else self.track_ids[keep]
        return Detections(
            self.xyxy[keep], self.scores[keep], labels, track_ids, self.fault, self.warning
        )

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
