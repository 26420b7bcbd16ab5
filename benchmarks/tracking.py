"""Scores and times the tracker and its peers: PYTHONPATH=. python benchmarks/tracking.py KITTI

KITTI is a folder with calib/, label_02/ and detections/{Car,Pedestrian}/. Without it, only the
time for 50 objects is measured. Run it in an environment of its own, with `pip install trackers`,
since the peers need numpy 2.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import supervision
import trackers
from tracking_kitti import CAMERA_HEIGHT, CLASSES, IMAGE_SIZE, RATE, Tally, read_drives

from yolo_cr_ros import Detections, Tracker, Tracks
from yolo_cr_ros.tracking.tracks import Floats

_OBJECTS = 50
_FRAMES = 300


class Peer:
    """One of the `trackers` package's for each class, since they do not tell classes apart."""

    def __init__(self, create: Callable[[], Any]) -> None:
        self._trackers = {label: create() for label in CLASSES}
        self.seconds = 0.0  # in the peer itself, without the conversions

    def update(self, detections: Detections, _stamp_ns: int) -> Tracks:
        ids = []
        boxes = []
        labels = []
        for number, (label, tracker) in enumerate(self._trackers.items()):
            own = detections.where(np.array([each == label for each in detections.labels], bool))
            given = supervision.Detections(own.xyxy, confidence=own.scores)
            started = time.process_time()
            tracked = tracker.update(given)
            self.seconds += time.process_time() - started
            confirmed = tracked.tracker_id >= 0
            ids.append(tracked.tracker_id[confirmed] * len(CLASSES) + number)
            boxes.append(tracked.xyxy[confirmed])
            labels += [label] * int(confirmed.sum())
        ones = np.ones(len(labels), np.float32)
        return Tracks.in_picture(np.concatenate(ids), np.concatenate(boxes), ones, labels, ones > 0)


class Ours:
    def __init__(self, camera_matrix: Floats, camera_height: float | None) -> None:
        self._tracker = Tracker(camera_matrix, IMAGE_SIZE, camera_height)
        self.seconds = 0.0

    def update(self, detections: Detections, stamp_ns: int) -> Tracks:
        started = time.process_time()
        tracks = self._tracker.update(detections, stamp_ns)
        self.seconds += time.process_time() - started
        return tracks


# The peers keep their defaults. There are no pictures for BoT-SORT's motion compensation.
CONTESTANTS: dict[str, Callable[[Floats], Ours | Peer]] = {
    "ours": lambda matrix: Ours(matrix, CAMERA_HEIGHT),
    "ours, 2D only": lambda matrix: Ours(matrix, None),
    "ByteTrack": lambda _: Peer(lambda: trackers.ByteTrackTracker(frame_rate=RATE)),
    "OC-SORT": lambda _: Peer(lambda: trackers.OCSORTTracker(frame_rate=RATE)),
    "BoT-SORT": lambda _: Peer(lambda: trackers.BoTSORTTracker(frame_rate=RATE, enable_cmc=False)),
}


def crowd() -> tuple[Floats, list[Detections]]:
    """A camera matrix, and noisy boxes of people and cars that sway. A twentieth are missed."""
    rng = np.random.default_rng(0)
    focal = 720.0
    centre = np.divide(IMAGE_SIZE, 2)
    matrix = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    labels = ["person", "car"] * (_OBJECTS // 2)
    half_widths, heights = np.array([[0.3, 1.75], [0.9, 1.5]] * (_OBJECTS // 2)).T
    starts = rng.uniform(15, 50, _OBJECTS)
    rights = np.linspace(-0.6, 0.6, _OBJECTS) * starts
    phases = rng.uniform(0, 2 * np.pi, _OBJECTS)

    frames = []
    for frame in range(_FRAMES):
        aheads = starts + 2 * np.sin(frame / RATE / 2 + phases)
        feet = np.full(_OBJECTS, CAMERA_HEIGHT)
        metres = np.column_stack([rights - half_widths, feet - heights, rights + half_widths, feet])
        xyxy = focal * metres / aheads[:, None] + np.tile(centre, 2)
        found = Detections(xyxy + rng.normal(0, 0.7, xyxy.shape), np.full(_OBJECTS, 0.9), labels)
        frames.append(found.where(rng.random(_OBJECTS) > 0.05))
    return matrix, frames


def milliseconds(contestant: Ours | Peer, frames: Sequence[Detections]) -> float:
    """The median CPU time of an update."""
    totals = [0.0]
    for number, found in enumerate(frames):
        contestant.update(found, number * 10**9 // RATE)
        totals.append(contestant.seconds)
    return 1000 * float(np.median(np.diff(totals)))


def report_kitti(folder: Path) -> None:
    drives = list(read_drives(folder))
    if not drives:
        raise SystemExit(f"{folder} has no label_02/*.txt")
    frames = sum(len(drive.detections) for drive in drives)
    for name, create in CONTESTANTS.items():
        tallies = {label: Tally() for label in CLASSES}
        seconds = 0.0
        for drive in drives:
            contestant = create(drive.camera_matrix)
            tracks = [
                contestant.update(found, number * 10**9 // RATE)
                for number, found in enumerate(drive.detections)
            ]
            seconds += contestant.seconds
            for label, tally in tallies.items():
                tally.add(label, drive.truth[label], tracks)
        idf1 = " / ".join(f"{tally.idf1:.1f}" for tally in tallies.values())
        switches = sum(tally.switches for tally in tallies.values())
        print(f"{name}: IDF1 {idf1}, {switches} id switches, {1000 * seconds / frames:.2f} ms")
        if name == "ours":
            report_metres(tallies)


def report_metres(tallies: dict[str, Tally]) -> None:
    for label, tally in tallies.items():
        median, p90 = np.percentile(tally.range_errors, [50, 90])
        print(
            f"  {label}: range error {median:.1%} / {p90:.1%}, "
            f"closing speed error {statistics.median(tally.speed_errors):.2f} m/s, "
            f"{statistics.mean(tally.within_two_sigmas):.1%} within two standard deviations"
        )
    speed_errors = np.concatenate([tally.speed_errors for tally in tallies.values()])
    within = np.concatenate([tally.within_two_sigmas for tally in tallies.values()])
    print(
        f"  both: closing speed error {np.median(speed_errors):.2f} m/s, {within.mean():.1%} within"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kitti", nargs="?", type=Path, metavar="KITTI")
    arguments = parser.parse_args()
    matrix, frames = crowd()
    for name, create in CONTESTANTS.items():
        print(f"{name}: {milliseconds(create(matrix), frames):.2f} ms for {_OBJECTS} objects")
    if arguments.kitti:
        report_kitti(arguments.kitti)


if __name__ == "__main__":
    main()
