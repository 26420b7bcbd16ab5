"""How well tracks follow the labelled objects: identity, HOTA, dropouts and false tracks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from yolo_cr_ros.evaluation.matching import LEAST_OVERLAP, overlaps
from yolo_cr_ros.evaluation.objects import numbered_by_id
from yolo_cr_ros.evaluation.safety import percent
from yolo_cr_ros.evaluation.tally import Rows, Tally

_HOTA_THRESHOLDS = np.arange(1, 20) / 20 - 1e-9
_PAIR = np.dtype([("true", "u4"), ("found", "u4"), ("iou", "f8"), ("share", "f4")])


@dataclass(frozen=True)
class TrackingCounts:
    """One class's counts. Adding two pools them."""

    true_boxes: int
    found_boxes: int
    hits: int
    id_hits: int  # with one track for each object
    id_switches: int
    dropouts: int
    false_tracks: int
    never_reported: int
    delays: list[float]  # seconds from each reported object's first label to its first report
    hota_hits: NDArray[np.int64]  # at each of HOTA's thresholds
    hota_association: NDArray[np.float64]  # summed over those hits

    def __add__(self, other: "TrackingCounts") -> "TrackingCounts":
        names = [field.name for field in fields(self)]
        return TrackingCounts(*(getattr(self, name) + getattr(other, name) for name in names))

    def figures(self, seconds: float) -> dict[str, Any]:
        """`seconds` is how long the frames last."""
        boxes = self.true_boxes + self.found_boxes
        hota = np.sqrt(self.hota_association / (boxes - self.hota_hits).clip(1))
        delays = np.percentile(self.delays, [50, 90]).tolist() if self.delays else [None, None]
        return {
            "id_switches": self.id_switches,
            "idf1": percent(2 * self.id_hits, boxes) if self.true_boxes else None,
            "hota": 100 * float(hota.mean()) if self.true_boxes else None,
            "recall": percent(self.hits, self.true_boxes),
            "dropouts": self.dropouts,
            "dropouts_per_minute": 60 * self.dropouts / seconds if seconds else None,
            "false_tracks": self.false_tracks,
            "false_tracks_per_minute": 60 * self.false_tracks / seconds if seconds else None,
            "time_to_first_report": dict(zip(("median", "p90"), delays, strict=True)),
            "objects": len(self.delays) + self.never_reported,
            "never_reported": self.never_reported,
        }


class _Boxes(NamedTuple):
    rows: Rows
    numbers: NDArray[np.intp]  # of each row's object or track, from 0 up

    def where(self, keep: NDArray[np.bool_]) -> "_Boxes":
        return _Boxes(self.rows[keep], np.unique(self.numbers[keep], return_inverse=True)[1])


def pooled_figures(counts: Sequence[TrackingCounts], seconds: float) -> dict[str, Any] | None:
    return sum(counts[1:], counts[0]).figures(seconds) if counts else None


def duration(tally: Tally) -> float:
    """The seconds that the frames cover, without the pauses between clips."""
    same_clip = np.diff(tally.frames["clip"]) == 0
    steps = np.diff(tally.frames["stamp_ns"])[same_clip] / 1e9
    clips = len(tally.frames) - len(steps)
    return float(steps.sum() + clips * np.median(steps)) if len(steps) else 0.0


def count_tracking(
    tally: Tally, tracks: Rows, objects: NDArray[np.intp], classes: Iterable[str]
) -> dict[str, TrackingCounts]:
    """By class, and empty if `tracks` has boxes but no ids. `objects` numbers the truths."""
    if len(tracks) and (tracks["track"] < 0).all():
        return {}
    all_true = _Boxes(tally.truths, objects)
    all_found = _Boxes(tracks, numbered_by_id(tally, tracks))
    return {
        name: _count(
            tally,
            all_true.where(tally.truths["label"] == tally.label(name)),
            all_found.where(tracks["label"] == tally.label(name)),
        )
        for name in classes
    }


def _count(tally: Tally, true: _Boxes, found: _Boxes) -> TrackingCounts:
    pairs, excused = _overlapping(tally, true.rows, found.rows)
    frames = true.rows["frame"][pairs["true"]]
    objects = true.numbers[pairs["true"]]
    tracks = found.numbers[pairs["found"]]
    counted = ~true.rows["crowd"]
    object_lengths = np.bincount(true.numbers, counted)
    track_lengths = np.bincount(found.numbers, ~excused)

    # HOTA (Luiten et al., 2021) matches each frame by how well object and track align overall.
    _, first, couples = np.unique(
        objects * len(track_lengths) + tracks, return_index=True, return_inverse=True
    )
    lengths = object_lengths[objects[first]] + track_lengths[tracks[first]]
    shared = np.bincount(couples, pairs["share"])
    worth = (shared / (lengths - shared))[couples] * pairs["iou"]
    aligned = np.zeros(len(pairs), bool)
    for frame in _each_frame(frames, np.arange(len(pairs))):
        aligned[frame[_assign(pairs[frame], worth[frame])]] = True
    together = [
        np.bincount(couples[aligned & (pairs["iou"] >= threshold)], minlength=len(lengths))
        for threshold in _HOTA_THRESHOLDS
    ]

    # CLEAR MOT: an object keeps its last track for as long as that track still overlaps it.
    close = np.flatnonzero(pairs["iou"] >= LEAST_OVERLAP)
    latest = np.full(len(object_lengths), -1)
    hit = np.zeros(len(pairs), bool)
    switches = 0
    for frame in _each_frame(frames, close):
        kept = latest[objects[frame]] == tracks[frame]
        chosen = frame[_assign(pairs[frame], pairs["iou"][frame] + 10 * kept)]
        before = latest[objects[chosen]]
        switches += int(((before >= 0) & (before != tracks[chosen])).sum())
        latest[objects[chosen]] = tracks[chosen]
        hit[chosen] = True

    reported = np.zeros(len(true.rows), bool)
    reported[pairs["true"][hit]] = True
    stamps_ns = tally.frames["stamp_ns"][true.rows["frame"]]
    dropouts, delays = _steadiness(true.numbers[counted], reported[counted], stamps_ns[counted])
    track_hits = np.bincount(tracks[hit], minlength=len(track_lengths))
    return TrackingCounts(
        true_boxes=int(counted.sum()),
        found_boxes=int((~excused).sum()),
        hits=int(hit.sum()),
        id_hits=_best_pairing(objects[close], tracks[close]),
        id_switches=switches,
        dropouts=dropouts,
        false_tracks=int((track_hits < track_lengths / 2).sum()),
        never_reported=int(np.count_nonzero(object_lengths)) - len(delays),
        delays=delays,
        hota_hits=np.array([each.sum() for each in together]),
        hota_association=np.array([(each**2 / (lengths - each)).sum() for each in together]),
    )


def _overlapping(tally: Tally, true: Rows, found: Rows) -> tuple[Rows, NDArray[np.bool_]]:
    """Each labelled box and track's box that touch, and which of the latter a crowd excuses."""
    pairs = bytearray()
    excused = np.zeros(len(found), bool)
    frames = np.intersect1d(true["frame"], found["frame"])
    bounds = [
        rows["frame"].copy().searchsorted(frames, side).tolist()
        for rows in (true, found)
        for side in ("left", "right")
    ]
    for true_start, true_stop, found_start, found_stop in zip(*bounds, strict=True):
        boxes = true[true_start:true_stop]
        crowd = boxes["crowd"]
        iou = overlaps(found["xyxy"][found_start:found_stop], boxes["xyxy"], crowd)
        if crowd.any():
            close = iou >= LEAST_OVERLAP
            inside = close[:, crowd].any(1) & ~close[:, ~crowd].any(1)
            excused[found_start:found_stop] = inside
            iou *= ~inside[:, None] & ~crowd
        rows, columns = iou.nonzero()
        touching = np.empty(len(rows), _PAIR)
        touching["true"] = true_start + columns
        touching["found"] = found_start + rows
        touching["iou"] = values = iou[rows, columns]
        touching["share"] = values / (iou.sum(1)[rows] + iou.sum(0)[columns] - values)
        pairs += touching.tobytes()
    return np.frombuffer(pairs, _PAIR), excused


def _each_frame(frames: NDArray[Any], indices: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    """`indices`, split where their frame changes."""
    if len(indices):
        yield from np.split(indices, np.flatnonzero(np.diff(frames[indices])) + 1)


def _assign(pairs: Rows, worth: NDArray[np.float64]) -> NDArray[np.intp]:
    """The pairs of one frame that are worth most together, with no box in two of them."""
    rows = pairs["true"] - pairs["true"].min()
    columns = pairs["found"] - pairs["found"].min()
    places = np.full((rows.max() + 1, columns.max() + 1), -1)
    places[rows, columns] = np.arange(len(pairs))
    chosen = places[linear_sum_assignment(np.append(worth, 0)[places], maximize=True)]
    return chosen[chosen >= 0]


def _steadiness(
    objects: NDArray[np.intp], reported: NDArray[np.bool_], stamps_ns: NDArray[np.int64]
) -> tuple[int, list[float]]:
    """How often an object is lost and then reported again, and each one's first delay."""
    order = np.argsort(objects, kind="stable")
    objects = objects[order]
    reported = reported[order]
    stamps_ns = stamps_ns[order]
    continued = np.append(False, reported[:-1] & (np.diff(objects) == 0))[: len(objects)]
    starts = np.flatnonzero(reported & ~continued)
    seen, first = np.unique(objects[starts], return_index=True)
    delays_ns = stamps_ns[starts[first]] - stamps_ns[objects.searchsorted(seen)]
    return len(starts) - len(seen), (delays_ns / 1e9).tolist()


def _best_pairing(objects: NDArray[np.intp], tracks: NDArray[np.intp]) -> int:
    """The most boxes that one track for each object can cover. Sparse, as drives are long."""
    if not len(objects):
        return 0
    count = objects.max() + 1
    # Each object also gets a spare track of its own, worth no boxes, so that all can be paired.
    rows = np.append(objects, np.arange(count))
    columns = np.append(tracks, tracks.max() + 1 + np.arange(count))
    worth = coo_matrix((np.append(np.ones(len(objects)), np.zeros(count)), (rows, columns))).tocsr()
    worth.data += 1  # the solver takes a zero for no edge
    return round(worth[min_weight_full_bipartite_matching(worth, maximize=True)].sum() - count)
