"""What was labelled and what was found, frame by frame."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.datasets.frames import Truth
from yolo_cr_ros.detections import Detections, box_area, box_iou

HIT_IOU = 0.5
LOWEST_SCORE = 0.001  # AP needs the whole curve, far below any useful threshold


@dataclass(frozen=True, eq=False)
class Record:
    source: str
    stamp_ns: int | None
    shape: tuple[int, ...]
    truth: Truth
    found: Detections


class Outcomes(NamedTuple):
    """One class's detections over all frames, best first, and its number of labelled boxes."""

    scores: NDArray[np.float32]
    hits: NDArray[np.bool_]
    boxes: int

    def curves(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """Precision, recall and F1 with the threshold at each score."""
        true, reported = self.hits.cumsum(), np.arange(1, len(self.hits) + 1)
        return true / reported, true / max(self.boxes, 1), 2 * true / (reported + self.boxes)


def match(truth: Truth, found: Detections, same_class: bool = True) -> NDArray[np.intp]:
    """For each detection, best first, the labelled box that it claims, or -1, as COCO matches."""
    overlap = box_iou(found.xyxy, truth.xyxy)
    if truth.crowd.any():  # a crowd counts by how much of the detection lies in it
        areas = box_area(found.xyxy)[:, None]
        inside = overlap * (areas + box_area(truth.xyxy)) / (1 + overlap) / (areas + 1e-9)
        overlap = np.where(truth.crowd, np.where(inside >= HIT_IOU, HIT_IOU, 0), overlap)
    if same_class:
        overlap *= np.array(found.labels, object)[:, None] == np.array(truth.labels, object)
    claimed = np.full(len(found), -1)
    for index in np.flatnonzero((overlap >= HIT_IOU).any(1)):
        best = overlap[index].argmax()
        if overlap[index, best] >= HIT_IOU:
            claimed[index] = best
            overlap[:, best] *= truth.crowd[best]
    return claimed


def outcomes_by_class(records: list[Record], classes: list[str]) -> dict[str, Outcomes]:
    labels, scores, hits, truths = [], [], [], []
    for record in records:
        claimed = match(record.truth, record.found)
        counted = ~np.append(record.truth.crowd, False)[claimed]
        labels.append(np.array(record.found.labels, object)[counted])
        scores.append(record.found.scores[counted])
        hits.append(claimed[counted] >= 0)
        truths.append(np.array(record.truth.labels, object)[~record.truth.crowd])
    order = np.argsort(-np.concatenate(scores), kind="stable")
    label, score, hit = (np.concatenate(parts)[order] for parts in (labels, scores, hits))
    truth = np.concatenate(truths)
    return {
        name: Outcomes(score[label == name], hit[label == name], int((truth == name).sum()))
        for name in classes
    }
