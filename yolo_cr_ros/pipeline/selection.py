"""From the network's dense prediction to a short list: thresholds, calibration and NMS."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.backends.base import Prediction
from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.errors import unknown_name
from yolo_cr_ros.model.checkpoint import Checkpoint, ClassCalibration
from yolo_cr_ros.model.logits import logit, sigmoid
from yolo_cr_ros.settings import SelectionSettings

MAX_CANDIDATES = 4096  # before NMS; an object gives about ten
_CLASS_SPACING = 16384.0  # boxes of unlike classes are moved apart, so that one NMS serves all


class Candidates(NamedTuple):
    """The few points and classes that score high enough, before NMS, in the canvas's pixels."""

    xyxy: NDArray[np.float32]
    logits: NDArray[np.float32]
    classes: NDArray[np.intp]


class Selector:
    def __init__(self, checkpoint: Checkpoint, settings: SelectionSettings) -> None:
        self.settings = settings
        self._classes = checkpoint.classes
        wanted = [canonical(name) for name in settings.classes]
        overrides = settings.thresholds_by_class()
        for name in (*wanted, *overrides):
            if name not in self._classes:
                raise unknown_name("class", name, self._classes)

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
        self._least_logits: dict[float | None, NDArray[np.float32]] = {}

    def candidates(self, prediction: Prediction, lowest_score: float | None = None) -> Candidates:
        """What reaches its threshold or `lowest_score`, copied out of the backend's buffers."""
        least = self._least_logits_for(lowest_score)
        logits = prediction.class_logits.ravel()
        found = np.flatnonzero(logits >= least.min())
        found = found[logits[found] >= least[found % len(self._classes)]]
        if len(found) > MAX_CANDIDATES:
            found = found[np.argpartition(-logits[found], MAX_CANDIDATES)[:MAX_CANDIDATES]]
        points, classes = np.divmod(found, len(self._classes))
        return Candidates(prediction.xyxy_at(points), logits[found], classes)

    def select(self, candidates: Candidates, width: float, height: float) -> Detections:
        """Boxes are clipped to `width` and `height`, the part of the input that is not padding.

        NMS lets no box suppress a better one, so weak candidates never change the strong result.
        """
        xyxy, logits, classes = candidates
        if not len(logits):
            return Detections.empty()
        scores = sigmoid(logits * self._slopes[classes] + self._offsets[classes])
        xyxy = xyxy.clip(0, np.array([width, height] * 2, np.float32))

        sides = xyxy[:, 2:] - xyxy[:, :2]
        apart = np.hstack([xyxy[:, :2] + classes[:, None] * _CLASS_SPACING, sides])
        visible_scores = scores * (sides.min(1) >= 1)
        kept = cv2.dnn.NMSBoxes(apart.tolist(), visible_scores.tolist(), 0, self.settings.iou)
        order = np.array(kept, np.intp).ravel()
        return Detections(xyxy[order], scores[order], [self._classes[i] for i in classes[order]])

    def _least_logits_for(self, lowest_score: float | None) -> NDArray[np.float32]:
        if lowest_score not in self._least_logits:
            scores = np.array([self.thresholds.get(name, 1.0) for name in self._classes])
            if lowest_score is not None:
                scores[self._searched] = scores[self._searched].clip(max=lowest_score)
            least = (logit(scores) - self._offsets) / self._slopes
            self._least_logits[lowest_score] = least.astype(np.float32)
        return self._least_logits[lowest_score]
