"""Mining's two passes: the deployed model sees every frame, and the slow labeller a short list."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.fleet.drives import DriveSummary, DriveWatch
from yolo_cr_ros.fleet.jobs import Job, Task
from yolo_cr_ros.fleet.mining.signs import doubt, flicker
from yolo_cr_ros.fleet.mining.variety import (
    SAME_MOMENT_SECONDS,
    Candidate,
    choose,
    thinned,
    thumbnail,
)
from yolo_cr_ros.io.readers import open_source
from yolo_cr_ros.io.replay import replay
from yolo_cr_ros.pipeline.stream import Stream


class Surveyed(NamedTuple):
    candidates: list[Candidate]
    drive: DriveSummary
    note: str


class SecondOpinion(NamedTuple):
    source: str
    stamp_ns: int | None
    published: Detections
    all_boxes: Detections  # weak ones too, of the classes that it reports


@dataclass(frozen=True)
class SurveyJob(Job):
    topic: str | None
    count: int  # of candidates to keep

    def run(self, detectors: Sequence[Detector], task: Task, folder: Path) -> Surveyed:
        [detector] = detectors
        source = open_source(task.path, self.topic)
        watch = DriveWatch()
        candidates: list[Candidate] = []  # the best frame of each moment
        last_moment = None
        for frame, seen in watch.passing(replay(source, detector, self.setup())):
            if seen.fault:
                continue
            time_ns = frame.recorded_ns or frame.stamp_ns
            moment = frame.number if time_ns is None else int(time_ns / 1e9 / SAME_MOMENT_SECONDS)
            all_boxes = detector.reported(seen.all_boxes, down_to=0)
            signs = {"doubt": doubt(seen.detections, all_boxes), "flicker": flicker(seen)}
            if moment == last_moment:
                if sum(signs.values()) <= candidates[-1].worth:
                    continue
                candidates.pop()
            else:
                candidates = thinned(candidates, self.count)
            last_moment = moment
            picture = thumbnail(seen.grey)
            candidates.append(
                Candidate(task.name, frame.number, time_ns, picture, seen.detections, signs)
            )
        drive = watch.summary()
        return Surveyed(choose(candidates, self.count), drive, source.summary(drive.frames))


@dataclass(frozen=True)
class LabelJob(Job):
    """A task's details are the numbers of its frames. Each one's pictures are left in a file."""

    topic: str | None

    def run(
        self, detectors: Sequence[Detector], task: Task, folder: Path
    ) -> dict[int, SecondOpinion]:
        [labeller] = detectors
        stream = Stream(self.setup())
        wanted = set(task.details)
        opinions = {}
        for frame in open_source(task.path, self.topic).progress():
            if frame.number not in wanted:
                continue
            seen = stream.observe(labeller, frame.image, None)
            if not seen.fault:
                all_boxes = labeller.reported(seen.all_boxes, down_to=0)
                opinions[frame.number] = SecondOpinion(
                    frame.source, frame.stamp_ns, seen.detections, all_boxes
                )
                np.savez(folder / f"{frame.number}.npz", grey=seen.grey, raw=frame.image)
            wanted.remove(frame.number)
            if not wanted:
                break
        return opinions
