"""Renders raw frames as FLIR's gain control rendered the training frames.

The large-scale picture is equalised, with a limit on gain, and fine detail is added back at one
even gain. Every quantity is relative to the frame's own spread and noise, so the unit and the
offset of the pixels do not matter.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.thermal.images import Grey, Image

_QUANTILES = np.linspace(0.002, 0.998, 49)
_SAMPLES_ACROSS = 160
_OUTPUT_SPAN = 215.0
_NOISE_IN_GREY_LEVELS = 3.4  # the gain limit
_LINEARITY = 0.5  # 0 is pure equalisation, 1 is a linear stretch
_WIDEST_STEP = 12.0  # in median steps, so the gap between sky and road wastes few levels
_TAIL_REACH = 0.5  # in spreads of the bulk; a hot exhaust takes no more of the range than this
_DETAIL_GAIN = 1.5
_SHARPENING = 0.25
_SMOOTHING = 0.25
_SCENE_CUT = 0.03  # a change of this share of the spread is followed at once


class ToneMapper:
    """One camera's tone curve, smoothed from frame to frame."""

    def __init__(self) -> None:
        self._knots: NDArray[np.float64] | None = None

    def __call__(self, raw: Image) -> Grey:
        values = raw.astype(np.float32)
        if raw.dtype.kind == "f":
            _fill_gaps(values)
        step = max(values.shape[1] // _SAMPLES_ACROSS, 1)
        small = values[step // 2 % len(values) :: step, step // 2 :: step]
        knots = self._smooth(_knots(small))
        if knots[0] == knots[-1]:  # a flat scene, in which at most a small object stands out
            gain = 127 / (float(np.abs(values - knots[0]).max()) or 1)
            return np.rint((values - knots[0]) * gain + 128).astype(np.uint8)
        levels, gain = _tone_curve(knots, _noise(values, step))

        # The result is curve(base) + gain * (values - base), where base is the blurred frame.
        # The median and the clip keep a stuck pixel or a hot exhaust from casting a halo.
        doubled = cv2.medianBlur(cv2.resize(values, (2 * small.shape[1], 2 * small.shape[0])), 3)
        base = cv2.pyrDown(doubled.clip(np.float32(knots[0]), np.float32(knots[-1])))
        correction = np.interp(base, knots, levels - gain * knots).astype(np.float32)
        correction = cv2.resize(correction, values.shape[::-1])
        grey = cv2.addWeighted(values, gain, correction, 1, 0, dtype=cv2.CV_8U)
        return cv2.addWeighted(grey, 1 + _SHARPENING, cv2.blur(grey, (3, 3)), -_SHARPENING, 0)

    def _smooth(self, knots: NDArray[np.float64]) -> NDArray[np.float64]:
        if self._knots is not None:
            change = knots - self._knots
            if np.abs(change[2:-2]).mean() < _SCENE_CUT * (knots[-3] - knots[2]):
                knots = self._knots + _SMOOTHING * change
        self._knots = knots
        return knots


def _knots(sample: NDArray[np.float32]) -> NDArray[np.float64]:
    """Evenly spaced quantiles, with the outermost held near the bulk of the scene."""
    knots = np.sort(sample, axis=None)[(_QUANTILES * sample.size).astype(int)].astype(np.float64)
    low, high = knots[3], knots[-4]
    reach = _TAIL_REACH * (high - low)
    return knots.clip(low - reach, high + reach) if reach else knots


def _tone_curve(knots: NDArray[np.float64], noise: float) -> tuple[NDArray[np.float64], float]:
    """The grey level of each knot, and the gain for detail in grey levels a raw unit."""
    steps = np.diff(knots)
    rising = np.sort(steps[steps > 0])
    steps = steps.clip(max=_WIDEST_STEP * rising[len(rising) // 2])
    rises = steps**_LINEARITY
    rises *= _OUTPUT_SPAN / rises.sum()
    gain = _DETAIL_GAIN * _OUTPUT_SPAN / float(steps.sum())
    if noise:
        limit = _NOISE_IN_GREY_LEVELS / noise
        rises, gain = np.minimum(rises, limit * steps), min(gain, limit)
    levels = np.concatenate([[0], rises.cumsum()])
    return levels + 128 - levels[-1] / 2, gain


def _noise(values: NDArray[np.float32], step: int) -> float:
    """The typical difference between neighbours, leaving out the largest, which are edges."""
    left = values[:: 2 * step, :-1:step]
    differences = np.sort(np.abs(values[:: 2 * step, 1::step] - left), axis=None)
    return float(differences[: len(differences) * 9 // 10].mean()) if len(differences) > 9 else 0.0


def _fill_gaps(values: NDArray[np.float32]) -> None:
    """Fill NaN and infinity from the neighbouring pixels, or else with the frame's median."""
    gaps = ~np.isfinite(values)
    if gaps.any():
        values[gaps] = 0 if gaps.all() else np.median(values[~gaps][::16])
        values[gaps] = cv2.medianBlur(values, 5)[gaps]
