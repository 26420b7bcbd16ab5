"""From the network's dense prediction to a short list: thresholds, calibration and NMS."""

import cv2
import numpy as np

from yolo_cr_ros.backends.base import Prediction
from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.errors import unknown_name
from yolo_cr_ros.model.checkpoint import Checkpoint, ClassCalibration
from yolo_cr_ros.model.logits import logit, sigmoid
from yolo_cr_ros.settings import SelectionSettings

MAX_CANDIDATES = 4096  # before NMS; an object gives about ten
_CLASS_SPACING = 16384.0  # boxes of unlike classes are moved apart, so that one NMS serves all


class Selector:
    def __init__(self, checkpoint: Checkpoint, settings: SelectionSettings) -> None:
        self._classes, self._iou = checkpoint.classes, settings.iou
        wanted, overrides = (
            [canonical(name) for name in settings.classes],
            settings.thresholds_by_class(),
        )
        for name in (*wanted, *overrides):
            if name not in self._classes:
                raise unknown_name("class", name, self._classes)

        calibrations = [
            checkpoint.calibration.get(name, ClassCalibration()) for name in self._classes
        ]
        self.thresholds: dict[str, float] = {}  # of the classes that are reported
        for name, calibration in zip(self._classes, calibrations, strict=True):
            if name in wanted if wanted else calibration.learned or name in overrides:
                common = settings.confidence
                default = calibration.threshold if isinstance(common, str) else common
                self.thresholds[name] = overrides.get(name, default)

        self._slopes = np.array([entry.slope for entry in calibrations], np.float32)
        self._offsets = np.array([entry.offset for entry in calibrations], np.float32)
        scores = np.array([self.thresholds.get(name, 1.0) for name in self._classes])
        self._least_logits = (logit(scores) - self._offsets) / self._slopes
        self._floor = np.float32(self._least_logits.min())

    def __call__(self, prediction: Prediction, width: float, height: float) -> Detections:
        """Boxes are clipped to `width` and `height`, the part of the input that is not padding."""
        logits = prediction.class_logits.ravel()
        found = np.flatnonzero(logits >= self._floor)
        found = found[logits[found] >= self._least_logits[found % len(self._classes)]]
        if not len(found):
            return Detections.empty()
        if len(found) > MAX_CANDIDATES:
            found = found[np.argpartition(-logits[found], MAX_CANDIDATES)[:MAX_CANDIDATES]]
        points, classes = np.divmod(found, len(self._classes))
        scores = sigmoid(logits[found] * self._slopes[classes] + self._offsets[classes])
        xyxy = prediction.xyxy_at(points).clip(0, np.array([width, height] * 2, np.float32))

        sides = xyxy[:, 2:] - xyxy[:, :2]
        apart = np.hstack([xyxy[:, :2] + classes[:, None] * _CLASS_SPACING, sides])
        visible_scores = scores * (sides.min(1) >= 1)
        kept = cv2.dnn.NMSBoxes(apart.tolist(), visible_scores.tolist(), 0, self._iou)
        order = np.array(kept, np.intp).ravel()
        return Detections(xyxy[order], scores[order], [self._classes[i] for i in classes[order]])
