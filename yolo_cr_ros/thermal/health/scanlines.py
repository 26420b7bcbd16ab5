"""Blur, noise, stripes and scrambling, measured along a few rows and columns of a picture.

The lines keep clear of the margins, where borders, telemetry and clocks are. *Curvature* at a lag
is the second difference of pixels that far apart.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.thermal.images import Grey

_LINES = 24
_MARGIN = 8  # one part in this many is left out at each side
_LAGS = (1, 2, 4, 8)
_NOISE_DOUBT = 0.05
_WEAK_COARSER_DETAIL = 0.27
_SEGMENT = 32  # pixels
_CALM_SHARE = 0.15
_CURVATURE_OF_UNIT_NOISE = 1.95  # its mean size: sqrt(6) * sqrt(2 / pi)
_MEDIAN_CURVATURE_OF_UNIT_NOISE = 1.65
_LARGEST_COUNTED_STEP = 48  # grey levels, so that a few strong edges cannot pass for a seam
_WIDEST_BORDER = 0.18  # of the picture; a recorder's black bars end in a harmless seam
_CALM_STEP = 1.5
_NEIGHBOURS = np.array([[1], [1], [0], [1], [1]], np.uint8)
_JPEG_BLOCK = 8


class Scanlines:
    """Evenly spaced rows of a picture. Its transpose gives the columns."""

    def __init__(self, grey: Grey) -> None:
        rows, columns = grey.shape
        self._length = columns
        top = rows // _MARGIN
        self._start = columns // _MARGIN // _JPEG_BLOCK * _JPEG_BLOCK
        spacing = max((rows - 2 * top) // _LINES, 1)
        lines = grey[top : rows - top : spacing, self._start : columns - self._start].copy()
        self._steps = cv2.absdiff(lines[:, 1:], lines[:, :-1])
        _, counted = cv2.threshold(self._steps, _LARGEST_COUNTED_STEP, 0, cv2.THRESH_TRUNC)
        self._step_profile = cv2.reduce(counted, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F).ravel()
        values = lines.astype(np.float32)
        self._curvatures = {lag: _curvature(values, lag) for lag in _LAGS}
        self.energies = {
            lag: float(np.einsum("ij,ij", curvature, curvature)) / curvature.size
            for lag, curvature in self._curvatures.items()
        }

    def is_softer_than(self, limit: float) -> bool:
        """Whether detail two pixels wide is under this share of shapes eight wide.

        White noise adds as much energy at every lag, so taking off that of lag 1 removes it. Real
        noise is not quite white at that lag, so detail four pixels wide must be weak too.
        """
        energies = self.energies
        if energies[2] - energies[1] >= limit * (energies[8] - energies[1]):
            return False
        coarser_detail = energies[4] - (1 - _NOISE_DOUBT) * energies[2]
        return coarser_detail < _WEAK_COARSER_DETAIL * (energies[8] - energies[2])

    def noise(self, lag: int) -> float:
        """The standard deviation, in grey levels, of what is left where the scene is calmest."""
        sizes = np.abs(self._curvatures[lag]).ravel()
        segments = sizes[: sizes.size // _SEGMENT * _SEGMENT].reshape(-1, _SEGMENT)
        means = cv2.reduce(segments, 1, cv2.REDUCE_AVG).ravel()
        return _quantile(means, _CALM_SHARE) / _CURVATURE_OF_UNIT_NOISE

    def has_stripes(self, lag: int, sigma: float) -> bool:
        """True if all lines share a pattern with at least this standard deviation."""
        limit = sigma * _MEDIAN_CURVATURE_OF_UNIT_NOISE
        curvature = self._curvatures[lag]
        # The mean is quick, but an edge in a few lines moves it. The median then decides.
        shared = np.abs(cv2.reduce(curvature, 0, cv2.REDUCE_AVG)).ravel()
        if _quantile(shared, 0.5) < limit:
            return False
        return _quantile(np.abs(np.median(curvature, 0)), 0.5) >= limit

    def seam(self) -> tuple[float, float]:
        """How many times the most abrupt step exceeds its neighbours, and where, from 0 to 1.

        A lens spreads real edges over a few pixels, and few are straight across the picture.
        """
        steps = self._step_profile
        # OpenCV 4 takes a flat array as a column, and OpenCV 5 as a row.
        around = cv2.dilate(steps[:, None], _NEIGHBOURS).ravel()
        abruptness = steps / (around + _CALM_STEP)
        abruptness[steps == _LARGEST_COUNTED_STEP] = np.inf  # a great step in every line
        places = (self._start + np.arange(1, len(steps) + 1)) / self._length
        abruptness[np.abs(places - 0.5) > 0.5 - _WIDEST_BORDER] = 0
        place = int(abruptness.argmax())
        return float(abruptness[place]), float(places[place])

    def blockiness(self) -> float:
        """How many times the steps between JPEG's blocks exceed the mean step."""
        steps = self._step_profile
        return cv2.mean(steps[_JPEG_BLOCK - 1 :: _JPEG_BLOCK])[0] / (cv2.mean(steps)[0] + 0.1)

    def share_with_steps_over(self, levels: int) -> float:
        """The share of the lines with more such steps than the two that black bars would make."""
        if self._steps.max() <= levels:
            return 0.0
        return float(np.mean(np.count_nonzero(self._steps > levels, axis=1) > 2))


def _curvature(values: NDArray[np.float32], lag: int) -> NDArray[np.float32]:
    slopes = values[:, lag:] - values[:, :-lag]
    return slopes[:, lag:] - slopes[:, :-lag]


def _quantile(values: NDArray[np.float32], share: float) -> float:
    """Many times quicker than np.quantile on so few values."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])
