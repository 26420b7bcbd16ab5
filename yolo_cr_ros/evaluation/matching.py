"""Pairs one frame's detections with its labelled boxes, by COCO's rules.

COCO matches forty times over: at ten IoU thresholds, for each of four ranges of size. Each of
those criteria is one bit of an integer here, so that a single pass serves them all.
"""

from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.detections import box_area, box_iou

HIT_IOU = 0.5
IOU_THRESHOLDS = np.linspace(HIT_IOU, 0.95, 10)
SIZES = {
    "all": (0, np.inf),
    "small": (0, 32**2),
    "medium": (32**2, 96**2),
    "large": (96**2, np.inf),
}

_SLACK = 1e-9  # so that an exact tie survives `box_iou`'s guard against empty boxes
LEAST_OVERLAP = HIT_IOU - _SLACK

_LEAST_AREAS, _MOST_AREAS = np.array(list(SIZES.values())).T
_SIZE_BITS = 1 << np.arange(len(SIZES))


def criterion(size: int, threshold: int) -> int:
    """The bit for one of `SIZES` and one of `IOU_THRESHOLDS`, both given by their index."""
    return 1 << (size * len(IOU_THRESHOLDS) + threshold)


def _criteria(sizes: int, thresholds: int) -> int:
    """The bits for the flagged sizes, at the first so many thresholds."""
    flagged = [size for size in range(len(SIZES)) if sizes >> size & 1]
    return sum(criterion(size, threshold) for size in flagged for threshold in range(thresholds))


AP50 = np.uint64(criterion(0, 0))  # any size, at HIT_IOU
_ANY_SIZE = int(_SIZE_BITS.sum())
_OF_SIZES = np.array(
    [_criteria(sizes, len(IOU_THRESHOLDS)) for sizes in range(_ANY_SIZE + 1)], np.uint64
)
_OF_THRESHOLDS = [_criteria(_ANY_SIZE, passed) for passed in range(len(IOU_THRESHOLDS) + 1)]


class Matches(NamedTuple):
    """One entry for each detection."""

    hits: NDArray[np.uint64]  # the criteria by which it is right
    false: NDArray[np.uint64]  # those by which it is a false alarm; by the rest it is ignored
    claimed: NDArray[np.intp]  # the labelled box or crowd that it takes for AP50, or -1


def size_flags(xyxy: NDArray[Any]) -> NDArray[np.uint8]:
    """A bit for each of `SIZES` that a box lies in."""
    areas = box_area(xyxy)[:, None]
    return (((areas >= _LEAST_AREAS) & (areas <= _MOST_AREAS)) @ _SIZE_BITS).astype(np.uint8)


def overlaps(found: NDArray[Any], true: NDArray[Any], crowd: NDArray[np.bool_]) -> NDArray[Any]:
    """(detections, labelled boxes) IoU, or for a crowd the share of the detection inside it."""
    found = found.astype(np.float64)
    overlap = box_iou(found, true)
    if crowd.any():
        areas = box_area(found)[:, None]
        shared = overlap * (areas + box_area(true)) / (1 + overlap)
        overlap = np.where(crowd, shared / (areas + 1e-9), overlap)
    return overlap


def match(
    overlap: NDArray[Any],
    found_sizes: NDArray[np.uint8],
    true_sizes: NDArray[np.uint8],
    crowd: NDArray[np.bool_],
) -> Matches:
    """Let each detection, best first, take the free labelled box that it overlaps most.

    Args:
        overlap: From `overlaps`, and 0 between boxes of unlike classes.
        found_sizes: The detections' `size_flags`.
        true_sizes: The labelled boxes' `size_flags`.
        crowd: Which labelled boxes are crowds. One excuses any number of detections.
    """
    hits = np.zeros(len(overlap), np.uint64)
    matched = np.zeros(len(overlap), np.uint64)
    claimed = np.full(len(overlap), -1)
    counted = np.where(crowd, np.uint64(0), _OF_SIZES[true_sizes]).tolist()
    taken = [0] * len(crowd)
    for detection, pairs in groupby(_close_pairs(overlap), itemgetter(0)):
        choices = [(box, criteria) for _, box, criteria in pairs]
        # A box that counts is preferred to a crowd, or to one of another size.
        preferred = [(box, criteria & counted[box]) for box, criteria in choices]
        right = settled = 0
        for box, criteria in preferred + choices:
            won = criteria & ~settled & ~taken[box]
            settled |= won
            right |= won & counted[box]
            if won & criterion(0, 0):
                claimed[detection] = box
            if not crowd[box]:
                taken[box] |= won
        hits[detection] = right
        matched[detection] = settled
    return Matches(hits, _OF_SIZES[found_sizes] & ~matched, claimed)


def claims(overlap: NDArray[Any], crowd: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each detection, best first, the labelled box or crowd that it takes at IoU 0.5, or -1."""
    found_sizes, true_sizes = (np.ones(count, np.uint8) for count in overlap.shape)  # only "all"
    return match(overlap, found_sizes, true_sizes, crowd).claimed


def _close_pairs(overlap: NDArray[Any]) -> list[tuple[int, int, int]]:
    """Detection, labelled box, and the criteria that their overlap meets; the closest box first."""
    detections, boxes = np.nonzero(overlap >= LEAST_OVERLAP)
    values = overlap[detections, boxes]
    order = np.lexsort((-boxes, -values, detections))
    passed = (IOU_THRESHOLDS - _SLACK).searchsorted(values[order], "right").tolist()
    criteria = [_OF_THRESHOLDS[count] for count in passed]
    return list(zip(detections[order].tolist(), boxes[order].tolist(), criteria, strict=True))
