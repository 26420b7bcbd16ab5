"""Constant-velocity Kalman filters for objects on the ground, in the level frame."""

import numpy as np

from yolo_cr_ros.tracking.mount import EgoMotion, yaw_rotation
from yolo_cr_ros.tracking.tracks import Floats, Rows

# Without odometry, what the vehicle does looks like something that every object does.
_EGO_ACCELERATION = 1.0  # m/s, gained in a second
_EGO_TURNING = 0.05  # rad/s, gained in a second
_FIRST_SPEEDS = np.array([7.0, 3.0])  # m/s, ahead and to the side
_SURPRISE_SIGMAS = 2.5
_SIGNS = np.array([[1.0, -1], [-1, 1]])


class MotionFilter:
    def __init__(self) -> None:
        self.states = np.zeros((0, 4))  # x, y, and their rates relative to the vehicle
        self.covariances = np.zeros((0, 4, 4))
        self._ego: EgoMotion | None = None

    def keep(self, rows: Rows) -> None:
        self.states = self.states.take(rows, axis=0)
        self.covariances = self.covariances.take(rows, axis=0)

    def add(self, positions: Floats, noise: Floats) -> None:
        states = np.zeros((len(positions), 4))
        states[:, :2] = positions
        states[:, 2:] = self._usual_velocity()
        covariances = np.zeros((len(positions), 4, 4))
        covariances[:, :2, :2] = noise
        covariances[:, 2:, 2:] = np.diag(_FIRST_SPEEDS**2)
        self.states = np.concatenate([self.states, states])
        self.covariances = np.concatenate([self.covariances, covariances])

    def _usual_velocity(self) -> tuple[float, float]:
        """Most things stand still or nearly so, and so come closer at the vehicle's own speed."""
        if self._ego:
            return -self._ego.forward, -self._ego.left
        weights = 1 / (self.covariances[:, 2, 2] + 4)
        return weights @ self.states[:, 2] / (weights.sum() + 0.05), 0.0

    def predict(self, seconds: float, accelerations: Floats, ego: EgoMotion | None) -> None:
        transition = np.eye(4)
        transition[0, 2] = transition[1, 3] = seconds
        noise = np.zeros((len(self.states), 2))
        noise += accelerations[:, None] ** 2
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
            noise += (_EGO_TURNING * self.states[:, 1::-1]) ** 2 + (_EGO_ACCELERATION**2, 0)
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
        self.states[rows] += (gain @ errors)[:, :, 0]
        covariances -= gain @ covariances[:, :2]
        self.covariances[rows] = (covariances + covariances.transpose(0, 2, 1)) / 2


def _inverse(matrices: Floats) -> Floats:
    """Of symmetric 2 by 2 matrices."""
    determinants = matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] ** 2
    return matrices[:, ::-1, ::-1] * _SIGNS / determinants[:, None, None]
