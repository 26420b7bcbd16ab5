"""Ground truth: the labelled boxes of a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

NO_TRACK = -1


class Box(NamedTuple):
    """One labelled object."""

    label: str
    xyxy: tuple[float, float, float, float]
    crowd: bool = False
    track: int = NO_TRACK


@dataclass(frozen=True, eq=False)
class Truth:
    """The labelled objects of one frame."""

    xyxy: NDArray[np.float64]  # (N, 4) in the frame's pixels
    labels: tuple[str, ...]
    crowd: NDArray[np.bool_]  # regions that are neither a hit nor a miss
    tracks: NDArray[np.int64]  # NO_TRACK where the data has no track ids

    @classmethod
    def of(cls, boxes: Sequence[Box]) -> "Truth":
        return cls(
            np.array([box.xyxy for box in boxes], np.float64).reshape(-1, 4),
            tuple(box.label for box in boxes),
            np.array([box.crowd for box in boxes], bool),
            np.array([box.track for box in boxes], np.int64),
        )

    def boxes(self) -> list[Box]:
        columns = (self.labels, self.xyxy.tolist(), self.crowd.tolist(), self.tracks.tolist())
        return [
            Box(label, tuple(xyxy), crowd, track)
            for label, xyxy, crowd, track in zip(*columns, strict=True)
        ]
