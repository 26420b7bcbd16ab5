"""How well track ids follow objects: id switches (CLEAR MOT) and IDF1."""

from collections import Counter

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.evaluation.records import HIT_IOU, Record
from yolo_cr_ros.tracking.tracker import MEMORY_SECONDS


def identity_scores(records: list[Record]) -> dict[str, float] | None:
    """None unless both the labels and the detections have track ids."""
    if not any((record.truth.tracks >= 0).any() for record in records):
        return None
    together: Counter[tuple[int, int]] = Counter()  # frames that an object and a track overlap in
    objects: dict[tuple[int, str, int], int] = {}
    latest: dict[int, int] = {}
    switches = boxes = clip = previous_ns = 0
    tracked_classes = {
        label
        for record in records
        for label, track in zip(record.truth.labels, record.truth.tracks, strict=True)
        if track >= 0
    }
    for record in records:
        if record.found.track_ids is None or (record.found.track_ids < 0).any():
            if len(record.found):
                return None
            found_ids = np.zeros(0, np.int64)
        else:
            found_ids = record.found.track_ids
        # Data sets number the objects of each clip afresh.
        clip += not 0 <= (record.stamp_ns or 0) - previous_ns <= MEMORY_SECONDS * 1e9
        previous_ns = record.stamp_ns or 0
        truth, found = record.truth, record.found
        rows = np.flatnonzero(truth.tracks >= 0)
        keys = [
            objects.setdefault((clip, truth.labels[i], truth.tracks[i]), len(objects)) for i in rows
        ]
        overlap = box_iou(truth.xyxy[rows], found.xyxy)
        overlap *= np.array(truth.labels, object)[rows, None] == np.array(found.labels, object)
        close = overlap >= HIT_IOU
        boxes += len(rows) + sum(label in tracked_classes for label in found.labels)
        together.update(
            (keys[row], found_ids[column]) for row, column in zip(*close.nonzero(), strict=True)
        )

        # An object keeps its last track for as long as that track still overlaps it.
        kept = np.array([latest.get(key, -1) for key in keys])[:, None] == found_ids
        for row, column in zip(
            *linear_sum_assignment(close * (overlap + 10 * kept), maximize=True), strict=True
        ):
            if close[row, column]:
                switches += latest.get(keys[row], found_ids[column]) != found_ids[column]
                latest[keys[row]] = found_ids[column]
    return {"id_switches": int(switches), "idf1": 200 * _best_pairing(together) / boxes}


def _best_pairing(together: Counter[tuple[int, int]]) -> int:
    """The most frames that one track for each object can cover. Sparse, as drives are long."""
    if not together:
        return 0
    objects, tracks = np.array(list(together)).T
    count, spare = objects.max() + 1, tracks.max() + 1
    # Each object also gets a spare track of its own, worth no frames, so that all can be paired.
    rows, columns = (
        np.append(objects, np.arange(count)),
        np.append(tracks, spare + np.arange(count)),
    )
    worth = coo_matrix(
        (np.append(list(together.values()), np.zeros(count)) + 1, (rows, columns))
    ).tocsr()
    return round(worth[min_weight_full_bipartite_matching(worth, maximize=True)].sum() - count)
