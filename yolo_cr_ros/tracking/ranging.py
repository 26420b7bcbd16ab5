"""Gives tracks their place and speed in metres.

A box's span from head to foot says how far off an object is in its own heights, whatever the
pitch. `ground` finds that height, and `motion` follows the positions that result.
"""

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.tracking.ground import Feet, Ground
from yolo_cr_ros.tracking.motion import MotionFilter, pooled_speeds
from yolo_cr_ros.tracking.mount import EgoMotion
from yolo_cr_ros.tracking.sight import (
    BOTTOM,
    PITCH_SIGMA,
    TOP,
    Geometry,
    Sight,
    look,
    whole_spans,
    without_roof,
)
from yolo_cr_ros.tracking.sizes import ADULT, UsualSize, usual_size
from yolo_cr_ros.tracking.tracks import Floats, Rows, Table, Tracks

# A detector's errors, as shares of the box's height or width, and in pixels on top.
_SPAN_JITTER = 0.045
_SIDE_JITTER = 0.06
_JITTER_PIXELS = 0.7
# One object's boxes are steady and another's jump about, so each track measures its own jitter, as
# a share of the usual variance. Errors last for several frames, so that is counted many times.
_FIRST_SHAKINESS = 0.25
_MOST_SHAKINESS = 4.0
_SHAKINESS_FRAMES = 5
_SHAKINESS_WORTH = 10.0
_LEAST_VARIANCE = 0.2
_FOOT_SHARE = 0.5  # of that error, which the ground filter allows the feet

_ASPECT_SECONDS = 0.5  # over which a box's width over height is averaged
# A box that has lost this much of its height and none of its width is half behind something.
_HALF_HIDDEN = 0.7
# Shares of the range that are added to its standard deviation.
_LASTING_ERROR = 0.015  # the part of a detector's error that does not average out
_DOUBTFUL_ERROR = 0.2  # for an object that is cut off, or does not stand where the ground is
_STEEPEST_UNKNOWN = 0.045  # rad by which the ground may be off what is estimated
_VAGUE_SPREAD = 0.3  # a class whose heights differ by more may have very low members
_GROUND_SIGMA = 0.1  # m
_NEAREST = 0.3  # m

_OBJECT = np.dtype(
    [
        ("usual_height", float),
        ("length", float),
        ("acceleration", float),
        ("height", float),
        ("height_variance", float),  # as a share of the height
        ("may_be_low", bool),  # a person can crouch, but a car's low feet mean a slope
        ("nearness", float),  # what its feet leave of the range that its size gives
        ("aspect", float),  # width over height
        ("seen_whole", float),  # seconds
        ("cut_off", bool),
        ("sightings", np.int64),
        ("surprise", float),  # of the latest box: the logarithm of its span over the expected one
        ("shakiness", float),
    ]
)


class Ranging:
    """Holds tracks that stand on the ground, and estimates them together."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._pixel = _JITTER_PIXELS / geometry.lens.focal
        self._ground = Ground()
        self._motion = MotionFilter()
        self._objects: Table = np.zeros(0, _OBJECT)
        self._rows: dict[int, int] = {}  # by id

    @property
    def count(self) -> int:
        return len(self._rows)

    def keep(self, ids: NDArray[np.int64]) -> None:
        kept = [each for each in ids.tolist() if each in self._rows]
        rows = np.array([self._rows[each] for each in kept], np.intp)
        self._rows = {each: row for row, each in enumerate(kept)}
        self._ground.keep(rows)
        self._motion.keep(rows)
        self._objects = self._objects.take(rows)

    def predict(self, seconds: float, ego: EgoMotion | None) -> None:
        self._ground.predict(seconds)
        self._motion.predict(seconds, self._objects["acceleration"], ego)

    def correct(
        self,
        ids: NDArray[np.int64],
        labels: list[str],
        xyxy: Floats,
        cut: NDArray[np.bool_],
        seconds: float,
    ) -> None:
        """Take one frame's boxes.

        Args:
            ids: Each box's track.
            labels: Its class.
            xyxy: (N, 4) boxes.
            cut: (N, 4) True for an edge at which the object goes out of sight.
            seconds: Since the last frame.
        """
        boxes, rows, known = self._admit(ids.tolist(), labels, xyxy, cut)
        sight = look(xyxy.take(boxes, axis=0), self._geometry)
        expected = np.maximum(np.hypot(*self._motion.states[rows[:known], :2].T), _NEAREST)
        expected = self._objects["height"][rows[:known]] / expected
        spans, errors = self._measure(rows, sight, cut.take(boxes, axis=0), expected, seconds)

        expected = np.concatenate([expected, spans[known:]])
        errors *= self._learn_jitter(rows, np.log(spans / expected), errors)
        self._find_heights(rows, sight, spans, expected, errors)

        ranges = self._objects["height"][rows] / spans
        may_be_low = self._objects["may_be_low"][rows]
        self._objects["nearness"][rows] = np.where(may_be_low, self._nearness(sight, ranges), 1)
        positions = sight.headings * ranges[:, None]
        across = np.hypot(_SIDE_JITTER * sight.widths, self._pixel) * ranges
        noise = _along_and_across(sight.headings, (errors * ranges) ** 2, across**2)
        if known:
            self._motion.correct(rows[:known], positions[:known], noise[:known])
        if known < len(rows):
            self._motion.add(positions[known:], noise[known:])

    def describe(self, tracks: Tracks) -> None:
        """Fill in the metres of those of `tracks` that it holds."""
        if not self._rows:
            return
        all_rows = np.array([self._rows.get(track, -1) for track in tracks.ids.tolist()], np.intp)
        into = np.flatnonzero(all_rows >= 0)
        rows = all_rows[into]
        objects = self._objects.take(rows)
        states = self._motion.states.take(rows, axis=0)
        covariances = self._motion.covariances.take(rows, axis=0)
        # A wrong height scales both the position and the velocity.
        doubtful = objects["cut_off"] | self._ground.refused[rows]
        scale = objects["height_variance"] + _LASTING_ERROR**2 + doubtful * _DOUBTFUL_ERROR**2
        covariances += scale[:, None, None] * states[:, :, None] * states[:, None]
        # The covariance stays, since one that is brought nearer may yet be on a steep slope.
        states *= objects["nearness"][:, None]
        states[:, 2] = pooled_speeds(states[:, 2], covariances[:, 2, 2])
        ranges = np.hypot(states[:, 0], states[:, 1])
        heights = objects["height"] * objects["nearness"]

        vectors = np.zeros((3, len(rows), 3))
        vectors[0, :, :2] = states[:, :2]
        vectors[1, :, :2] = states[:, 2:]
        vectors[2].T[:] = (
            objects["length"],
            heights * objects["aspect"],
            heights,
        )
        tracks.positions[into], tracks.velocities[into], tracks.sizes[into] = vectors

        matrices = np.zeros((2, len(rows), 3, 3))
        matrices[0, :, :2, :2] = covariances[:, :2, :2]
        matrices[1, :, :2, :2] = covariances[:, 2:, 2:]
        matrices[:, :, 2, 2] = _GROUND_SIGMA**2 + (PITCH_SIGMA * ranges) ** 2
        tracks.covariances[into], tracks.velocity_covariances[into] = matrices

        closing = -states[:, 2]
        never = np.full(len(rows), np.inf)
        ahead = np.maximum(states[:, 0], 0)
        tracks.times_to_collision[into] = np.divide(ahead, closing, out=never, where=closing > 0)

    def _admit(
        self, ids: list[int], labels: list[str], xyxy: Floats, cut: NDArray[np.bool_]
    ) -> tuple[list[int], Rows, int]:
        """The boxes with those of known tracks first, their rows, and how many are known."""
        known = []
        newcomers = {}
        for box, track in enumerate(ids):
            if track in self._rows:
                known.append(box)
            else:
                left, top, right, bottom = xyxy[box].tolist()
                whole = not (cut[box, TOP] or cut[box, BOTTOM])
                aspect = (right - left) / max(bottom - top, 1) if whole else 0.0
                newcomers[box] = usual_size(canonical(labels[box]), aspect)
                self._rows[track] = len(self._rows)
        if newcomers:
            self._add(list(newcomers.values()))
        boxes = [*known, *newcomers]
        return boxes, np.array([self._rows[ids[box]] for box in boxes], np.intp), len(known)

    def _add(self, sizes: list[UsualSize]) -> None:
        heights, spreads, widths, lengths, accelerations = np.array(sizes).T
        objects = np.zeros(len(self._objects) + len(sizes), _OBJECT)
        objects[: len(self._objects)] = self._objects
        new = objects[len(self._objects) :]
        new["usual_height"] = new["height"] = heights
        new["length"] = lengths
        new["acceleration"] = accelerations
        new["aspect"] = widths / heights
        new["shakiness"] = _FIRST_SHAKINESS
        people = np.array([size is ADULT for size in sizes])
        new["may_be_low"] = people | (spreads > _VAGUE_SPREAD)
        self._objects = objects
        self._ground.add(spreads, people)

    def _measure(
        self, rows: Rows, sight: Sight, cut: NDArray[np.bool_], expected: Floats, seconds: float
    ) -> tuple[Floats, Floats]:
        """Each object's span, and its relative error. `expected` is for the known ones."""
        objects = self._objects.take(rows)
        camera_heights = self._geometry.mount.height / objects["height"]
        spans = np.maximum(sight.feet - sight.heads, self._pixel)
        spans = without_roof(spans, camera_heights, objects["length"] / objects["height"])
        errors = np.hypot(_SPAN_JITTER, self._pixel / spans)

        known = len(expected)
        by_width = sight.widths[:known] / objects["aspect"][:known]
        cut[:known, BOTTOM] |= spans[:known] < _HALF_HIDDEN * np.minimum(expected, by_width)
        cut_off = cut[:, TOP] | cut[:, BOTTOM]
        self._objects["cut_off"][rows] = cut_off

        weights = seconds * ~cut.any(axis=1)
        watched = np.minimum(objects["seen_whole"], _ASPECT_SECONDS) + weights
        change = (sight.widths / spans - objects["aspect"]) * weights / np.maximum(watched, 1e-12)
        self._objects["seen_whole"][rows] = watched
        self._objects["aspect"][rows] = objects["aspect"] + change
        if not cut_off.any():
            return spans, errors

        slopes = self._ground.dips(objects["height"] / spans, sight.headings)
        level = sight._replace(feet=sight.feet - slopes, heads=sight.heads - slopes)
        whole, whole_errors = whole_spans(
            level, spans, cut, objects["aspect"], watched > 0, camera_heights
        )
        return np.where(cut_off, whole, spans), np.where(cut_off, whole_errors, errors)

    def _nearness(self, sight: Sight, ranges: Floats) -> Floats:
        """The share of its range by size, up to 1, that each object's feet allow.

        Nothing that stands is further off than the ground at its box's lower edge. Feet a little
        lower may be on a slope. The lower they are, the surer it is that the object is smaller
        than any of its class, as someone who crouches is.
        """
        by_size = self._geometry.mount.height / ranges
        excess = sight.feet - self._ground.dips(ranges, sight.headings) - by_size
        excess = np.maximum(excess, _STEEPEST_UNKNOWN)
        return by_size / (by_size + excess - _STEEPEST_UNKNOWN**2 / excess)

    def _learn_jitter(self, rows: Rows, surprises: Floats, usual_errors: Floats) -> Floats:
        """Returns how many times the usual error each box has.

        A change of speed makes the surprises grow smoothly, so it is their steps that count.
        """
        objects = self._objects
        steps = (surprises - objects["surprise"][rows]) / usual_errors
        sightings = objects["sightings"][rows] + 1
        shakiness = objects["shakiness"][rows]
        # The second box is a surprise in any case, since the speed was not known.
        shakiness += (
            (np.minimum(steps**2 / 2, _MOST_SHAKINESS) - shakiness)
            * (sightings > 2)
            / _SHAKINESS_FRAMES
        )
        objects["surprise"][rows] = surprises
        objects["sightings"][rows] = sightings
        objects["shakiness"][rows] = shakiness
        return np.sqrt(_LEAST_VARIANCE + _SHAKINESS_WORTH * shakiness)

    def _find_heights(
        self, rows: Rows, sight: Sight, spans: Floats, expected: Floats, errors: Floats
    ) -> None:
        objects = self._objects
        standing = ~objects["cut_off"][rows]
        if standing.any():
            camera_heights = self._geometry.mount.height / objects["usual_height"][rows]
            usual_dips = spans * camera_heights
            feet = Feet(
                rows,
                sight.feet,
                (_FOOT_SHARE * errors * np.maximum(expected, abs(sight.feet))) ** 2,
                usual_dips,
                expected * camera_heights,
                objects["height"][rows] / expected,
                sight.headings,
            )
            self._ground.correct(feet, standing)
        smallness, variances = self._ground.smallness()
        heights = objects["usual_height"] / smallness
        self._motion.rescale((heights / objects["height"])[: len(self._motion.states)])
        objects["height"] = heights
        objects["height_variance"] = variances / smallness**2


def _along_and_across(headings: Floats, along: Floats, across: Floats) -> Floats:
    """(N, 2, 2) covariances, from the variances along each line of sight and across it."""
    outer = headings[:, :, None] * headings[:, None]
    return (along - across)[:, None, None] * outer + across[:, None, None] * np.eye(2)
