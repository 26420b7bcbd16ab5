"""How well track ids follow objects: id switches (CLEAR MOT) and IDF1."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.evaluation.records import HIT_IOU, Record
from yolo_cr_ros.tracking.tracker import MEMORY_SECONDS


class _Overlaps(NamedTuple):
    objects: list[int]
    tracks: list[int]
    iou: NDArray[np.float64]  # (objects, tracks), and 0 where that would be no hit


def identity_scores(records: list[Record]) -> dict[str, float] | None:
    """None unless both the labels and the detections have track ids."""
    classes = {
        each.truth.labels[i] for each in records for i in np.flatnonzero(each.truth.tracks >= 0)
    }
    if not classes or any(
        track in (None, -1) for each in records for *_, track in each.found.rows()
    ):
        return None
    together: Counter[tuple[int, int]] = Counter()  # frames that an object and a track overlap in
    latest: dict[int, int] = {}
    switches = boxes = 0
    for objects, tracks, iou in _overlaps(records, classes):
        boxes += len(objects) + len(tracks)
        together.update((objects[row], tracks[column]) for row, column in np.argwhere(iou))
        # An object keeps its last track for as long as that track still overlaps it.
        kept = np.equal.outer([latest.get(each, -1) for each in objects], tracks)
        pairs = linear_sum_assignment(iou + 10 * (kept & (iou > 0)), maximize=True)
        for row, column in zip(*pairs, strict=True):
            if iou[row, column]:
                switches += latest.get(objects[row], tracks[column]) != tracks[column]
                latest[objects[row]] = tracks[column]
    return {"id_switches": switches, "idf1": 200 * _best_pairing(together) / boxes}


def _overlaps(records: list[Record], classes: set[str]) -> Iterator[_Overlaps]:
    numbers: dict[tuple[int, str, int], int] = {}
    clip = previous_ns = 0
    for record in records:
        # Data sets number the objects of each clip afresh.
        clip += not 0 <= (record.stamp_ns or 0) - previous_ns <= MEMORY_SECONDS * 1e9
        previous_ns, truth = record.stamp_ns or 0, record.truth
        found = record.found.where(
            np.array([label in classes for label in record.found.labels], bool)
        )
        rows = np.flatnonzero(truth.tracks >= 0)
        keys = [(clip, truth.labels[row], truth.tracks[row]) for row in rows]
        iou = box_iou(truth.xyxy[rows], found.xyxy)
        iou *= np.array(truth.labels, object)[rows, None] == np.array(found.labels, object)
        tracks = [] if found.track_ids is None else found.track_ids.tolist()
        objects = [numbers.setdefault(key, len(numbers)) for key in keys]
        yield _Overlaps(objects, tracks, iou * (iou >= HIT_IOU))


def _best_pairing(together: Counter[tuple[int, int]]) -> int:
    """The most frames that one track for each object can cover. Sparse, as drives are long."""
    if not together:
        return 0
    objects, tracks = np.array(list(together)).T
    count, spare = objects.max() + 1, tracks.max() + 1
    # Each object also gets a spare track of its own, worth no frames, so that all can be paired.
    rows = np.append(objects, np.arange(count))
    columns = np.append(tracks, spare + np.arange(count))
    frames = np.append(list(together.values()), np.zeros(count))
    worth = coo_matrix((frames + 1, (rows, columns))).tocsr()
    return round(worth[min_weight_full_bipartite_matching(worth, maximize=True)].sum() - count)
