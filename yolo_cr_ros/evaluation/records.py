"""Frames with their labels and detections, for code that has run a detector itself."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.evaluation.ranking import Curve, Ranking
from yolo_cr_ros.evaluation.tally import Tally, TallyWriter
from yolo_cr_ros.io.truth import Truth


@dataclass(frozen=True, eq=False)
class Record:
    source: str
    stamp_ns: int | None
    shape: tuple[int, ...]
    truth: Truth
    found: Detections  # best first


class Outcomes(NamedTuple):
    """One class's detections over all frames, best first, and its number of labelled boxes."""

    scores: NDArray[np.float32]
    hits: NDArray[np.bool_]
    boxes: int

    def curves(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """Precision, recall and F1 with the threshold at each score, a false alarm's too."""
        curve = Curve(self.scores, self.hits.cumsum(), (~self.hits).cumsum(), self.boxes)
        return curve.precision, curve.recall, curve.f1


def tally_of(records: Iterable[Record]) -> Tally:
    """All that a record found counts as published, and as tracks."""
    writer = TallyWriter()
    for record in records:
        found = record.found
        writer.add(record.source, record.stamp_ns, record.shape, record.truth, found, found, found)
    return writer.finish()


def outcomes_by_class(records: Iterable[Record], classes: Sequence[str]) -> dict[str, Outcomes]:
    """Detections inside a crowd are left out."""
    tally = tally_of(records)
    outcomes = {}
    for name in classes:
        ranking = Ranking([tally], canonical(name))
        rows = ranking.published[ranking.published["hit"] | ranking.published["false"]]
        rows = rows[np.argsort(-rows["score"], kind="stable")]
        outcomes[name] = Outcomes(rows["score"].copy(), rows["hit"].copy(), ranking.boxes())
    return outcomes
