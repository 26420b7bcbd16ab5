"""Renders raw frames as FLIR's gain control rendered the training frames.

The large-scale picture is equalised, with a limit on gain, and fine detail is added back at one
even gain. Every quantity is relative to the frame's own spread and noise, so the unit and the
offset of the pixels do not matter.
"""

import math
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.thermal.images import Grey, Pixels

_QUANTILES = np.linspace(0.002, 0.998, 49)
_SAMPLES_ACROSS, _BASE_SIDE = 80, 160
_TABLE_PLACES = np.arange(1024.0)
_WIDEST_STEP = 12.0  # in median steps, so the gap between sky and road wastes few levels
_TAIL_REACH = 0.5  # in spreads of the bulk; a hot exhaust takes no more of the range than this
_SMOOTHING = 0.25
_SCENE_CUT = 0.03  # a change of this share of the spread is followed at once

# A value at each quantile. Lists, as numpy's calls cost more than its loops save on so few.
Knots = list[float]


class Look(NamedTuple):
    """The defaults are what benchmarks/tone_fit.py chooses, from training frames."""

    span: float = 203.0  # grey levels from the coldest knot to the warmest
    noise: float = 3.0  # in grey levels, which limits the gain
    linearity: float = 0.5  # 0 is pure equalisation, 1 is a linear stretch
    detail_gain: float = 3.0  # under a cold sky, small objects are faint against the scene's range


class ToneMapper:
    """One camera's tone curve, smoothed from frame to frame."""

    def __init__(self, look: Look | None = None) -> None:
        self._look = look or Look()
        self._knots: Knots = []
        self._correction: Any = None  # reused, as fresh memory costs more than filling it

    def __call__(self, raw: Pixels) -> Grey:
        values = raw if raw.dtype in (np.uint16, np.int16) else _finite_floats(raw)
        step = max(values.shape[1] // _SAMPLES_ACROSS, 1)
        rows = values[step // 2 % len(values) :: step]
        knots = self._smooth(_knots(rows[:, step // 2 :: step]))
        if knots[0] == knots[-1]:  # a flat scene, in which at most a small object stands out
            detail = values - np.float32(knots[0])
            return np.rint(detail * (127 / (np.abs(detail).max() or 1)) + 128).astype(np.uint8)
        levels, gain = _tone_curve(knots, _noise(rows, step), self._look)

        # The result is curve(base) + gain * (values - base), where base is the blurred frame.
        heights = [level - gain * knot for level, knot in zip(levels, knots, strict=True)]
        correction = _look_up_blurred(values, knots, heights)
        self._correction = cv2.resize(correction, values.shape[::-1], self._correction)
        return cv2.addWeighted(values, gain, self._correction, 1, 0, dtype=cv2.CV_8U)

    def _smooth(self, knots: Knots) -> Knots:
        pairs = list(zip(self._knots, knots, strict=False))
        changes = [abs(new - old) for old, new in pairs[2:-2]]
        if sum(changes) < len(changes) * _SCENE_CUT * (knots[-3] - knots[2]):
            knots = [old + _SMOOTHING * (new - old) for old, new in pairs]
        self._knots = knots
        return knots


def _knots(sample: Pixels) -> Knots:
    """Evenly spaced quantiles, with the outermost held near the bulk of the scene."""
    knots: Knots = _sorted(sample)[(_QUANTILES * sample.size).astype(int)].tolist()
    low, high = knots[3], knots[-4]
    if reach := _TAIL_REACH * (high - low):
        knots[:3] = [max(knot, low - reach) for knot in knots[:3]]
        knots[-3:] = [min(knot, high + reach) for knot in knots[-3:]]
    return knots


def _tone_curve(knots: Knots, noise: float, look: Look) -> tuple[Knots, float]:
    """The grey level of each knot, and the gain for detail in grey levels a raw unit."""
    steps = [higher - lower for lower, higher in pairwise(knots)]
    rising = sorted(filter(None, steps))
    widest = _WIDEST_STEP * rising[len(rising) // 2]
    steps = [min(step, widest) for step in steps]
    scale = look.span / sum(step**look.linearity for step in steps)
    limit = look.noise / noise if noise else math.inf
    rises = [step and min(scale * step**look.linearity, limit * step) for step in steps]
    levels = list(accumulate(rises, initial=128 - sum(rises) / 2))
    return levels, min(look.detail_gain * look.span / sum(steps), limit)


def _noise(rows: Pixels, step: int) -> float:
    """The typical difference between neighbours, leaving out the largest, which are edges."""
    left, right = rows[:, :-1:step], rows[:, 1::step]
    kept = left.size * 9 // 10
    return cv2.mean(_sorted(cv2.absdiff(left, right))[None, :kept])[0] if kept >= 9 else 0.0


def _sorted(values: Pixels) -> Pixels:
    flat = values.flatten()
    flat.sort(kind="stable" if flat.itemsize == 2 else "quicksort")  # radix sort, where it applies
    return flat


def _look_up_blurred(values: Pixels, knots: Knots, heights: Knots) -> NDArray[np.float32]:
    """`heights` at a small blurred copy of the frame, by a table, as np.interp is slow."""
    low = knots[0]
    scale = (len(_TABLE_PLACES) - 1) / (knots[-1] - low)
    table = np.interp(_TABLE_PLACES, [(knot - low) * scale for knot in knots], heights)
    size = [-(-side * _BASE_SIDE // max(values.shape)) for side in values.shape[::-1]]
    # The median and the clip keep a stuck pixel or a hot exhaust from casting a halo.
    small = cv2.medianBlur(cv2.resize(values, size), 3)
    index = cv2.addWeighted(small, scale, small, 0, -low * scale, dtype=cv2.CV_16U)
    return table.astype(np.float32).take(index, mode="clip")


def _finite_floats(raw: Pixels) -> NDArray[np.float32]:
    """NaN and infinity are filled from the neighbouring pixels, or else with the frame's median."""
    values = raw.astype(np.float32)
    gaps = ~np.isfinite(values)
    if gaps.any():
        values[gaps] = 0 if gaps.all() else np.median(values[~gaps][::16])
        values[gaps] = cv2.medianBlur(values, 5)[gaps]
    return values
