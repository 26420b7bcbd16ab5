"""One class's figures: who is missed, and at what price in false alarms."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.evaluation.ranking import Ranking

_HEIGHTS = (0, 16, 32, 64, 128, np.inf)  # pixels
_RANGES = (0, 10, 20, 30, 50, np.inf)  # metres
# Caltech's pedestrian benchmark averages the miss rate at these false alarms a frame.
_FALSE_RATES = np.logspace(-2, 0, 9)
_NAMED_RATES = {"0.01": 0, "0.1": 4, "1": 8}


def class_figures(ranking: Ranking) -> dict[str, Any]:
    """Shares are in percent. All but the miss rates are of what is published."""
    truths = ranking.truths
    hits = int(ranking.published["hit"].sum())
    false_alarms = int(ranking.published["false"].sum())
    heights = truths["xyxy"][:, 3] - truths["xyxy"][:, 1]
    curve = ranking.curve()
    misses = miss_rates(curve.recall, curve.false_alarms / ranking.frames)
    has_ranges = not np.isnan(truths["range"]).all()
    return {
        "precision": percent(hits, hits + false_alarms),
        "recall": percent(hits, len(truths)),
        "false_per_frame": false_alarms / ranking.frames,
        "log_average_miss_rate": log_average(misses) if len(truths) else None,
        "miss_rate": {
            rate: float(misses[index]) if len(truths) else None
            for rate, index in _NAMED_RATES.items()
        },
        "by_height": _recall_by(heights, _HEIGHTS, truths["found"]),
        "by_range": _recall_by(truths["range"], _RANGES, truths["found"]) if has_ranges else None,
    }


def miss_rates(recall: NDArray[Any], false_per_frame: NDArray[Any]) -> NDArray[np.float64]:
    """In percent, at each of Caltech's nine rates of false alarms. Both arguments rise."""
    reached = false_per_frame.searchsorted(_FALSE_RATES * (1 + 1e-9), "right")
    return 100 * (1 - np.append(0.0, recall)[reached])


def log_average(misses: NDArray[np.float64]) -> float:
    return float(np.exp(np.log(misses.clip(1e-8)).mean()))


def percent(part: float, whole: float) -> float | None:
    return 100 * float(part) / float(whole) if whole else None


def _recall_by(
    values: NDArray[Any], edges: tuple[float, ...], found: NDArray[np.bool_]
) -> dict[str, dict[str, Any]]:
    bands = {}
    for low, high in pairwise(edges):
        if np.isinf(high):
            name = f"{low}+"
            inside = values >= low
        else:
            name = f"{low}-{high}"
            inside = (values >= low) & (values < high)
        boxes = int(inside.sum())
        bands[name] = {"boxes": boxes, "recall": percent(int(found[inside].sum()), boxes)}
    return bands
