"""COCO average precision. The tests hold it equal to pycocotools'."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import CORE_CLASSES
from yolo_cr_ros.evaluation.matching import IOU_THRESHOLDS, SIZES
from yolo_cr_ros.evaluation.ranking import Ranking
from yolo_cr_ros.evaluation.records import Record, tally_of

_RECALLS = np.linspace(0, 1, 101)


def average_precisions(records: Iterable[Record], classes: Sequence[str]) -> dict[str, Any]:
    """`mean_precisions` of frames whose `found` goes down to the lowest scores."""
    tally = tally_of(records)
    return mean_precisions({name: precision_table(Ranking([tally], name)) for name in classes})


def average_precision(precision: NDArray[np.float64], recall: NDArray[np.float64]) -> float:
    """In percent: the mean, over 101 recalls, of the best precision at that recall or more."""
    best = np.maximum.accumulate(precision[::-1])[::-1]
    return 100 * float(np.append(best, 0)[recall.searchsorted(_RECALLS)].mean())


def precision_table(ranking: Ranking) -> NDArray[np.float64]:
    """A class's AP by size and IoU threshold, and NaN for a size that has no labelled box."""
    table = np.full((len(SIZES), len(IOU_THRESHOLDS)), np.nan)
    for size, threshold in np.ndindex(*table.shape):
        if ranking.boxes(size):
            curve = ranking.curve(size, threshold)
            table[size, threshold] = average_precision(curve.precision, curve.recall)
    return table


def mean_precisions(tables: Mapping[str, NDArray[np.float64]]) -> dict[str, Any]:
    """From each class's `precision_table`. None where there is no labelled box to score against."""
    stacked = np.reshape(list(tables.values()), (-1, len(SIZES), len(IOU_THRESHOLDS)))
    core = [name for name in tables if name in CORE_CLASSES]
    overall, *by_size = (_both(stacked[:, size]) for size in range(len(SIZES)))
    return {
        "core_ap50": _mean(np.array([tables[name][0, 0] for name in core])),
        "core_classes": core,
        "map50": overall["ap50"],
        "map50_95": overall["ap50_95"],
        "by_size": dict(zip(list(SIZES)[1:], by_size, strict=True)),
        "classes": {name: _both(table[0]) for name, table in tables.items()},
    }


def _both(by_threshold: NDArray[np.float64]) -> dict[str, float | None]:
    return {"ap50": _mean(by_threshold[..., 0]), "ap50_95": _mean(by_threshold)}


def _mean(values: NDArray[np.float64]) -> float | None:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else None
