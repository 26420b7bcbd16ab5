"""Whether a picture's rows line up, which a wrong row length or a poor line lock undoes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from yolo_cr_ros.thermal.images import Grey

_PAIRS = 40
_LEAST_MATCHED = 12  # a few rows with something in them are too little to judge by
_MARGIN = 8  # one part in this many is left out at each side
_REACH = 12  # pixels
_SLOPE_WIDTH = 2
_STEEPEST_SLOPE = 24  # grey levels, so that one bright diagonal edge cannot decide a row
_LEAST_SIGNIFICANCE = 4.3  # in standard deviations of the likeness of mere noise
_LEAST_ADVANTAGE = 0.04


def shifted_share(grey: Grey) -> float:
    """Of the rows that match the row below, the share that do so better once moved sideways.

    A scene's slanted edges lean both ways and its upright ones neither, so along a whole row the
    best match is in place.
    """
    rows, columns = grey.shape
    top, left = rows // _MARGIN, columns // _MARGIN
    if columns - 2 * left < 6 * _REACH:
        return 0.0
    places = np.linspace(top, rows - top - 2, _PAIRS).astype(int)
    upper = _slopes(grey[places, left : columns - left])[:, _REACH:-_REACH]
    lower = _slopes(grey[places + 1, left : columns - left])
    moved = sliding_window_view(lower, upper.shape[1], axis=1)
    sizes = np.linalg.norm(upper, axis=1) * np.linalg.norm(moved[:, _REACH], axis=1)
    likeness = np.einsum("psx,px->ps", moved, upper) / (sizes[:, None] + 1)
    best = likeness.max(1)
    matched = best > _LEAST_SIGNIFICANCE / np.sqrt(upper.shape[1])
    shifted = matched & (best > likeness[:, _REACH] + _LEAST_ADVANTAGE)
    return int(shifted.sum()) / max(int(matched.sum()), _LEAST_MATCHED)


def _slopes(lines: Grey) -> NDArray[np.float32]:
    values = lines.astype(np.float32)
    slopes = values[:, _SLOPE_WIDTH:] - values[:, :-_SLOPE_WIDTH]
    return slopes.clip(-_STEEPEST_SLOPE, _STEEPEST_SLOPE)
