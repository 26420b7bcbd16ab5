"""Crops of the largest objects that were missed, and of the surest false alarms."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.detections import box_area
from yolo_cr_ros.evaluation.records import Record, match
from yolo_cr_ros.io.source import Shot
from yolo_cr_ros.thermal.images import Grey
from yolo_cr_ros.thermal.rendering import to_grey

_SHOWN, _CROP_SIDE = 12, 192


class Mistake(NamedTuple):
    badness: float
    record: Record
    xyxy: NDArray[np.floating]
    caption: str


def gallery(published: list[Record], shots: Iterable[Shot]) -> dict[str, list[tuple[str, bytes]]]:
    """Captions and JPEGs under each heading. `shots` are the scored frames, read once more."""
    wanted = defaultdict(list)
    for heading, mistakes in _worst(published).items():
        for mistake in mistakes:
            wanted[mistake.record.source, mistake.record.stamp_ns].append((heading, mistake))
    crops = defaultdict(list)
    for shot in shots:
        for heading, mistake in wanted.pop((shot.source, shot.stamp_ns), []):
            caption = (
                f"{mistake.caption}, {Path(shot.source).name} at {(shot.stamp_ns or 0) / 1e9:.2f} s"
            )
            crops[heading].append(
                (-mistake.badness, caption, _crop(to_grey(shot.image), mistake.xyxy))
            )
        if not wanted:
            break
    return {
        heading: [crop[1:] for crop in sorted(found)]
        for heading, found in sorted(crops.items(), reverse=True)
    }


def _worst(published: list[Record]) -> dict[str, list[Mistake]]:
    """At most one of each kind from a frame."""
    labelled = {label for record in published for label in record.truth.labels}
    misses, alarms = [], []
    for record in published:
        truth, found = record.truth, record.found
        claimed, areas = match(truth, found), box_area(truth.xyxy) * ~truth.crowd
        areas[claimed[claimed >= 0]] = 0
        if areas.any():
            box = areas.argmax()
            misses.append(Mistake(areas[box], record, truth.xyxy[box], truth.labels[box]))
        for box in [i for i in np.flatnonzero(claimed < 0) if found.labels[i] in labelled][:1]:
            caption = f"{found.labels[box]} {found.scores[box]:.2f}"
            alarms.append(Mistake(found.scores[box], record, found.xyxy[box], caption))
    kinds = {"Worst misses": misses, "Worst false alarms": alarms}
    return {
        name: heapq.nlargest(_SHOWN, each, key=lambda m: m.badness) for name, each in kinds.items()
    }


def _crop(grey: Grey, xyxy: NDArray[np.floating]) -> bytes:
    scale = _CROP_SIDE / max(1.6 * (xyxy[2:] - xyxy[:2]).max(), 64)
    shift = _CROP_SIDE / 2 - (xyxy[:2] + xyxy[2:]) / 2 * scale
    transform = np.column_stack([np.eye(2) * scale, shift + (scale - 1) / 2])
    crop = cv2.cvtColor(cv2.warpAffine(grey, transform, (_CROP_SIDE,) * 2), cv2.COLOR_GRAY2BGR)
    corners = np.rint(xyxy.reshape(2, 2) * scale + shift).astype(int).tolist()
    cv2.rectangle(crop, corners[0], corners[1], (60, 60, 255))
    return cv2.imencode(".jpg", crop)[1].tobytes()
