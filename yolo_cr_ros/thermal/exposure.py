"""Stretches an 8-bit frame whose scene is squeezed into few grey levels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.thermal.images import Grey

MAX_GAIN = 12.0  # beyond this there are too few levels left to show a shape
_WELL_EXPOSED_SPAN = 128  # grey levels; FLIR's own gain control never gives less
_TAIL_SHARE = 0.02  # dead pixels, the sun and burnt-in text fall outside the bulk
_LEAST_UNCLIPPED_SHARE = 0.5
_SAMPLES_ACROSS = 64
_LEVELS = np.arange(256.0)


def bulk_levels(grey: Grey) -> tuple[int, int]:
    """The darkest and the brightest level of the scene, without its extremes."""
    step = max(min(grey.shape) // _SAMPLES_ACROSS, 1)
    sample = grey[step // 2 :: step, step // 2 :: step].ravel()
    counts = np.bincount(sample, minlength=256)
    if counts[1:-1].sum() > _LEAST_UNCLIPPED_SHARE * sample.size:
        counts[[0, -1]] = 0  # black borders and the sun say nothing of the scene, however large
    return without_tails(counts)


def without_tails(counts: NDArray[np.intp]) -> tuple[int, int]:
    """The first and the last bin of a histogram's bulk."""
    darker = counts.cumsum()
    tail = _TAIL_SHARE * darker[-1]
    low, high = darker.searchsorted([tail, darker[-1] - tail]).tolist()
    return low, high


def stretch(grey: Grey) -> Grey:
    """A well-exposed frame comes back as it is. Training and the detector both use this."""
    low, high = bulk_levels(grey)
    span = max(high - low, 1)
    if span >= _WELL_EXPOSED_SPAN:
        return grey
    gain = min(_WELL_EXPOSED_SPAN / span, MAX_GAIN)

    # The more a scene is stretched, the nearer it moves to mid-grey.
    share_below = 0.5 + (low / (255 - span) - 0.5) / gain
    new_low = share_below * (255 - gain * span)
    new_high = new_low + gain * (high - low)
    curve = new_low + gain * (_LEVELS - low)
    curve[:low] = new_low - _rolled_off(low - _LEVELS[:low], gain, new_low)
    curve[high + 1 :] = new_high + _rolled_off(_LEVELS[high + 1 :] - high, gain, 255 - new_high)
    return cv2.LUT(grey, np.rint(curve).astype(np.uint8))


def _rolled_off(distances: NDArray[np.float64], gain: float, room: float) -> NDArray[np.float64]:
    """Starts at `gain` and bends to fit `room`, so that a warm person is not clipped to white."""
    bend = max(gain / room - 1 / distances.max(initial=1), 0)
    return gain * distances / (1 + bend * distances)
