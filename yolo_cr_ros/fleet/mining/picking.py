"""From recordings to the frames to label, each with its pre-labels."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.datasets.prelabels import Prelabelled
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.fleet.drives import DriveSummary
from yolo_cr_ros.fleet.jobs import Model, Task
from yolo_cr_ros.fleet.mining.passes import LabelJob, SecondOpinion, SurveyJob
from yolo_cr_ros.fleet.mining.signs import disagreement
from yolo_cr_ros.fleet.mining.variety import Candidate, choose, thinned
from yolo_cr_ros.fleet.runner import Fleet
from yolo_cr_ros.thermal.view import FieldOfView

log = logging.getLogger(__name__)

CANDIDATES_A_PICK = 3  # how much longer the labeller's short list is than the result


@dataclass
class Mine:
    """Call `survey`, then `pick`, then read `frames` while the fleet is open."""

    fleet: Fleet
    job: SurveyJob
    labeller: Model
    drive: DriveSummary = field(default_factory=DriveSummary)
    recordings: dict[str, dict[str, Any]] = field(default_factory=dict)  # figures, by task
    _tasks: dict[str, Task] = field(default_factory=dict)
    _opinions: dict[str, tuple[dict[int, SecondOpinion], Path]] = field(default_factory=dict)

    @property
    def classes(self) -> list[str]:
        """Those that either model reports."""
        reported = [*self.labeller.thresholds(), *self.job.models[0].thresholds()]
        return list(dict.fromkeys(map(canonical, reported)))

    def survey(self, tasks: Sequence[Task]) -> list[Candidate]:
        """The short list, from the deployed model's doubts and flickering tracks."""
        short_list: list[Candidate] = []
        for task, surveyed, _ in self.fleet.run(self.job, tasks):
            log.info("%s; %s", surveyed.note, surveyed.drive)
            self._tasks[task.name] = task
            self.drive += surveyed.drive
            about = {"source": str(task.path), "notes": [surveyed.note], "picked": 0}
            self.recordings[task.name] = about | surveyed.drive.figures()
            short_list = thinned(short_list + surveyed.candidates, self.job.count)
        return choose(short_list, self.job.count)

    def pick(self, short_list: Sequence[Candidate], count: int) -> list[Candidate]:
        """The best of the short list, once the labeller has had its say."""
        numbers = defaultdict(list)
        for candidate in short_list:
            numbers[candidate.recording].append(candidate.number)
        tasks = [
            task._replace(details=sorted(numbers[name]))
            for name, task in self._tasks.items()
            if name in numbers
        ]
        job = LabelJob((self.labeller,), self.job.camera, self.job.mount, self.job.topic)
        # Not kept, as the user's frames would stay behind in the cache.
        for task, opinions, folder in self.fleet.run(job, tasks, keep=False) if tasks else ():
            self._opinions[task.name] = opinions, folder

        shared = set(map(canonical, self.labeller.thresholds()))
        shared &= set(map(canonical, self.job.models[0].thresholds()))
        judged = []
        for candidate in short_list:
            opinions, _ = self._opinions.get(candidate.recording, ({}, None))
            if opinion := opinions.get(candidate.number):
                boxes = (
                    _of_classes(each, shared) for each in (candidate.published, opinion.all_boxes)
                )
                signs = candidate.signs | {"disagreement": disagreement(*boxes)}
                judged.append(replace(candidate, signs=signs))
        picks = choose(judged, count)
        if not picks:
            raise InputError("no frame can be labelled: the camera is blind in all of them")
        for pick in picks:
            self.recordings[pick.recording]["picked"] += 1
        return picks

    def frames(self, picks: Sequence[Candidate]) -> Iterator[Prelabelled]:
        """Cropped, upright and white-hot, so that training needs none of the camera's settings."""
        view = FieldOfView(self.job.camera)
        unknown = set(self.classes) - set(map(canonical, self.labeller.thresholds()))
        for rank, pick in enumerate(picks, 1):
            opinions, folder = self._opinions[pick.recording]
            opinion = opinions[pick.number]
            with np.load(folder / f"{pick.number}.npz") as pictures:
                grey = pictures["grey"]
                raw = view.picture(pictures["raw"])
            if self.job.camera.polarity == "black_hot":
                raw = np.nanmax(raw) - raw + np.nanmin(raw)
            # A class that the labeller lacks is pre-labelled by the model that has it.
            parts = (opinion.published, _of_classes(pick.published, unknown))
            boxes = Detections(
                view.to_picture(np.concatenate([part.xyxy for part in parts]), grey.shape),
                np.concatenate([part.scores for part in parts]),
                [canonical(label) for part in parts for label in part.labels],
            )
            details = {
                "source": opinion.source,
                "stamp_ns": opinion.stamp_ns,
                "rank": rank,
                "signs": {name: round(value, 2) for name, value in pick.signs.items()},
            }
            recording = str(self._tasks[pick.recording].path)
            yield Prelabelled(recording, pick.number, view.picture(grey), raw, boxes, details)


def _of_classes(boxes: Detections, classes: set[str]) -> Detections:
    return boxes.where(np.array([canonical(label) in classes for label in boxes.labels], bool))
