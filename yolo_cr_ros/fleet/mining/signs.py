"""Signs that a model is wrong in a frame. Each is an expected number of mistakes."""

import numpy as np

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.detections import Detections, box_iou
from yolo_cr_ros.evaluation.matching import claims
from yolo_cr_ros.pipeline.observation import Observation


def doubt(published: Detections, all_boxes: Detections) -> float:
    """Scores are chances: a published box is false by 1 - score, and a weaker one missed by score.

    `all_boxes` includes the published ones.
    """
    weak = all_boxes.scores.sum(dtype=float) - published.scores.sum(dtype=float)
    return float(len(published) - published.scores.sum(dtype=float) + weak)


def flicker(seen: Observation) -> float:
    """Tracks that the frame's detections have dropped, and detections that no track bears out."""
    found = seen.detections
    if found.track_ids is None:
        return 0.0
    dropped = ~np.isin(seen.tracks.ids, found.track_ids)
    # Every object starts without a track, so a sure detection counts for little.
    unconfirmed = ~np.isin(found.track_ids, seen.tracks.ids)
    return float(dropped.sum() + (1 - found.scores[unconfirmed]).sum(dtype=float))


def disagreement(published: Detections, referee: Detections) -> float:
    """The mistakes in `published`, going by a better model's boxes, weak ones included."""
    labels = [np.array([*map(canonical, each.labels)], object) for each in (referee, published)]
    overlap = box_iou(referee.xyxy, published.xyxy) * (labels[0][:, None] == labels[1])
    agreed = claims(overlap, np.zeros(len(published), bool)) >= 0
    false = len(published) - referee.scores[agreed].sum(dtype=float)
    return float(false + referee.scores[~agreed].sum(dtype=float))
