"""Collects the records that an evaluation is made from."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from yolo_cr_ros.datasets.frames import Truth, fingerprints
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.evaluation.records import LOWEST_SCORE, Record
from yolo_cr_ros.io.replay import replay
from yolo_cr_ros.io.source import Source
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.settings import SelectionSettings
from yolo_cr_ros.thermal.optics import Optics


@dataclass
class Evaluation:
    subject: str
    records: list[Record] = field(default_factory=list)  # down to the lowest scores, for AP
    published: list[Record] = field(default_factory=list)  # what a planner would have received
    notes: list[str] = field(default_factory=list)
    checkpoint: Checkpoint | None = None
    frames_trained_on: int = 0

    @property
    def box_counts(self) -> dict[str, int]:
        counts = Counter(label for record in self.records for label in record.truth.labels)
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def score_detector(
    source: Source, detector: Detector, selection: SelectionSettings, optics: Optics
) -> Evaluation:
    """`selection` is the operating point."""
    checkpoint = detector.checkpoint
    detector = detector.with_selection(selection)
    evaluation = Evaluation(detector.backend.name, checkpoint=checkpoint)
    for shot, observation in replay(source, detector, CameraSetup(optics), LOWEST_SCORE):
        found, sure = observation.all_boxes, observation.detections
        if sure.track_ids is None:
            sure = replace(sure, track_ids=np.arange(len(sure)))
        if shot.truth is None:
            source.problems["frames without ground truth left out"] += 1
            continue
        record = Record(shot.source, shot.stamp_ns, shot.image.shape[:2], shot.truth, found)
        evaluation.records.append(record)
        evaluation.published.append(replace(record, found=sure))
        marks = fingerprints(Path(shot.source).name, shot.image)
        evaluation.frames_trained_on += bool(marks & checkpoint.trained_frames)
    evaluation.notes.append(source.summary(len(evaluation.records)))
    if evaluation.frames_trained_on:
        evaluation.notes.append(
            f"WARNING: {evaluation.frames_trained_on} of these {len(evaluation.records)} frames "
            "are among those that the checkpoint was trained on, so the scores are too high."
        )
    return evaluation


def score_recorded(
    name: str, topic: str, truths: dict[int, Truth], answers: dict[int, Detections]
) -> Evaluation:
    """A frame that got no answer counts as one in which nothing was found."""
    if not truths.keys() & answers.keys():
        raise InputError(
            f"no stamp on {topic} is a ground-truth stamp: it must carry the images' own"
        )
    reported = {label for found in answers.values() for label in found.labels}
    labelled = {label for truth in truths.values() for label in truth.labels}
    if reported and not reported & labelled:
        raise InputError(
            f"{topic} names its classes {sorted(reported)}, and the ground truth {sorted(labelled)}"
        )
    # The frames need not be in the bag, so the plots take their size from the boxes.
    corners = np.concatenate([truth.xyxy for truth in truths.values()]).max(0, initial=1)
    shape = (int(corners[3]), int(corners[2]))
    records = [
        Record(name, stamp, shape, truth, answers.get(stamp, Detections.empty()))
        for stamp, truth in truths.items()
    ]
    unanswered = len(truths.keys() - answers.keys())
    note = f"{name}: {len(records)} frames; {unanswered} got no answer and count as misses"
    return Evaluation(f"recorded {topic}", records, records, [note])
