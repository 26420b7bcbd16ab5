"""From the network's points to a short list: thresholds, calibration and NMS."""

from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.errors import unknown_name
from yolo_cr_ros.model.checkpoint import Checkpoint, ClassCalibration
from yolo_cr_ros.model.logits import logit, sigmoid
from yolo_cr_ros.pipeline.points import Points
from yolo_cr_ros.settings import SelectionSettings

MAX_CANDIDATES = 4096  # before NMS; an object gives about ten
_CLASS_SPACING = 16384.0  # boxes of unlike classes are moved apart, so that one NMS serves all


class Candidates(NamedTuple):
    """The few points and classes that score high enough, before NMS, in the canvas's pixels."""

    xyxy: NDArray[np.float32]
    scores: NDArray[np.float32]
    classes: NDArray[np.intp]


class _Limits(NamedTuple):
    """For each class."""

    logits: NDArray[np.float32]  # below this, a point need not be looked at
    scores: NDArray[np.float32]  # the lowest that is kept


class Selector:
    def __init__(self, checkpoint: Checkpoint, settings: SelectionSettings) -> None:
        self.settings = settings
        self._classes = checkpoint.classes
        wanted = [self._own_name(name) for name in settings.classes]
        overrides = {
            self._own_name(name): value for name, value in settings.thresholds_by_class().items()
        }

        calibrations = [
            checkpoint.calibration.get(name, ClassCalibration()) for name in self._classes
        ]
        self.thresholds: dict[str, float] = {}  # of the classes that are reported
        for name, calibration in zip(self._classes, calibrations, strict=True):
            by_default = calibration.learned or name in overrides
            if name in wanted or (not wanted and by_default):
                common = settings.confidence
                default = calibration.threshold if isinstance(common, str) else common
                self.thresholds[name] = overrides.get(name, default)

        self._searched = np.isin(self._classes, wanted or self._classes)
        self._slopes = np.array([entry.slope for entry in calibrations], np.float32)
        self._offsets = np.array([entry.offset for entry in calibrations], np.float32)
        self._limits: dict[float | None, _Limits] = {}

        # Only the kinds that are reported pool their scores, so `classes` hides no evidence.
        families = defaultdict(list)
        for index, calibration in enumerate(calibrations):
            if calibration.family and self._classes[index] in self.thresholds:
                families[calibration.family].append(index)
        self._families = [np.array(kinds) for kinds in families.values() if len(kinds) > 1]
        self._nms_groups = np.arange(len(self._classes))
        for kinds in self._families:
            self._nms_groups[kinds] = kinds[0]

    def least_logits(self, lowest_score: float | None = None) -> NDArray[np.float32]:
        """For each class. A point that reaches none of them gives no candidate."""
        return self._limits_for(lowest_score).logits

    def candidates(self, points: Points, lowest_score: float | None = None) -> Candidates:
        """What reaches its threshold or `lowest_score`."""
        scores = sigmoid(points.logits * self._slopes + self._offsets)
        for kinds in self._families:
            _pool(scores, kinds)
        rows, classes = np.nonzero(scores >= self._limits_for(lowest_score).scores)
        scores = scores[rows, classes]
        if len(scores) > MAX_CANDIDATES:
            best = np.argpartition(-scores, MAX_CANDIDATES)[:MAX_CANDIDATES]
            return Candidates(points.xyxy[rows[best]], scores[best], classes[best])
        return Candidates(points.xyxy[rows], scores, classes)

    def select(self, candidates: Candidates, width: float, height: float) -> Detections:
        """Boxes are clipped to `width` and `height`, the part of the input that is not padding.

        NMS lets no box suppress a better one, so weak candidates never change the strong result.
        """
        xyxy, scores, classes = candidates
        if not len(scores):
            return Detections.empty()
        xyxy = xyxy.clip(0, np.array([width, height] * 2, np.float32))

        sides = xyxy[:, 2:] - xyxy[:, :2]
        apart = np.hstack([xyxy[:, :2] + self._nms_groups[classes, None] * _CLASS_SPACING, sides])
        visible_scores = scores * (sides.min(1) >= 1)
        kept = cv2.dnn.NMSBoxes(apart.tolist(), visible_scores.tolist(), 0, self.settings.iou)
        order = np.array(kept, np.intp).ravel()
        return Detections(xyxy[order], scores[order], [self._classes[i] for i in classes[order]])

    def _own_name(self, name: str) -> str:
        """The checkpoint's word for a class, which may be a synonym of the user's."""
        for own in self._classes:
            if canonical(own) == canonical(name):
                return own
        raise unknown_name("class", canonical(name), self._classes)

    def _limits_for(self, lowest_score: float | None) -> _Limits:
        if lowest_score not in self._limits:
            scores = np.array([self.thresholds.get(name, np.inf) for name in self._classes])
            if lowest_score is not None:
                scores[self._searched] = scores[self._searched].clip(max=lowest_score)
            own_scores = scores.clip(max=1)
            for kinds in self._families:  # the likeliest kind has at least its share of the pool
                own_scores[kinds] /= len(kinds)
            logits = (logit(own_scores) - self._offsets) / self._slopes
            self._limits[lowest_score] = _Limits(
                logits.astype(np.float32), scores.astype(np.float32)
            )
        return self._limits[lowest_score]


def _pool(scores: NDArray[np.float32], kinds: NDArray[np.intp]) -> None:
    """In place: at each point, the likeliest kind gets the chance that any of them is there."""
    of_kinds = scores[:, kinds]
    scores[:, kinds] = -1
    scores[np.arange(len(scores)), kinds[of_kinds.argmax(1)]] = 1 - (1 - of_kinds).prod(1)
