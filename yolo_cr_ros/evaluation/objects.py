"""Tells which boxes of different frames are the same object."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.evaluation.tally import Rows, Tally

_SAME_OBJECT_IOU = 0.3
_VIDEO_SHARE = 0.8  # of the labelled boxes must go on in the next frame


def numbered_by_id(tally: Tally, rows: Rows) -> NDArray[np.intp]:
    """A number from 0 up for each row's track. A box without an id is an object of its own."""
    # Data sets number the objects of each clip, and of each class, afresh.
    tracks = np.where(rows["track"] >= 0, rows["track"], -1 - np.arange(len(rows)))
    keys = np.stack([tracks, rows["label"], tally.frames["clip"][rows["frame"]]])
    order = np.lexsort(keys)
    numbers = np.zeros(len(rows), np.intp)
    numbers[order[1:]] = np.diff(keys[:, order]).any(0).cumsum()
    return numbers


def numbered_by_overlap(tally: Tally, rows: Rows, memory: int = 1) -> NDArray[np.intp]:
    """A box goes on from the one of its class that it overlaps most in the last `memory` frames."""
    numbers = np.arange(len(rows))
    frames = rows["frame"].astype(np.intp)
    clips = tally.frames["clip"][frames]
    xyxy = np.ascontiguousarray(rows["xyxy"])
    kinds = clips.astype(np.int64) << 16 | rows["label"]
    starts = np.flatnonzero(np.diff(frames, prepend=-1))
    live: NDArray[Any] = numbers[:0]  # the latest row of each object
    for current in np.split(np.arange(len(rows)), starts)[1:]:
        live = live[frames[live] >= frames[current[0]] - memory]
        if len(live):
            overlap = box_iou(xyxy[current], xyxy[live]) * (kinds[current, None] == kinds[live])
            nearest = overlap.argmax(1)
            mutual = overlap.argmax(0)[nearest] == np.arange(len(current))
            linked = mutual & (overlap.max(1) >= _SAME_OBJECT_IOU)
            numbers[current[linked]] = numbers[live[nearest[linked]]]
            live = np.delete(live, nearest[linked])
        live = np.concatenate([live, current])
    return np.unique(numbers, return_inverse=True)[1]


def labelled_objects(tally: Tally) -> tuple[NDArray[np.intp], bool]:
    """Each labelled box's object, and whether the frames are video, where objects last."""
    truths = tally.truths
    has_ids = bool((truths["track"] >= 0).any())
    numbers = numbered_by_id(tally, truths) if has_ids else numbered_by_overlap(tally, truths)
    continued = len(numbers) - len(np.unique(numbers))
    return numbers, has_ids or continued > _VIDEO_SHARE * len(numbers)
