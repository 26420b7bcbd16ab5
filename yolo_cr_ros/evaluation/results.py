"""What scoring one recording leaves, and which of its classes count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.evaluation.ranking import Ranking
from yolo_cr_ros.evaluation.tally import Tally
from yolo_cr_ros.model.checkpoint import ClassCalibration

if TYPE_CHECKING:
    from yolo_cr_ros.evaluation.tracking import TrackingCounts

LACKING = "the model lacks it"
LEFT_OUT = "--classes leaves it out"


@dataclass(frozen=True)
class Subject:
    """What is scored: a detector, or a recorded topic."""

    name: str  # the backend, or the topic
    wanted: frozenset[str] = frozenset()  # empty for every class
    known: frozenset[str] | None = None  # None for a topic, whose model is unknown
    calibration: dict[str, ClassCalibration] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, detector: Detector) -> "Subject":
        checkpoint = detector.checkpoint
        return cls(
            detector.backend.name,
            frozenset(map(canonical, detector.selection.classes)),
            frozenset(map(canonical, checkpoint.classes)),
            {canonical(name): entry for name, entry in checkpoint.calibration.items()},
            dict(detector.thresholds),
        )

    def why_unscored(self, name: str) -> str | None:
        if self.known is not None and name not in self.known:
            return LACKING
        if self.wanted and name not in self.wanted:
            return LEFT_OUT
        return None


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One subject on one recording. A list of them is pooled.

    Attributes:
        labelled: The classes that the recording's labellers looked for, or None for all.
        seconds: How long the frames last, if they are video, and else 0.
        tracking: By topic and then by class, if they are video.
    """

    subject: Subject
    tally: Tally
    labelled: frozenset[str] | None = None
    seconds: float = 0.0
    tracking: "dict[str, dict[str, TrackingCounts]]" = field(default_factory=dict)
    frames_trained_on: int = 0
    notes: tuple[str, ...] = ()

    def labels_class(self, name: str) -> bool:
        """Where nobody looked for a class, finding one is no false alarm."""
        return self.labelled is None or name in self.labelled


def box_counts(evaluations: Sequence[Evaluation]) -> dict[str, int]:
    """The labelled boxes of each class, commonest first."""
    counts: Counter[str] = Counter()
    for evaluation in evaluations:
        tally = evaluation.tally
        labels, boxes = np.unique(tally.truths["label"], return_counts=True)
        counts.update({tally.classes[i]: int(n) for i, n in zip(labels, boxes, strict=True)})
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def scored_classes(evaluations: Sequence[Evaluation]) -> list[str]:
    subject = evaluations[0].subject
    return [name for name in box_counts(evaluations) if not subject.why_unscored(name)]


def ranking_of(evaluations: Sequence[Evaluation], name: str) -> Ranking:
    return Ranking([each.tally for each in evaluations if each.labels_class(name)], name)
