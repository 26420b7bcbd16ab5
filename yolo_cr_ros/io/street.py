"""A drawn thermal street, for the demo, the benchmark and tests. No weights are trained on it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.io.source import CAMERA_FRAME, USUAL_RATE, Source, SourceFrame, Vehicle
from yolo_cr_ros.io.truth import Box, Truth
from yolo_cr_ros.tracking.lens import Lens
from yolo_cr_ros.tracking.mount import LEVEL_CAMERA, Odometry
from yolo_cr_ros.tracking.transforms import StaticTransforms, pose_matrix

ROWS = 512
COLUMNS = 640
_FOCAL = 640.0
_HORIZON = 236.0
_CAMERA_HEIGHT = 1.5
_CAMERA_MATRIX = [_FOCAL, 0.0, COLUMNS / 2 - 0.5, 0.0, _FOCAL, _HORIZON - 0.5, 0.0, 0.0, 1.0]
_OVERSAMPLE = 2
# Warmth is drawn as 0..255, then shifted and stretched into a raw camera's counts.
_RAW_OFFSET = 7000.0
_RAW_GAIN = 2.2
_NOISE = 3.0

Warmth = NDArray[np.uint8]
Drawn = list[tuple[str, tuple[float, float, float, float]]]  # each class and box, furthest first


class Street(Source):
    """16-bit frames at 30 Hz of people and cars that move, with their true boxes."""

    def __init__(self, frames: int = 90) -> None:
        super().__init__("the drawn street", frames)
        self._backdrop = _backdrop(np.random.default_rng(1))

    def __iter__(self) -> Iterator[SourceFrame]:
        return map(self.frame, range(self.count or 0))

    def frame(self, number: int) -> SourceFrame:
        seconds = number / USUAL_RATE
        canvas, drawn = self._draw(seconds)
        scene = cv2.resize(canvas, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA).astype(np.float32)
        noise = np.random.default_rng(number).standard_normal(scene.shape, np.float32) * _NOISE
        raw = cv2.GaussianBlur(scene, (0, 0), 0.8) * _RAW_GAIN + _RAW_OFFSET + noise
        boxes = [Box(label, xyxy, track=track) for track, (label, xyxy) in enumerate(drawn)]
        stamp_ns = round((1 + seconds) * 1e9)
        return SourceFrame(
            self.name, raw.astype(np.uint16), stamp_ns, truth=Truth.of(boxes), number=number
        )

    def _draw(self, seconds: float) -> tuple[Warmth, Drawn]:
        drift = 2 * np.sin(seconds / 2)  # back and forth, so that any length stays in view
        canvas = self._backdrop.copy()
        return canvas, [
            ("car", _car(_Pen(canvas, -2.6, 36 - 2 * drift))),
            ("person", _person(_Pen(canvas, 7.2, 24 + drift), seconds + 0.3)),
            ("person", _person(_Pen(canvas, -5.4 + 0.4 * drift, 18), seconds)),
            ("car", _car(_Pen(canvas, 0.7, 15 + drift))),
            ("person", _person(_Pen(canvas, 5.0, 12.5 + 0.3 * drift), seconds + 0.6)),
        ]


class Crossing(Street):
    """Four seconds' drive towards someone who crosses the road, with a hard dip on the way.

    Like a vehicle's bag, it comes with a calibration, a mount and odometry.
    """

    SPEED = 6.0  # m/s
    _DIP = math.radians(3)

    def __init__(self) -> None:
        super().__init__(round(4 * USUAL_RATE))
        mount = pose_matrix(LEVEL_CAMERA, (0, 0, _CAMERA_HEIGHT))
        self._vehicle = Vehicle(
            lens=Lens(_CAMERA_MATRIX, (COLUMNS, ROWS)),
            transforms=StaticTransforms({CAMERA_FRAME: ("base_link", mount)}),
        )

    @classmethod
    def pedestrian(cls, seconds: float) -> tuple[float, float]:
        """Metres right and ahead of the camera."""
        return 4.2 - 1.3 * seconds, 31 - cls.SPEED * seconds

    def camera_info(self) -> dict[str, Any]:
        return {
            "width": COLUMNS,
            "height": ROWS,
            "k": _CAMERA_MATRIX,
            "d": [0.0] * 5,
            "distortion_model": "plumb_bob",
        }

    def frame(self, number: int) -> SourceFrame:
        frame = super().frame(number)
        odometry = Odometry(frame.stamp_ns or 0, "base_link", (self.SPEED, 0, 0), (0, 0, 0))
        return replace(frame, vehicle=replace(self._vehicle, odometry=odometry))

    def _draw(self, seconds: float) -> tuple[Warmth, Drawn]:
        driven = self.SPEED * seconds
        dip = self._DIP * math.sin(math.pi * min(max(seconds - 1.2, 0) / 1.6, 1))
        horizon = _HORIZON - _FOCAL * math.tan(dip)
        # The houses are far enough off to be drawn once and then enlarged.
        zoom = 1 / (1 - driven / 110)
        shift = (COLUMNS / 2 * (1 - zoom), horizon - _HORIZON * zoom)
        warp = np.column_stack([np.eye(2) * zoom, np.multiply(shift, _OVERSAMPLE)])
        size = self._backdrop.shape[::-1]
        canvas = cv2.warpAffine(self._backdrop, warp, size, borderMode=cv2.BORDER_REPLICATE)

        def pen(right: float, ahead: float) -> _Pen:
            return _Pen(canvas, right, ahead, horizon)

        return canvas, [
            ("car", _car(pen(-2.4, 62 - driven - 5 * seconds))),
            ("person", _person(pen(7.0, 44 - driven), seconds + 0.3)),
            ("person", _person(pen(-6.4, 42 - driven), seconds)),
            ("person", _person(pen(-5.2, 40 - driven), seconds + 0.6)),
            ("person", _person(pen(*self.pedestrian(seconds)), seconds)),
        ]


class _Pen:
    """Draws in metres, right and up from a spot on the ground."""

    def __init__(
        self, canvas: Warmth, right: float, ahead: float, horizon: float = _HORIZON
    ) -> None:
        self._canvas = canvas
        self._scale = _FOCAL / ahead
        self._origin = np.array(
            [COLUMNS / 2 + right * self._scale, horizon + _CAMERA_HEIGHT * self._scale]
        )

    def pixels(self, *points: tuple[float, float]) -> NDArray[np.float64]:
        return self._origin + np.array(points) * (self._scale, -self._scale)

    def polygon(self, warmth: float, *points: tuple[float, float]) -> None:
        cv2.fillPoly(self._canvas, [self._fine(*points)], (warmth,), cv2.LINE_AA)

    def slab(self, warmth: float, left: float, bottom: float, right: float, top: float) -> None:
        self.polygon(warmth, (left, bottom), (right, bottom), (right, top), (left, top))

    def stroke(self, warmth: float, width: float, *points: tuple[float, float]) -> None:
        """With round ends, so that one point twice is a disc."""
        thickness = max(round(width * self._scale * _OVERSAMPLE), 1)
        cv2.polylines(self._canvas, [self._fine(*points)], False, (warmth,), thickness, cv2.LINE_AA)

    def box(self, half_width: float, height: float) -> tuple[float, float, float, float]:
        left, top, right, bottom = self.pixels((-half_width, height), (half_width, 0)).flat
        return float(left), float(top), float(right), float(bottom)

    def _fine(self, *points: tuple[float, float]) -> NDArray[np.int32]:
        return np.rint(self.pixels(*points) * _OVERSAMPLE).astype(np.int32)


def _person(pen: _Pen, seconds: float) -> tuple[float, float, float, float]:
    stride = 0.12 + 0.08 * np.sin(6 * seconds)
    for side in (-1, 1):
        pen.stroke(205, 0.16, (0.08 * side, 0.9), (0.8 * stride * side, 0.5), (stride * side, 0.08))
        pen.stroke(215, 0.1, (0.2 * side, 1.4), (0.27 * side, 1.1), (0.26 * side, 0.85))
    pen.stroke(190, 0.35, (0, 1.32), (0, 0.98))
    pen.stroke(240, 0.2, (0, 1.65), (0, 1.6))
    return pen.box(0.33, 1.76)


def _car(pen: _Pen) -> tuple[float, float, float, float]:
    pen.slab(205, -0.8, 0.12, 0.8, 0.4)
    pen.polygon(
        150, (-0.9, 0.32), (0.9, 0.32), (0.9, 0.9), (0.62, 1.45), (-0.62, 1.45), (-0.9, 0.9)
    )
    pen.polygon(85, (-0.7, 1.0), (0.7, 1.0), (0.55, 1.37), (-0.55, 1.37))
    pen.slab(170, -0.88, 0.34, 0.88, 0.55)
    pen.slab(115, -0.25, 0.62, 0.25, 0.78)
    for side in (-1, 1):
        pen.stroke(230, 0.24, (0.74 * side, 0.12), (0.74 * side, 0.24))
        pen.stroke(195, 0.14, (0.55 * side, 0.84), (0.8 * side, 0.84))
        pen.stroke(150, 0.1, (0.88 * side, 1.02), (0.96 * side, 1.02))
    pen.stroke(255, 0.14, (0.42, 0.28), (0.42, 0.28))
    return pen.box(0.95, 1.46)


def _backdrop(rng: np.random.Generator) -> Warmth:
    rows = ROWS * _OVERSAMPLE
    columns = COLUMNS * _OVERSAMPLE
    sky_to_road = np.interp(
        np.arange(rows) / _OVERSAMPLE, [0, _HORIZON, _HORIZON + 1, ROWS], [10, 70, 112, 140]
    )
    canvas = np.repeat(sky_to_road[:, None], columns, 1).astype(np.uint8)
    for side in (-1, 1):
        far = _Pen(canvas, 4.2 * side, 400)
        near = _Pen(canvas, 4.2 * side, 3)
        verge = np.vstack([far.pixels((0, 0), (400 * side, 0)), near.pixels((9 * side, 0), (0, 0))])
        cv2.fillPoly(canvas, [(verge * _OVERSAMPLE).astype(np.int32)], (108,), cv2.LINE_AA)
    for ahead in np.geomspace(170, 30, 9):
        for side in (-1, 1):
            house = _Pen(canvas, 19 * side, ahead)
            height = rng.uniform(6, 12)
            house.slab(rng.uniform(92, 116), -6, 0, 6, height)
            for floor in np.arange(3.6, height - 2, 3):
                for window in (-4.6, -1, 2.6):
                    house.slab(rng.uniform(84, 104), window, floor, window + 1.5, floor + 1.5)
            tree = _Pen(canvas, 10.5 * side, ahead * 0.92)
            tree.stroke(118, 0.35, (0, 0), (0, 4))
            for x, y in rng.normal((0, 5.6), (1.1, 1.0), (900, 2)):
                tree.stroke(rng.uniform(80, 108), 0.22, (x, y), (x + rng.normal(0, 0.2), y + 0.15))
    texture = sum(
        cv2.resize(
            rng.normal(0, 1.6, (cells * 2, cells)), (columns, rows), interpolation=cv2.INTER_CUBIC
        )
        for cells in (8, 30, 110)
    )
    return (canvas + texture).clip(0, 255).astype(np.uint8)
