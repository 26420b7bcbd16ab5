"""The few points of the network's grids at which there may be an object."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.backends.base import Floats, Prediction


class Points(NamedTuple):
    logits: Floats  # (points, classes), before calibration
    xyxy: Floats

    @property
    def heights(self) -> Floats:
        return self.xyxy[:, 3] - self.xyxy[:, 1]

    @property
    def middle_rows(self) -> Floats:
        return (self.xyxy[:, 1] + self.xyxy[:, 3]) / 2

    @property
    def best(self) -> Floats:
        """The logit of each point's likeliest class."""
        return self.logits.max(1)

    def where(self, chosen: NDArray[np.bool_]) -> "Points":
        return Points(self.logits[chosen], self.xyxy[chosen])

    def joined(self, other: "Points") -> "Points":
        logits = np.concatenate([self.logits, other.logits])
        return Points(logits, np.concatenate([self.xyxy, other.xyxy]))


def points_reaching(least_logits: Floats, prediction: Prediction) -> Points:
    """Where any class reaches its own least logit, copied out of the backend's buffers."""
    logits = prediction.class_logits
    found = np.flatnonzero(logits.ravel() >= least_logits.min())
    points, classes = np.divmod(found, len(least_logits))
    points = np.unique(points[logits[points, classes] >= least_logits[classes]])
    return Points(logits[points], prediction.xyxy_at(points))
