"""Whether two ways of running one model find the same boxes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from yolo_cr_ros.detections import Detections, box_iou
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.thermal.images import Pixels
from yolo_cr_ros.thermal.rendering import to_grey

_SAME_IOU = 0.5
# Rounding may put a box on either side of its threshold, so its twin is looked for below it too.
_SCORE_SLACK = 0.15
_LEAST_SHARE = 0.9


class Agreement(NamedTuple):
    boxes: int  # that either side reports
    matched: int  # those that the other side has too, with their class, place and score

    @property
    def verdict(self) -> str:
        if not self.boxes:
            return "unchecked, as neither finds anything in these frames"
        return f"{'right' if self.right else 'WRONG'}, {self.matched} of {self.boxes} boxes agree"

    @property
    def right(self) -> bool:
        return self.matched >= _LEAST_SHARE * self.boxes


def search_deeply(detector: Detector, frames: Iterable[Pixels]) -> list[Detections]:
    """Each frame's boxes, down to well below the thresholds."""
    lowest_score = max(min(detector.thresholds.values()) - _SCORE_SLACK, 0.01)
    canvases = [detector.prepare(to_grey(frame), lowest_score) for frame in frames]
    return [detector.finish(canvas, *detector.infer([canvas])) for canvas in canvases]


def agreement(
    detector: Detector, found: Iterable[Detections], expected: Iterable[Detections]
) -> Agreement:
    """Compare two results of `search_deeply`, at `detector`'s thresholds."""
    matches: list[bool] = []
    for ours, theirs in zip(found, expected, strict=True):
        matches += _has_twin(detector.reported(ours), theirs)
        matches += _has_twin(detector.reported(theirs), ours)
    return Agreement(len(matches), sum(matches))


def _has_twin(boxes: Detections, others: Detections) -> list[bool]:
    same_class = np.array(boxes.labels, object)[:, None] == np.array(others.labels, object)
    same_place = box_iou(boxes.xyxy, others.xyxy) >= _SAME_IOU
    same_score = np.abs(boxes.scores[:, None] - others.scores) <= _SCORE_SLACK
    return (same_class & same_place & same_score).any(1).tolist()
