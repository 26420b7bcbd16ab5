"""Reads KITTI's tracking drives, and scores tracks against their lidar."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from trackers.eval import compute_clear_metrics, compute_identity_metrics

from yolo_cr_ros import Detections, Tracks
from yolo_cr_ros.detections import box_area, box_iou
from yolo_cr_ros.tracking.tracks import Floats

RATE = 10
IMAGE_SIZE = (1242, 375)
CAMERA_HEIGHT = 1.65
CLASSES = {"person": "Pedestrian", "car": "Car"}
_LOOKALIKES = {"person": ("Cyclist", "Person", "Person_sitting"), "car": ("Van",)}
_HIT_IOU = 0.5
_LEAST_HEIGHT = 25  # pixels
_SCORED_METRES = (3, 50)
_SPEED_FRAMES = 3  # before and after


class Truth(NamedTuple):
    """One class in one frame."""

    ids: NDArray[np.int64]
    xyxy: Floats
    ranges: Floats
    closing_speeds: Floats  # NaN near the ends of a track
    excuses: Floats  # boxes in which a detection counts for nothing


class Drive(NamedTuple):
    name: str
    camera_matrix: Floats
    detections: list[Detections]
    truth: dict[str, list[Truth]]


def read_drives(folder: Path) -> Iterator[Drive]:
    for labels in sorted((folder / "label_02").glob("*.txt")):
        rows = [line.split() for line in labels.read_text().splitlines()]
        frames = int(rows[-1][0]) + 1
        calibration = (folder / "calib" / labels.name).read_text().split("P2:")[1].split()
        yield Drive(
            labels.stem,
            np.array(calibration[:12], float).reshape(3, 4)[:, :3],
            _read_detections(folder, labels.name, frames),
            {label: _read_truth(rows, label, frames) for label in CLASSES},
        )


def _read_detections(folder: Path, name: str, frames: int) -> list[Detections]:
    rows = []
    labels = []
    for label, kitti_name in CLASSES.items():
        lines = (folder / "detections" / kitti_name / name).read_text().split()
        rows += [line.split(",") for line in lines]
        labels += [label] * len(lines)
    table = np.array(rows, np.float32).reshape(-1, 6)
    everything = Detections(table[:, 1:5], table[:, 5], labels)
    return [everything.where(table[:, 0] == frame) for frame in range(frames)]


def _read_truth(rows: list[list[str]], label: str, frames: int) -> list[Truth]:
    ranges = {}
    scored = defaultdict(list)
    excuses = defaultdict(list)
    for row in rows:
        frame, track, name = int(row[0]), int(row[1]), row[2]
        truncated, occluded, _, *xyxy, _, width, length, _, _, z, yaw = map(float, row[3:17])
        if name == CLASSES[label]:
            depth = abs(math.sin(yaw)) * length + abs(math.cos(yaw)) * width
            ranges[frame, track] = z - depth / 2
        if name == CLASSES[label] and truncated == 0 and occluded <= 2:
            scored[frame].append((track, xyxy))
        elif name in (CLASSES[label], "DontCare", *_LOOKALIKES[label]):
            excuses[frame].append(xyxy)

    def closing_speed(frame: int, track: int) -> float:
        before = ranges.get((frame - _SPEED_FRAMES, track), math.nan)
        after = ranges.get((frame + _SPEED_FRAMES, track), math.nan)
        return (before - after) * RATE / (2 * _SPEED_FRAMES)

    return [
        Truth(
            np.array([track for track, _ in scored[frame]], np.int64),
            np.reshape([xyxy for _, xyxy in scored[frame]], (-1, 4)),
            np.array([ranges[frame, track] for track, _ in scored[frame]]),
            np.array([closing_speed(frame, track) for track, _ in scored[frame]]),
            np.reshape(excuses[frame], (-1, 4)),
        )
        for frame in range(frames)
    ]


@dataclass
class Tally:
    """One class, over any number of drives."""

    range_errors: list[float] = field(default_factory=list)  # shares of the true range
    speed_errors: list[float] = field(default_factory=list)
    within_two_sigmas: list[bool] = field(default_factory=list)
    identity_hits: int = 0
    boxes: int = 0  # true ones and reported ones
    switches: int = 0

    @property
    def idf1(self) -> float:
        return 200 * self.identity_hits / max(self.boxes, 1)

    def add(self, label: str, truths: Sequence[Truth], frames: Sequence[Tracks]) -> None:
        true_ids, track_ids, overlaps = [], [], []
        for truth, everything in zip(truths, frames, strict=True):
            tracks = everything.where(np.array([each == label for each in everything.labels], bool))
            iou = box_iou(truth.xyxy, tracks.xyxy)
            counted = ~_excused(tracks.xyxy, truth.excuses)
            pairs = linear_sum_assignment(iou * (iou >= _HIT_IOU), maximize=True)
            for row, column in zip(*pairs, strict=True):
                if iou[row, column] >= _HIT_IOU:
                    counted[column] = True
                    self._add_metres(truth, row, tracks, column)
            true_ids.append(truth.ids)
            track_ids.append(tracks.ids[counted])
            overlaps.append(iou[:, counted])
            self.boxes += len(truth.ids) + int(counted.sum())
        self.identity_hits += int(compute_identity_metrics(true_ids, track_ids, overlaps)["IDTP"])
        self.switches += int(compute_clear_metrics(true_ids, track_ids, overlaps)["IDSW"])

    def _add_metres(self, truth: Truth, row: int, tracks: Tracks, column: int) -> None:
        true_range = truth.ranges[row]
        if not _SCORED_METRES[0] <= true_range <= _SCORED_METRES[1]:
            return
        # An object without a position counts as the worst error.
        error = _or_worst(abs(tracks.positions[column, 0] - true_range))
        self.range_errors.append(error / true_range)
        self.within_two_sigmas.append(bool(error**2 <= 4 * tracks.covariances[column, 0, 0]))
        if not math.isnan(true_speed := truth.closing_speeds[row]):
            self.speed_errors.append(_or_worst(abs(-tracks.velocities[column, 0] - true_speed)))


def _or_worst(error: float) -> float:
    return math.inf if math.isnan(error) else error


def _excused(xyxy: NDArray[np.float32], excuses: Floats) -> NDArray[np.bool_]:
    lower = np.minimum(xyxy[:, None, 2:], excuses[:, 2:])
    upper = np.maximum(xyxy[:, None, :2], excuses[:, :2])
    shared = (lower - upper).clip(0).prod(axis=2)
    mostly_inside = (shared > box_area(xyxy)[:, None] / 2).any(axis=1)
    return mostly_inside | (xyxy[:, 3] - xyxy[:, 1] < _LEAST_HEIGHT)
