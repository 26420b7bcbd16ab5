"""Predicts where each track's box will be, and how surely.

A box is the x and y of a point in it, and the logarithms of its sides. Each of the four has a
Kalman filter of its own, with a value and a rate. Noise is stated in box sizes for what objects do,
in focal lengths for what the camera does, and in pixels for the detector's rounding. One setting
therefore serves any resolution and frame rate.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.tracking.tracks import Floats, Rows

# Each array is for x, y, log width and log height.
_JITTER = np.array([0.09, 0.04, 0.10, 0.05])  # of a detector's boxes, in box sides
_JITTER_PIXELS = np.array([0.7, 0.7, 1.0, 1.0])
_ACCELERATION = np.array([0.55, 0.3, 0.15, 0.1])  # box heights a second, gained in a second
_TURNING = np.array([0.06, 0.02, 0.0, 0.0])  # rad/s, gained in a second
_SHAKING = np.array([0.003, 0.012, 0.0, 0.0])  # rad, gained in a second
_FIRST_SPEED = np.array([1.5, 0.3, 0.5, 0.4])  # box heights a second
_FIRST_TURNING = np.array([0.1, 0.02, 0.0, 0.0])  # rad/s
_FIRST_GROWTH = 0.4  # a second: what the vehicle drives past moves outwards as it grows
_MOST_GROWTH = 0.3  # in one step
_PERSPECTIVE = np.array([2.0, 2, 1, 1])  # the power of nearness by which each rate grows
_SHAPE_SECONDS = 1.0  # over which a box's width comes to grow as its height does
_TRIM_RATE = 5.0  # the doubt in a rate, a second, for what is trimmed off its value
# Detectors end the box of a cut-off object short of the picture's edge, its legs most of all.
_EDGE_PIXELS = 2.0
_EDGE_SHARES = np.array([0.02, 0.02, 0.02, 0.14])  # of the box's height

# The point of a box that is followed. It is high up, since legs are the first to be hidden.
_ANCHOR = np.array([0.5, 0.25])
_VALUE, _RATE, _VARIANCE, _COVARIANCE, _RATE_VARIANCE = range(5)


class Picture(NamedTuple):
    """The pixels that boxes are in."""

    width: float
    height: float
    focal: float

    @property
    def corners(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The least and the most that a box's four values can be."""
        return (0, 0, 0, 0), (self.width, self.height, self.width, self.height)

    def cuts(self, xyxy: Floats) -> NDArray[np.bool_]:
        """(N, 4): True for each edge of a box that is at the picture's edge."""
        slack = _EDGE_PIXELS + _EDGE_SHARES * (xyxy[:, 3:] - xyxy[:, 1:2])
        return xyxy * (1, 1, -1, -1) + (0, 0, self.width, self.height) < slack


def to_state(xyxy: Floats) -> Floats:
    """(N, 4) corners -> (N, 4) anchors and log sides."""
    sides = np.maximum(xyxy[:, 2:] - xyxy[:, :2], 0.5)
    return np.concatenate([xyxy[:, :2] + sides * _ANCHOR, np.log(sides)], axis=1)


def to_xyxy(boxes: Floats) -> Floats:
    sides = np.exp(boxes[:, 2:])
    corners = boxes[:, :2] - sides * _ANCHOR
    return np.concatenate([corners, corners + sides], axis=1)


def jitter(boxes: Floats) -> Floats:
    """(N, 4) variances of a detector's boxes."""
    sides = np.exp(boxes[:, 2:])
    in_sides = _JITTER**2 + (_JITTER_PIXELS / np.concatenate([sides, sides], axis=1)) ** 2
    in_sides[:, :2] *= sides**2
    return in_sides


class BoxFilter:
    def __init__(self) -> None:
        self._state = np.zeros((5, 0, 4))
        self._yaw_rate: float | None = None  # by odometry

    @property
    def boxes(self) -> Floats:
        return self._state[_VALUE]

    @property
    def variances(self) -> Floats:
        return self._state[_VARIANCE]

    def keep(self, rows: Rows) -> None:
        self._state = self._state.take(rows, axis=1)

    def add(self, boxes: Floats, picture: Picture) -> None:
        state = np.zeros((5, len(boxes), 4))
        state[_VALUE] = boxes
        state[_VARIANCE] = jitter(boxes)
        state[_RATE_VARIANCE] = (_FIRST_SPEED * _units(boxes)) ** 2
        state[_RATE_VARIANCE] += (_FIRST_TURNING * picture.focal) ** 2
        if np.isfinite(picture.width):
            off_centre = boxes[:, :2] - (picture.width / 2, picture.height / 2)
            state[_RATE, :, 0] = (self._yaw_rate or 0.0) * picture.focal
            state[_RATE_VARIANCE, :, :2] += (_FIRST_GROWTH * off_centre) ** 2
        self._state = np.concatenate([self._state, state], axis=1)

    def predict(self, seconds: float, picture: Picture) -> None:
        value, rate, variance, covariance, rate_variance = self._state
        # In perspective, an object that closes at a steady speed moves and grows ever faster.
        growth = np.minimum(np.maximum(rate[:, 3:] * seconds, -_MOST_GROWTH), _MOST_GROWTH)
        value += rate * (seconds * (1 + growth * (1, 1, 0.5, 0.5)))
        rate *= 1 + growth * _PERSPECTIVE
        rate[:, 2] += (rate[:, 3] - rate[:, 2]) * min(seconds / _SHAPE_SECONDS, 1)

        noise = (_ACCELERATION * _units(value)) ** 2 + (_TURNING * picture.focal) ** 2
        noise *= seconds
        variance += seconds * (
            2 * covariance + seconds * (rate_variance + noise / 3) + (_SHAKING * picture.focal) ** 2
        )
        covariance += seconds * (rate_variance + noise / 2)
        rate_variance += noise

    def trim(self, picture: Picture) -> Floats:
        """Cut the boxes to the picture, as a detector does. Returns the share left of each."""
        whole = to_xyxy(self.boxes)
        inside = np.minimum(np.maximum(whole, picture.corners[0]), picture.corners[1])
        if (whole == inside).all():
            return np.ones(len(whole))
        trimmed = to_state(inside)
        lost = trimmed - self.boxes
        self._state[_VALUE] = trimmed
        self._state[_VARIANCE] += lost**2
        # The edge of the picture changes how a box moves, all at once.
        self._state[_RATE_VARIANCE] += (lost * _TRIM_RATE) ** 2
        return np.exp(lost[:, 2] + lost[:, 3])

    def turn(self, yaw_rate: float | None, picture: Picture) -> None:
        """The rates hold the turning so far, so only a change in it is news."""
        if yaw_rate is not None and self._yaw_rate is not None:
            off_centre = (self.boxes[:, 0] - picture.width / 2) / picture.focal
            pixels_a_radian = picture.focal * (1 + off_centre**2)
            self._state[_RATE, :, 0] += (yaw_rate - self._yaw_rate) * pixels_a_radian
        self._yaw_rate = yaw_rate

    def shift(self, pixels: Floats) -> None:
        """Move all boxes right and down by (2,) pixels, as a jolt of the camera does."""
        self._state[_VALUE, :, :2] += pixels

    def correct(self, rows: Rows, boxes: Floats, noise: Floats) -> None:
        state = self._state.take(rows, axis=1)
        value, rate, variance, covariance, rate_variance = state
        total = variance + noise
        surprise = (boxes - value) / total
        value += variance * surprise
        rate += covariance * surprise
        rate_variance -= covariance**2 / total
        state[_VARIANCE : _COVARIANCE + 1] *= noise / total
        self._state[:, rows] = state


def _units(boxes: Floats) -> Floats:
    """(N, 4): one box height, in the units of each of a box's values."""
    units = np.ones(boxes.shape)
    units[:, :2] = np.exp(boxes[:, 3:])
    return units
