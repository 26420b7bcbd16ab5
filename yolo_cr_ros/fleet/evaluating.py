"""Scores one recording as a fleet's job, and pools the results."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from yolo_cr_ros.datasets.frames import clean_truth
from yolo_cr_ros.datasets.layouts import holds_labels, read_dataset
from yolo_cr_ros.datasets.options import LabelOptions, Split
from yolo_cr_ros.datasets.playback import open_labelled
from yolo_cr_ros.datasets.recordings import has_ground_truth
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.evaluation.comparison import check_same_frames, compare
from yolo_cr_ros.evaluation.gallery import LOST, Mistake, find_mistakes, with_crops, worst
from yolo_cr_ros.evaluation.results import Evaluation
from yolo_cr_ros.evaluation.scoring import score_observations, score_recorded
from yolo_cr_ros.evaluation.summary import check_scorable, summarise
from yolo_cr_ros.evaluation.tally import LOWEST_SCORE
from yolo_cr_ros.fleet.drives import DriveSummary, DriveWatch
from yolo_cr_ros.fleet.jobs import Job, Task, file_versions
from yolo_cr_ros.io.readers import is_bag, open_source, require_bags
from yolo_cr_ros.io.replay import replay
from yolo_cr_ros.io.source import Source
from yolo_cr_ros.pipeline.setup import CameraSetup

_ENOUGH_STRETCHES = 10
_COMPARABILITY = (
    "Scores compare only with others on the same frames: not with the paper's 47.0 / 29.1, "
    "unless both training and validation used FLIR's full splits."
)


class Scored(NamedTuple):
    """One recording's result."""

    evaluations: list[Evaluation]  # one for each model, or none if it has no labels
    figures: dict[str, Any]  # of the first model
    drive: DriveSummary | None  # None for a recorded topic
    mistakes: list[Mistake]


@dataclass(frozen=True)
class LabelledJob(Job):
    """Scores a model, and a second one to compare it with."""

    split: Split
    labels: LabelOptions
    raw: bool
    crops: bool  # for the report's gallery
    allow_unlabelled: bool

    def run(self, detectors: Sequence[Detector], task: Task, folder: Path) -> Scored:
        watches = [DriveWatch() for _ in detectors]
        if self.allow_unlabelled and not self._has_labels(task.path):
            source = open_source(task.path, self.labels.topic)
            for frame, seen in replay(source, detectors[0], self.setup()):
                watches[0](frame, seen)
            drive = watches[0].summary()
            return Scored([], {"notes": [f"{source.summary(drive.frames)}; no labels"]}, drive, [])

        evaluations = []
        source = open_labelled(task.path, self.split, self.labels, self.raw)
        flaws = source.problems.copy()  # of the labels, and not of a pass over the frames
        for detector, watch in zip(detectors, watches, strict=True):
            source.problems = flaws.copy()
            observed = watch.passing(replay(source, detector, self.setup(), LOWEST_SCORE))
            evaluations.append(score_observations(source, detector, observed))
            check_same_frames(evaluations[0].tally, evaluations[-1].tally)
        compared = len(evaluations) > 1
        mistakes = find_mistakes(*evaluations) if self.crops or compared else []
        if self.crops:
            mistakes = with_crops(mistakes, source, self.setup().view)
        del source, observed  # a long drive's labels are as large as its tally
        return Scored(evaluations, summarise(evaluations[:1]), watches[0].summary(), mistakes)

    def version(self, task: Task) -> Any:
        if not holds_labels(task.path):
            return super().version(task)
        # A data set's labels and images can lie anywhere.
        try:
            frames = read_dataset([task.path], self.split, self.labels).frames
        except (InputError, OSError):  # its task will say so
            return None
        digest = hashlib.sha256()
        for frame in frames:
            image = frame.raw_path if self.raw and frame.raw_path else frame.path
            digest.update(ascii((file_versions(image), frame.truth.boxes())).encode())
        return super().version(task), digest.hexdigest()

    def _has_labels(self, path: Path) -> bool:
        if not is_bag(path):
            return holds_labels(path)
        if topic := self.labels.truth_topic:  # only some of a fleet's bags may have it
            return topic.lstrip("/") in {name.lstrip("/") for name, _ in _open_bag(path).counts}
        return has_ground_truth(path, self.labels)


@dataclass(frozen=True)
class RecordedJob(Job):
    """Scores a topic that a bag recorded. It has no model."""

    labels: LabelOptions
    topic: str
    answers_bag: Path | None  # where the topic is, if not beside the ground truth
    classes: tuple[str, ...]
    crops: bool

    def run(self, detectors: Sequence[Detector], task: Task, folder: Path) -> Scored:
        if not is_bag(task.path):
            raise InputError(
                "recorded detections pair with a bag's stamps; make one with `yolo-cr bag`"
            )
        bag = _open_bag(task.path)
        from yolo_cr_ros.io.bags.boxes import read_detections, read_truths
        from yolo_cr_ros.io.bags.types import COMPRESSED_IMAGE, IMAGE

        truths = {
            stamp: clean_truth(truth.boxes(), self.labels.class_map, Counter())
            for stamp, truth in read_truths(bag, self.labels.truth_topic).items()
        }
        answers = read_detections(
            _open_bag(self.answers_bag) if self.answers_bag else bag, self.topic
        )
        frames = None
        if self.labels.topic or len(bag.topics(IMAGE, COMPRESSED_IMAGE)) == 1:
            frames = open_source(task.path, self.labels.topic)
        camera = self._camera(frames) if frames else None
        name = str(task.path)
        evaluation = score_recorded(name, self.topic, truths, answers, self.classes, camera)
        mistakes = []
        if frames and self.crops:
            mistakes = with_crops(find_mistakes(evaluation), frames, self.setup().view)
        return Scored([evaluation], summarise([evaluation]), None, mistakes)

    def version(self, task: Task) -> Any:
        return super().version(task), self.answers_bag and file_versions(self.answers_bag)

    def _camera(self, frames: Source) -> tuple[CameraSetup, tuple[int, ...]] | None:
        """As it is at the first frame."""
        frame = next(iter(frames), None)
        if frame is None:
            return None
        setup = self.setup()
        if vehicle := frame.vehicle:
            setup = replace(
                setup, lens=vehicle.lens, transforms=vehicle.transforms, frame_id=frame.frame_id
            )
        return setup, frame.image.shape[:2]


class Pool:
    """Gathers recordings' results, and keeps of them only what the pooled figures need."""

    def __init__(self) -> None:
        self.evaluations: list[Evaluation] = []
        self.mistakes: list[Mistake] = []
        self._first: dict[str, Any] = {}  # a lone recording's figures are the pooled ones
        self._old: list[Evaluation] = []
        self._drives: list[DriveSummary] = []
        self._recordings: list[dict[str, Any]] = []

    def add(self, task: Task, scored: Scored) -> None:
        self._first = self._first or scored.figures
        self.evaluations += scored.evaluations[:1]
        self._old += scored.evaluations[1:]
        galleries = worst([*self.mistakes, *scored.mistakes])
        self.mistakes = [mistake for gallery in galleries.values() for mistake in gallery]
        if scored.drive:
            self._drives.append(scored.drive)
        about = {"source": str(task.path), "labelled": bool(scored.evaluations)}
        drive = {"drive": scored.drive and scored.drive.figures()}
        self._recordings.append(about | scored.figures | drive)

    def summary(self, skipped: dict[str, str]) -> dict[str, Any]:
        """`skipped` gives the reason for each recording that has no result."""
        if self.evaluations:
            check_scorable(self.evaluations)
        alone = len(self._recordings) == len(self.evaluations) == 1
        summary = deepcopy(self._first) if alone else summarise(self.evaluations)
        if self._old:
            summary["against"] = self._against(summary)
        if not self.evaluations:
            summary["notes"].append("WARNING: no recording has labels, so nothing is scored.")
        elif unlabelled := len(self._recordings) - len(self.evaluations):
            summary["notes"].append(
                f"{unlabelled} of the {len(self._recordings)} recordings have no labels, "
                "and are summarised but not scored."
            )
        summary["notes"] += [f"WARNING: skipped {reason}" for reason in skipped.values()]
        summary["notes"].append(_COMPARABILITY)
        drive = sum(self._drives, DriveSummary()).figures() if self._drives else None
        return summary | {"drive": drive, "recordings": self._recordings, "skipped": skipped}

    def _against(self, summary: dict[str, Any]) -> dict[str, Any]:
        before = summarise(self._old)
        against = compare(self.evaluations, self._old, summary, before)
        keys = ("source", "stamp_ns", "label", "xyxy", "frames")
        lost = worst(self.mistakes)[LOST]
        against["lost_objects"] = [{key: getattr(each, key) for key in keys} for each in lost]
        if against["stretches"] < _ENOUGH_STRETCHES:
            summary["notes"].append("The intervals rest on few stretches: compare on more drives.")
        if against["lost_classes"]:
            names = ", ".join(against["lost_classes"])
            summary["notes"].append(f"WARNING: only the old model has {names}.")
        if before["frames_trained_on"]:
            count = before["frames_trained_on"]
            summary["notes"].append(
                f"WARNING: the old model was trained on {count} of these frames."
            )
        return against | {"old": before}


def _open_bag(path: Path) -> Any:
    require_bags()
    from yolo_cr_ros.io.bags.recording import Recording

    return Recording(path)
