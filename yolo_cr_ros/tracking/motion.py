"""Constant-velocity Kalman filters for objects on the ground, in the level frame."""

import math

import numpy as np

from yolo_cr_ros.tracking.mount import EgoMotion, yaw_rotation
from yolo_cr_ros.tracking.tracks import Floats, Rows

# Without odometry, the vehicle's turning looks like something that every object does.
_EGO_TURNING = 0.05  # rad/s, gained in a second
_FIRST_SPEEDS = np.array([12.0, 3.0])  # m/s, ahead and to the side
_TREND_SECONDS = 0.5
_TREND_WORTH = 8.0  # a second
_SETTLED_VARIANCE = 4.0**2
_SPEED_SPREAD = 2.0  # m/s
_STANDSTILL_WEIGHT = 0.05
_SURPRISE_SIGMAS = 2.5  # a position that is further off than this counts for less
# The filter's variances allow for the worst boxes. Most speeds are within this share of them.
_USUAL_SHARE = 0.4
_GROUP_SPREAD = 0.3  # m/s
_LONER_WEIGHT = 0.15  # the density, in s/m, of a speed that no other shares
_SIGNS = np.array([[1.0, -1], [-1, 1]])


class MotionFilter:
    def __init__(self) -> None:
        self.states = np.zeros((0, 4))  # x, y, and their rates relative to the vehicle
        self.covariances = np.zeros((0, 4, 4))
        self._trends = np.zeros((0, 2))  # m/s: the sum of the recent corrections to each velocity
        self._ego: EgoMotion | None = None

    def keep(self, rows: Rows) -> None:
        self.states = self.states.take(rows, axis=0)
        self._trends = self._trends.take(rows, axis=0)
        self.covariances = self.covariances.take(rows, axis=0)

    def add(self, positions: Floats, noise: Floats) -> None:
        states = np.zeros((len(positions), 4))
        states[:, :2] = positions
        states[:, 2:] = self._usual_velocity()
        covariances = np.zeros((len(positions), 4, 4))
        covariances[:, :2, :2] = noise
        covariances[:, 2:, 2:] = np.diag(_FIRST_SPEEDS**2)
        self.states = np.concatenate([self.states, states])
        self._trends = np.concatenate([self._trends, np.zeros(positions.shape)])
        self.covariances = np.concatenate([self.covariances, covariances])

    def _usual_velocity(self) -> tuple[float, float]:
        """Most things stand still or nearly so, and so come closer at the vehicle's own speed."""
        if self._ego:
            return -self._ego.forward, -self._ego.left
        # The mean of the others, drawn towards 0 while those are few or unsure.
        weights = 1 / (self.covariances[:, 2, 2] + _SPEED_SPREAD**2)
        return float(weights @ self.states[:, 2] / (weights.sum() + _STANDSTILL_WEIGHT)), 0.0

    def predict(self, seconds: float, accelerations: Floats, ego: EgoMotion | None) -> None:
        transition = np.eye(4)
        transition[0, 2] = transition[1, 3] = seconds
        # Corrections that keep going one way are a manoeuvre, and the filter must then be quicker.
        self._trends *= math.exp(-seconds / _TREND_SECONDS)
        noise = np.square(accelerations)[:, None] + _TREND_WORTH * np.square(self._trends)
        if ego and self._ego:
            turn = yaw_rotation(-seconds * (ego.yaw_rate + self._ego.yaw_rate) / 2)[:2, :2]
            transition[:2, 2:] = seconds * turn
            transition[:2, :2] = transition[2:, 2:] = turn
            self.states = self.states @ transition.T
            # What stays the same is an object's velocity over the ground.
            change = turn @ self._ego[:2] - ego[:2]
            self.states += np.concatenate([change * seconds / 2, change])
        else:
            self.states = self.states @ transition.T
            noise += (_EGO_TURNING * self.states[:, 1::-1]) ** 2
        self._ego = ego

        # Each axis's noise reaches its position and its velocity.
        spread = np.zeros((2, 4, 4))
        spread[0, ::2, ::2] = spread[1, 1::2, 1::2] = [
            [seconds**3 / 3, seconds**2 / 2],
            [seconds**2 / 2, seconds],
        ]
        self.covariances = transition @ self.covariances @ transition.T
        self.covariances += (noise @ spread.reshape(2, 16)).reshape(-1, 4, 4)

    def rescale(self, factors: Floats) -> None:
        """An object that proves smaller was nearer all along, which is not motion."""
        self.states *= factors[:, None]
        self.covariances *= factors[:, None, None] ** 2

    def correct(self, rows: Rows, positions: Floats, noise: Floats) -> None:
        covariances = self.covariances.take(rows, axis=0)
        errors = (positions - self.states[rows, :2])[:, :, None]
        inverse = _inverse(covariances[:, :2, :2] + noise)
        surprise = (errors * (inverse @ errors)).sum(axis=1, keepdims=True)
        inverse /= np.maximum(np.sqrt(surprise) / _SURPRISE_SIGMAS, 1)
        gain = covariances[:, :, :2] @ inverse
        corrections = (gain @ errors)[:, :, 0]
        self.states[rows] += corrections
        # Those of a new track only find its speed.
        settled = covariances[:, 2:3, 2] < _SETTLED_VARIANCE
        self._trends[rows] += settled * corrections[:, 2:]
        covariances -= gain @ covariances[:, :2]
        self.covariances[rows] = (covariances + covariances.transpose(0, 2, 1)) / 2


def pooled_speeds(speeds: Floats, variances: Floats) -> Floats:
    """Sharpen each object's speed by those of the others.

    Things move in groups: all that stands still, the traffic in a lane, people who walk together.
    So the others' speeds are a prior for each, beside the chance that it goes its own way. A sure
    speed hardly changes, and a new track's moves to the nearest group.
    """
    own = _USUAL_SHARE * variances[:, None]
    totals = own + (own.T + _GROUP_SPREAD**2)
    gaps = speeds - speeds[:, None]
    weights = np.exp(-0.5 * gaps**2 / totals) / np.sqrt(totals)
    np.fill_diagonal(weights, _LONER_WEIGHT)
    return speeds + (weights * gaps * own / totals).sum(axis=1) / weights.sum(axis=1)


def _inverse(matrices: Floats) -> Floats:
    """Of symmetric 2 by 2 matrices."""
    determinants = matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] ** 2
    return matrices[:, ::-1, ::-1] * _SIGNS / determinants[:, None, None]
