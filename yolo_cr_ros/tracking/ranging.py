"""Gives tracks their place and speed in metres.

A box's size says how far off an object is in its own heights, whatever the pitch. `ground` finds
that height, and `motion` follows the positions that result.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.tracking.ground import Feet, Ground
from yolo_cr_ros.tracking.lens import Lens
from yolo_cr_ros.tracking.motion import MotionFilter
from yolo_cr_ros.tracking.mount import EgoMotion, Mount
from yolo_cr_ros.tracking.sizes import ADULT, UsualSize, usual_size
from yolo_cr_ros.tracking.tracks import Floats, Rows, Tracks

_SIZE_JITTER = 0.045  # of a box's height, as a share of it
_FOOT_JITTER = 0.03
_SIDE_JITTER = 0.06  # of a box's middle, as a share of its width
_JITTER_PIXELS = 0.7
_WIDTH_JITTER = 0.08  # of a height that is read from the box's width
_WIDTH_SECONDS = 0.5
_PITCH_SIGMA = 0.012
_GROUND_SIGMA = 0.1  # m
_LASTING_ERROR = 0.03  # of range: the part of a detector's error that does not average out
_CUT_OFF_ERROR = 0.2  # of range, for an object that is only partly in the picture
_NEAREST = 0.3  # m

# The middles of a box's lower, upper, left and right edges, from its corners.
_EDGE_MIDDLES = (
    np.array(
        [
            [1, 0, 1, 0, 2, 0, 0, 0],
            [0, 0, 0, 2, 0, 1, 0, 1],
            [1, 0, 1, 0, 0, 0, 2, 0],
            [0, 2, 0, 0, 0, 1, 0, 1],
        ]
    )
    / 2
)
LEFT, TOP, RIGHT, BOTTOM = range(4)

_OBJECT = np.dtype(
    [
        ("usual_height", float),
        ("length", float),
        ("acceleration", float),
        ("height", float),
        ("height_variance", float),  # as a share of the height
        ("aspect", float),  # width over height
        ("seen_whole", float),  # seconds
        ("cut_off", bool),
    ]
)


class Geometry(NamedTuple):
    lens: Lens
    mount: Mount


class _Sight(NamedTuple):
    """Boxes as angles in the level frame. Each is a tangent: metres, a metre of range."""

    headings: Floats  # (N, 2): the cosine and sine of the bearing
    feet: Floats  # below the horizon
    heads: Floats
    widths: Floats


class Ranging:
    """Holds the tracks that stand on the ground."""

    def __init__(self, geometry: Geometry, airborne_classes: Sequence[str]) -> None:
        self.geometry = geometry
        self._airborne = {canonical(name) for name in airborne_classes}
        self._rows: dict[int, int] = {}  # by id
        self._pixel = _JITTER_PIXELS / geometry.lens.focal
        self._ground = Ground()
        self._motion = MotionFilter()
        self._objects = np.zeros(0, _OBJECT)

    def serves(self, geometry: Geometry, airborne_classes: Sequence[str]) -> bool:
        """Whether what it has estimated holds for these too."""
        lens, mount = self.geometry
        return (
            lens == geometry.lens
            and mount.height == geometry.mount.height
            and np.array_equal(mount.optical_to_level, geometry.mount.optical_to_level)
            and self._airborne == set(map(canonical, airborne_classes))
        )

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
        known_boxes = []
        newcomers = {}
        for box, (track, label) in enumerate(zip(ids.tolist(), labels, strict=True)):
            if track in self._rows:
                known_boxes.append(box)
            elif (name := canonical(label)) not in self._airborne:
                newcomers[box] = usual_size(name)
                self._rows[track] = len(self._rows)
        order = [*known_boxes, *newcomers]
        if not order:
            return
        if newcomers:
            self._add(list(newcomers.values()))
        rows = np.array([self._rows[track] for track in ids[order].tolist()])
        xyxy = xyxy.take(order, axis=0)
        cut = cut.take(order, axis=0)
        known = len(known_boxes)
        sight = self._look(xyxy)
        objects = self._objects.take(rows)
        spans = np.maximum(sight.feet - sight.heads, self._pixel)
        spans = self._without_roof(spans, sight.feet, objects)
        errors = np.hypot(_SIZE_JITTER, self._pixel / spans)
        cut_off = cut[:, TOP] | cut[:, BOTTOM]
        self._objects["cut_off"][rows] = cut_off
        self._learn_aspects(rows, sight.widths / spans, ~cut.any(axis=1), seconds)
        if cut_off.any():
            whole, whole_errors = self._complete(sight, spans, cut, objects)
            spans = np.where(cut_off, whole, spans)
            errors = np.where(cut_off, whole_errors, errors)

        ranges = objects["height"] / spans
        ranges[:known] = np.hypot(*self._motion.states[rows[:known], :2].T).clip(_NEAREST)
        self._find_heights(rows, sight, spans, ranges, ~cut_off)

        ranges = self._objects["height"][rows] / spans
        positions = sight.headings * ranges[:, None]
        across = np.hypot(_SIDE_JITTER * sight.widths, self._pixel) * ranges
        noise = _along_and_across(sight.headings, (errors * ranges) ** 2, across**2)
        if known:
            self._motion.correct(rows[:known], positions[:known], noise[:known])
        if newcomers:
            self._motion.add(positions[known:], noise[known:])

    def describe(self, tracks: Tracks) -> None:
        """Fill in the metres of those of `tracks` that stand on the ground."""
        all_rows = np.array([self._rows.get(track, -1) for track in tracks.ids.tolist()], np.intp)
        into = np.flatnonzero(all_rows >= 0)
        rows = all_rows[into]
        objects = self._objects.take(rows)
        states = self._motion.states.take(rows, axis=0)
        covariances = self._motion.covariances.take(rows, axis=0)
        # A wrong height scales both the position and the velocity.
        scale = objects["height_variance"] + _LASTING_ERROR**2
        scale += objects["cut_off"] * _CUT_OFF_ERROR**2
        covariances += scale[:, None, None] * states[:, :, None] * states[:, None]
        ranges = np.hypot(states[:, 0], states[:, 1])

        vectors = np.zeros((2, len(rows), 3))
        vectors[0, :, :2] = states[:, :2]
        vectors[1, :, :2] = states[:, 2:]
        matrices = np.zeros((2, len(rows), 3, 3))
        matrices[0, :, :2, :2] = covariances[:, :2, :2]
        matrices[1, :, :2, :2] = covariances[:, 2:, 2:]
        matrices[:, :, 2, 2] = _GROUND_SIGMA**2 + (_PITCH_SIGMA * ranges) ** 2
        tracks.positions[into] = vectors[0]
        tracks.velocities[into] = vectors[1]
        tracks.covariances[into] = matrices[0]
        tracks.velocity_covariances[into] = matrices[1]

        closing = -states[:, 2]
        never = np.full(len(rows), np.inf)
        ahead = np.maximum(states[:, 0], 0)
        tracks.times_to_collision[into] = np.divide(ahead, closing, out=never, where=closing > 0)
        tracks.sizes[into, 0] = objects["length"]
        tracks.sizes[into, 1] = objects["height"] * objects["aspect"]
        tracks.sizes[into, 2] = objects["height"]

    def _add(self, sizes: Sequence[UsualSize]) -> None:
        new = [
            (
                size.height,
                size.length,
                size.acceleration,
                size.height,
                size.spread**2,
                size.width / size.height,
                0.0,
                False,
            )
            for size in sizes
        ]
        self._objects = np.concatenate([self._objects, np.array(new, _OBJECT)], dtype=_OBJECT)
        spreads = np.array([size.spread for size in sizes])
        self._ground.add(spreads, np.array([size is ADULT for size in sizes]))

    def _look(self, xyxy: Floats) -> _Sight:
        lens, mount = self.geometry
        rays = lens.rays((xyxy @ _EDGE_MIDDLES).reshape(-1, 2)) @ mount.optical_to_level.T
        rays /= np.maximum(np.hypot(rays[:, :1], rays[:, 1:2]), 1e-6)
        foot, head, left, right = rays.reshape(-1, 4, 3).transpose(1, 0, 2)
        widths = np.hypot(left[:, 0] - right[:, 0], left[:, 1] - right[:, 1])
        return _Sight(foot[:, :2], -foot[:, 2], -head[:, 2], np.maximum(widths, self._pixel))

    def _without_roof(self, spans: Floats, feet: Floats, objects: NDArray[np.void]) -> Floats:
        """A camera above an object sees its roof too, which is no part of its height."""
        above = np.maximum(self.geometry.mount.height / objects["height"] - 1, 0)
        roof = 0.6 * objects["length"] / objects["height"]
        # spans = s + above * s * roof * s / (1 + roof * s), solved for s.
        square = roof * (1 + above)
        linear = 1 - roof * spans
        return 2 * spans / (linear + np.sqrt(linear**2 + 4 * square * spans))

    def _learn_aspects(
        self, rows: Rows, aspects: Floats, whole: NDArray[np.bool_], seconds: float
    ) -> None:
        rows = rows[whole]
        watched = np.minimum(self._objects["seen_whole"][rows], _WIDTH_SECONDS) + seconds
        self._objects["seen_whole"][rows] = watched
        known = self._objects["aspect"][rows]
        self._objects["aspect"][rows] = known + (aspects[whole] - known) * seconds / watched

    def _complete(
        self, sight: _Sight, spans: Floats, cut: NDArray[np.bool_], objects: NDArray[np.void]
    ) -> tuple[Floats, Floats]:
        """The full span of objects whose head or feet are out of sight, and its relative error.

        Their width tells it, and so does how far the end that shows is from the horizon.
        """
        by_width = np.maximum(sight.widths / objects["aspect"], spans)
        width_errors = np.where(objects["seen_whole"] > 0, _WIDTH_JITTER, 0.3)
        width_errors[cut[:, LEFT] | cut[:, RIGHT]] = 0.5

        feet_show = ~cut[:, BOTTOM]
        below_camera = self.geometry.mount.height / objects["height"] - ~feet_show
        dips = np.where(feet_show, sight.feet, sight.heads)
        dips -= self._ground.dips(objects["height"] / by_width, sight.headings)
        by_end = np.maximum(dips * below_camera / (below_camera**2 + 1e-6), spans)
        end_errors = np.hypot(_PITCH_SIGMA / spans, 0.06) / (abs(below_camera) + 1e-3)
        end_errors[cut[:, TOP] & cut[:, BOTTOM]] = np.inf

        weights = width_errors**-2 + end_errors**-2
        whole = (by_width / width_errors**2 + by_end / end_errors**2) / weights
        return whole, weights**-0.5

    def _find_heights(
        self,
        rows: Rows,
        sight: _Sight,
        spans: Floats,
        ranges: Floats,
        standing: NDArray[np.bool_],
    ) -> None:
        objects = self._objects
        if standing.any():
            in_heights = self.geometry.mount.height / objects["usual_height"][rows]
            usual_dips = spans * in_heights
            feet = Feet(
                rows,
                sight.feet,
                (_FOOT_JITTER * np.maximum(spans, usual_dips)) ** 2 + self._pixel**2,
                usual_dips,
                objects["height"][rows] / ranges * in_heights,
                ranges,
                sight.headings,
            )
            if not standing.all():
                feet = Feet(*(values[standing] for values in feet))
            self._ground.correct(feet)
        smallness, variances = self._ground.smallness()
        heights = objects["usual_height"] / smallness
        self._motion.rescale((heights / objects["height"])[: len(self._motion.states)])
        objects["height"] = heights
        objects["height_variance"] = variances / smallness**2


def _along_and_across(headings: Floats, along: Floats, across: Floats) -> Floats:
    """(N, 2, 2) covariances, from the variances along each line of sight and across it."""
    outer = headings[:, :, None] * headings[:, None]
    return (along - across)[:, None, None] * outer + across[:, None, None] * np.eye(2)
