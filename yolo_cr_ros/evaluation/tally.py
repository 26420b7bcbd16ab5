"""The compact record of one recording's labels and detections, which all figures are made from.

Each frame is matched as it comes, and only a few bytes a box are kept.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.evaluation.matching import LEAST_OVERLAP, claims, match, overlaps, size_flags
from yolo_cr_ros.io.truth import Truth

LOWEST_SCORE = 0.001  # AP needs the whole curve, far below any useful threshold
_FAINT_SCORE = 0.05
_MOST_OF_A_CLASS = 100  # detections in a frame that COCO scores
_LONGEST_PAUSE_NS = 1_000_000_000  # after a longer one, a frame starts a new clip

Rows = NDArray[Any]  # a structured array

_BOX = [("frame", "u4"), ("label", "u2"), ("xyxy", "f4", 4), ("track", "i8")]
_COLUMNS: dict[str, list[Any]] = {
    "frames": [("stamp_ns", "i8"), ("clip", "u4"), ("shape", "u4", 2), ("faint", "u4")],
    "truths": [*_BOX, ("crowd", "?"), ("sizes", "u1"), ("range", "f4"), ("found", "?")],
    "candidates": [
        ("frame", "u4"),
        ("label", "u2"),
        ("score", "f4"),
        ("hits", "u8"),
        ("false", "u8"),
    ],
    "faint": [("kind", "u2"), ("score", "f2")],
    "published": [*_BOX, ("score", "f4"), ("hit", "?"), ("false", "?")],
    "tracks": _BOX,
}
_TYPES = {name: np.dtype(columns) for name, columns in _COLUMNS.items()}
_SIZE_BITS = 4  # a faint row's `kind` is its label, followed by its size flags


@dataclass(frozen=True, eq=False)
class Tally:
    """Tables of rows in frame order. A row's `label` is an index into `classes`.

    Attributes:
        classes: Every name met, labelled or reported.
        sources: Each frame's file, video or bag.
        frames: A `clip` is a run of frames without a pause. `faint` counts the frame's faint rows.
        truths: The labelled boxes. `found` is by a published detection; `range` may be NaN.
        candidates: Detections down to the lowest score, with the criteria of `matching`.
        faint: The rest of those: weak ones that touch no labelled box. They are nine in ten of
            all, and little more than a half-precision score is kept of each.
        published: What a planner would have received.
        tracks: Likewise, from the tracker.
    """

    classes: tuple[str, ...]
    sources: list[str]
    frames: Rows
    truths: Rows
    candidates: Rows
    faint: Rows
    published: Rows
    tracks: Rows

    def label(self, name: str) -> int:
        """The index of a class, or one that no row has."""
        return self.classes.index(name) if name in self.classes else len(self.classes)

    def labels_among(self, rows: Rows, names: Sequence[str]) -> NDArray[np.bool_]:
        return np.isin(rows["label"], [self.label(name) for name in names])

    def by_frame(self, rows: Rows) -> Iterator[Rows]:
        """One slice of `rows` for each frame."""
        starts = rows["frame"].searchsorted(np.arange(len(self.frames) + 1))
        return (rows[start:stop] for start, stop in pairwise(starts.tolist()))

    def faint_of(self, name: str) -> tuple[NDArray[np.intp], NDArray[Any], NDArray[Any]]:
        """The frames, scores and size flags of a class's faint false alarms."""
        places = np.flatnonzero(self.faint["kind"] >> _SIZE_BITS == self.label(name))
        frames = self.frames["faint"].cumsum(dtype=np.intp).searchsorted(places, "right")
        rows = self.faint[places]
        return frames, rows["score"], (rows["kind"] % (1 << _SIZE_BITS)).astype(np.uint8)


class TallyWriter:
    """Takes a recording's labelled frames in order."""

    def __init__(self) -> None:
        self._classes: dict[str, int] = {}
        self._labels: dict[str, int] = {}  # by every spelling met
        self._sources: list[str] = []
        self._tables = {name: bytearray() for name in _COLUMNS}
        self._clip = 0
        self._stamp_ns: int | None = None

    def advance(self, stamp_ns: int | None) -> None:
        """Note a frame's time. Called for frames without labels, it keeps their clip whole."""
        before = self._stamp_ns
        if stamp_ns is None or before is None or not 0 <= stamp_ns - before <= _LONGEST_PAUSE_NS:
            self._clip += 1
        self._stamp_ns = stamp_ns

    def add(
        self,
        source: str,
        stamp_ns: int | None,
        shape: Sequence[int],
        truth: Truth,
        all_boxes: Detections,
        published: Detections,
        tracks: Detections | None = None,
        ranges: NDArray[Any] | float = np.nan,
    ) -> None:
        """`ranges` are the labelled boxes', in metres."""
        self.advance(stamp_ns)
        true_labels = self._indices(truth.labels)
        true_sizes = size_flags(truth.xyxy)
        faint = self._add_candidates(all_boxes, truth, true_labels, true_sizes)
        found = self._add_published(published, truth, true_labels)
        self._append(
            "truths",
            len(true_labels),
            label=true_labels,
            xyxy=truth.xyxy,
            track=truth.tracks,
            crowd=truth.crowd,
            sizes=true_sizes,
            range=ranges,
            found=found,
        )
        if tracks is not None:
            self._append("tracks", len(tracks), **self._box_columns(tracks))
        self._append(
            "frames", 1, stamp_ns=stamp_ns or 0, clip=self._clip, shape=shape[:2], faint=faint
        )
        self._sources.append(source)

    def finish(self) -> Tally:
        tables = {name: np.frombuffer(data, _TYPES[name]) for name, data in self._tables.items()}
        return Tally(tuple(self._classes), self._sources, **tables)

    def _add_candidates(
        self, found: Detections, truth: Truth, true_labels: NDArray[Any], true_sizes: NDArray[Any]
    ) -> int:
        """Returns how many of them are faint."""
        labels = self._indices(found.labels)
        kept = _best_of_each_class(found.scores, labels)
        labels = labels[kept]
        scores = found.scores[kept]
        xyxy = found.xyxy[kept].astype(np.float64)
        sizes = size_flags(xyxy)
        overlap = overlaps(xyxy, truth.xyxy, truth.crowd) * (labels[:, None] == true_labels)
        hits, false, _ = match(overlap, sizes, true_sizes, truth.crowd)

        faint = (scores < _FAINT_SCORE) & (overlap.max(1, initial=0) < LEAST_OVERLAP)
        count = int(faint.sum())
        self._append(
            "faint", count, kind=(labels << _SIZE_BITS | sizes)[faint], score=scores[faint]
        )
        rest = ~faint
        self._append(
            "candidates",
            len(scores) - count,
            label=labels[rest],
            score=scores[rest],
            hits=hits[rest],
            false=false[rest],
        )
        return count

    def _add_published(
        self, published: Detections, truth: Truth, true_labels: NDArray[Any]
    ) -> NDArray[np.bool_]:
        """Returns which labelled boxes were found."""
        columns = self._box_columns(published)
        same_class = columns["label"][:, None] == true_labels
        claimed = claims(
            overlaps(published.xyxy, truth.xyxy, truth.crowd) * same_class, truth.crowd
        )
        hit = np.append(~truth.crowd, False)[claimed]
        self._append(
            "published",
            len(published),
            **columns,
            score=published.scores,
            hit=hit,
            false=claimed < 0,
        )
        found = np.zeros(len(true_labels), bool)
        found[claimed[hit]] = True
        return found

    def _box_columns(self, boxes: Detections) -> dict[str, Any]:
        track = -1 if boxes.track_ids is None else boxes.track_ids
        return {"label": self._indices(boxes.labels), "xyxy": boxes.xyxy, "track": track}

    def _indices(self, labels: Sequence[str]) -> NDArray[np.intp]:
        for spelling in sorted(set(labels) - self._labels.keys()):
            name = canonical(spelling)
            self._labels[spelling] = self._classes.setdefault(name, len(self._classes))
        return np.fromiter(map(self._labels.__getitem__, labels), np.intp, len(labels))

    def _append(self, table: str, count: int, **columns: Any) -> None:
        rows = np.empty(count, _TYPES[table])
        if "frame" in (rows.dtype.names or ()):
            rows["frame"] = len(self._sources)
        for name, values in columns.items():
            rows[name] = values
        self._tables[table] += rows.tobytes()


def _best_of_each_class(scores: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.intp]:
    """The detections that COCO scores, best first within each class."""
    order = np.lexsort((-scores, labels))
    ordered = labels[order]
    ranks = np.arange(len(order)) - ordered.searchsorted(ordered)
    return order[ranks < _MOST_OF_A_CLASS]
