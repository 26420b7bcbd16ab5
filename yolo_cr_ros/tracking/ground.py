"""Estimates the ground ahead together with the height of everything that stands on it.

An object of height H at range r subtends a = H / r. Its feet are below the horizon by

    dip = a * camera_height / H + pitch + roll * bearing + bend * r + its own step / r

(Hoiem, Efros and Hebert's relation, with terms for ground that is not flat). That is linear in
1 / H and in the ground's terms, so one Kalman filter holds them all. Whatever all feet share
goes to the ground, and what one object keeps to itself goes to its height.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.tracking.sizes import ADULT, CHILD, CHILD_SHARE
from yolo_cr_ros.tracking.tracks import Floats, Rows, Table

# The shared terms: the mount's own error, a lurch, pitch with slope, roll with camber, and bend.
_GROUND_SIGMAS = np.array([*np.radians([0.3, 0.0, 0.5, 1.2]), 1.5e-4])
_GROUND_SECONDS = np.array([300.0, 5.0, 4.0, 8.0, 4.0])  # over which each forgets its value
_SHARED = len(_GROUND_SIGMAS)
# A hard stop or a bump pitches the camera far more than is usual. That term has no variance until
# the feet jump together, so it does not blur what they say of heights at other times.
_LURCH = 1
_LURCH_SIGMAS = 3.5  # in one frame
_LAG_SIGMAS = 1.5  # in the mean of the last few
_LAG_SECONDS = 0.2
_LAG_WORTH = 4.0  # the filter has already followed part of the way
# Each object adds two terms. Its smallness is its class's height over its own, and its step is
# how far its ground lies below the rest, as at a kerb, in standard deviations.
_SMALLNESS = slice(_SHARED, None, 2)
_STEP = slice(_SHARED + 1, None, 2)
_STEP_METRES = 0.06
_STEP_A_METRE = 0.002
_STEP_SECONDS = 6.0
_ENTRY_SIGMAS = 3.5  # feet further off are not on this ground: on a bridge, or behind a car
_SURPRISE_SIGMAS = 2.0  # feet that are further off than this count for less
_MOST_FEET = 24  # in one update, whose cost grows with their cube. The others take turns.

_CHILD_SMALLNESS = ADULT.height / CHILD.height
_AGE_MEANS = np.array([1.0, _CHILD_SMALLNESS])
_AGE_VARIANCES = (_AGE_MEANS * (ADULT.spread, CHILD.spread)) ** 2
_CHILD_LOG_ODDS = math.log(CHILD_SHARE / (1 - CHILD_SHARE))

_OBJECT = np.dtype(
    [
        ("person", bool),
        ("age", np.intp),  # 0 for an adult, 1 for a child
        ("unused", float),  # seconds since its feet had their turn
        ("refused", bool),
    ]
)


class Feet(NamedTuple):
    """Where objects meet the ground. Angles are tangents."""

    rows: Rows
    dips: Floats
    variances: Floats  # of the dips
    usual_dips: Floats  # what each box's size gives on flat ground, at its class's height
    # The same from the track, before this box. Noise in a box moves both its dip and its size,
    # and that must not pass for evidence.
    expected_dips: Floats
    ranges: Floats
    headings: Floats  # (N, 2): the cosine and sine of the bearing


class Ground:
    def __init__(self) -> None:
        self._mean = np.zeros(_SHARED)
        self._covariance = np.diag(_GROUND_SIGMAS**2)
        self._lag = 0.0  # the recent mean of the error that all feet share
        self._fresh = 1.0  # the latest frame's share in that mean
        self._objects: Table = np.zeros(0, _OBJECT)

    def keep(self, rows: Rows) -> None:
        own = _SHARED + 2 * rows[:, None] + (0, 1)
        terms = np.concatenate([np.arange(_SHARED), own.ravel()])
        self._mean = self._mean[terms]
        self._covariance = self._covariance.take(terms, axis=0).take(terms, axis=1)
        self._objects = self._objects.take(rows)

    def add(self, spreads: Floats, people: NDArray[np.bool_]) -> None:
        known = len(self._mean)
        self._mean = np.concatenate([self._mean, [1.0, 0.0] * len(spreads)])
        variances = np.ones(len(self._mean))
        variances[known::2] = spreads**2
        covariance = np.diag(variances)
        covariance[:known, :known] = self._covariance
        self._covariance = covariance

        objects = np.zeros(len(self._objects) + len(spreads), _OBJECT)
        objects[: len(self._objects)] = self._objects
        objects["person"][len(self._objects) :] = people
        objects["unused"][len(self._objects) :] = np.inf
        self._objects = objects

    def predict(self, seconds: float) -> None:
        kept = np.ones(len(self._mean))
        kept[:_SHARED] = np.exp(-seconds / _GROUND_SECONDS)
        kept[_STEP] = math.exp(-seconds / _STEP_SECONDS)
        noise = 1 - kept**2
        sigmas = _GROUND_SIGMAS.copy()
        sigmas[_LURCH] = self._mean[_LURCH]  # a lurch may last, and heights must not explain it
        noise[:_SHARED] *= sigmas**2
        self._mean *= kept
        self._covariance *= kept[:, None] * kept
        self._covariance.flat[:: len(kept) + 1] += noise
        self._objects["unused"] += seconds
        self._fresh = 1 - math.exp(-seconds / _LAG_SECONDS)

    @property
    def refused(self) -> NDArray[np.bool_]:
        """True for the objects whose feet are too far from this ground to be on it."""
        return self._objects["refused"]

    def correct(self, feet: Feet, usable: NDArray[np.bool_]) -> None:
        unused = self._objects["unused"]
        if len(feet.rows) > _MOST_FEET or not usable.all():
            turn = np.flatnonzero(usable)
            turn = turn[np.argsort(-unused[feet.rows[turn]], kind="stable")[:_MOST_FEET]]
            feet = Feet._make(values[turn] for values in feet)
        count = np.arange(len(feet.rows))
        own = _SHARED + 2 * feet.rows
        jacobian = np.zeros((len(count), len(self._mean)))
        jacobian[:, :_SHARED] = _shared_terms(feet.ranges, feet.headings)
        jacobian[count, own + 1] = _STEP_METRES / feet.ranges + _STEP_A_METRE
        errors = feet.dips - jacobian @ self._mean - feet.usual_dips * self._mean[own]
        jacobian[count, own] = feet.expected_dips

        new = np.isinf(unused[feet.rows]) | self.refused[feet.rows]
        shared = jacobian @ self._covariance
        variances = (shared * jacobian).sum(axis=1) + feet.variances
        if lurch := self._lurch_variance(errors[~new], variances[~new]):
            self._covariance[_LURCH, _LURCH] += lurch
            shared[:, _LURCH] += lurch * jacobian[:, _LURCH]
            variances += lurch * jacobian[:, _LURCH] ** 2

        noise = feet.variances + np.maximum(errors**2 / _SURPRISE_SIGMAS**2 - variances, 0)
        if new.any():
            refused = new & ~self._plausible(feet, errors, variances)
            noise[new] = feet.variances[new]
            noise[refused] = 1e6
            self._objects["refused"][feet.rows] = refused
        unused[feet.rows] = 0

        innovation = shared @ jacobian.T
        innovation[count, count] += noise
        gain = np.linalg.inv(innovation) @ shared
        self._mean += errors @ gain
        self._covariance -= shared.T @ gain
        self._covariance += self._covariance.T.copy()
        self._covariance /= 2

    def _lurch_variance(self, errors: Floats, variances: Floats) -> float:
        """What it takes to explain an error that the known feet share, at once or for a while."""
        if not len(errors):
            return 0.0
        weights = 1 / variances
        shared = float(weights @ errors / weights.sum())
        variance = float(1 / weights.mean())
        fresh = self._fresh
        self._lag += fresh * (shared - self._lag)
        sudden = shared**2 - _LURCH_SIGMAS**2 * variance
        lasting = self._lag**2 - _LAG_SIGMAS**2 * variance * fresh / (2 - fresh)
        return max(sudden, _LAG_WORTH * lasting, 0.0)

    def _plausible(self, feet: Feet, errors: Floats, variances: Floats) -> NDArray[np.bool_]:
        as_child = errors - feet.usual_dips * (_CHILD_SMALLNESS - 1)
        child_variances = variances + feet.usual_dips**2 * _AGE_VARIANCES[1]
        child = self._objects["person"][feet.rows]
        child &= as_child**2 < _ENTRY_SIGMAS**2 * child_variances
        return child | (errors**2 < _ENTRY_SIGMAS**2 * variances)

    def smallness(self) -> tuple[Floats, Floats]:
        """Each object's class height over its own, and the variance of that."""
        people = np.flatnonzero(self._objects["person"])
        doubt = self._choose_ages(people) if len(people) else 0.0
        variances = self._covariance.diagonal()[_SMALLNESS].copy()
        variances[people] += doubt
        return np.maximum(self._mean[_SMALLNESS], 0.2), variances

    def dips(self, ranges: Floats, headings: Floats) -> Floats:
        """What the ground's shape adds to the dip of feet at these places."""
        return _shared_terms(ranges, headings) @ self._mean[:_SHARED]

    def _choose_ages(self, people: Rows) -> Floats:
        """Give each person the likelier prior, adult or child.

        People's heights are not one bell curve. The evidence is what the filter knows beyond the
        prior that it holds, and is weighed under each of the two. Returns what the chance of the
        other one adds to the variance.
        """
        terms = _SHARED + 2 * people
        ages = self._objects["age"][people]
        variances = self._covariance[terms, terms]
        precision = (1 / variances - 1 / _AGE_VARIANCES[ages])[:, None]
        pull = (self._mean[terms] / variances - (_AGE_MEANS / _AGE_VARIANCES)[ages])[:, None]

        narrowing = 1 + precision * _AGE_VARIANCES
        means = (_AGE_MEANS + pull * _AGE_VARIANCES) / narrowing
        twice_log_evidence = (means**2 * narrowing - _AGE_MEANS**2) / _AGE_VARIANCES
        twice_log_evidence -= np.log(narrowing)
        log_odds = _CHILD_LOG_ODDS + twice_log_evidence @ (-0.5, 0.5)

        for index in np.flatnonzero((log_odds > 0) != ages):
            self._swap_prior(people[index])
        chance_of_other = 0.5 - 0.5 * np.tanh(abs(log_odds) / 2)
        return chance_of_other * (means[:, 1] - means[:, 0]) ** 2

    def _swap_prior(self, row: int) -> None:
        term = _SHARED + 2 * row
        old = self._objects["age"][row]
        new = 1 - old
        precision = 1 / _AGE_VARIANCES[new] - 1 / _AGE_VARIANCES[old]
        pull = _AGE_MEANS[new] / _AGE_VARIANCES[new] - _AGE_MEANS[old] / _AGE_VARIANCES[old]
        column = self._covariance[term].copy()
        scale = 1 + precision * column[term]
        self._mean += column * (pull - precision * self._mean[term]) / scale
        self._covariance -= np.outer(column, column) * (precision / scale)
        self._objects["age"][row] = new


def _shared_terms(ranges: Floats, headings: Floats) -> Floats:
    terms = np.empty((len(ranges), _SHARED))
    terms[:, :3] = headings[:, :1]
    terms[:, 3] = headings[:, 1]
    terms[:, 4] = ranges
    return terms
