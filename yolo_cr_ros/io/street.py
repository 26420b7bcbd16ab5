"""A drawn thermal street, for the demo, the benchmark and tests. No weights are trained on it."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.io.source import USUAL_RATE, Shot, Source
from yolo_cr_ros.io.truth import Box, Truth

ROWS, COLUMNS = 512, 640
_FOCAL, _HORIZON, _CAMERA_HEIGHT = 640.0, 236.0, 1.5
_OVERSAMPLE = 2
# Warmth is drawn as 0..255, then shifted and stretched into a raw camera's counts.
_RAW_OFFSET, _RAW_GAIN, _NOISE = 7000.0, 2.2, 3.0

Canvas = NDArray[np.uint8]


class Street(Source):
    """16-bit frames at 30 Hz of people and cars that move, with their true boxes."""

    def __init__(self, frames: int = 90) -> None:
        super().__init__("the drawn street", frames)
        self._backdrop = _backdrop(np.random.default_rng(1))

    def __iter__(self) -> Iterator[Shot]:
        return map(self.shot, range(self.count or 0))

    def shot(self, number: int) -> Shot:
        seconds = number / USUAL_RATE
        drift = 2 * np.sin(seconds / 2)  # back and forth, so that any length stays in view
        canvas = self._backdrop.copy()
        drawn = [
            ("car", _car(_Pen(canvas, -2.6, 36 - 2 * drift))),
            ("person", _person(_Pen(canvas, 7.2, 24 + drift), seconds + 0.3)),
            ("person", _person(_Pen(canvas, -5.4 + 0.4 * drift, 18), seconds)),
            ("car", _car(_Pen(canvas, 0.7, 15 + drift))),
            ("person", _person(_Pen(canvas, 5.0, 12.5 + 0.3 * drift), seconds + 0.6)),
        ]
        scene = cv2.resize(canvas, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA).astype(np.float32)
        noise = np.random.default_rng(number).standard_normal(scene.shape, np.float32) * _NOISE
        raw = cv2.GaussianBlur(scene, (0, 0), 0.8) * _RAW_GAIN + _RAW_OFFSET + noise
        truth = Truth.of(
            [Box(label, xyxy, track=track) for track, (label, xyxy) in enumerate(drawn)]
        )
        return Shot(self.name, raw.astype(np.uint16), round((1 + seconds) * 1e9), truth=truth)


class _Pen:
    """Draws in metres, right and up from a spot on the ground."""

    def __init__(self, canvas: Canvas, right: float, ahead: float) -> None:
        self._canvas, self._scale = canvas, _FOCAL / ahead
        self._origin = np.array(
            [COLUMNS / 2 + right * self._scale, _HORIZON + _CAMERA_HEIGHT * self._scale]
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


def _backdrop(rng: np.random.Generator) -> Canvas:
    rows, columns = ROWS * _OVERSAMPLE, COLUMNS * _OVERSAMPLE
    sky_to_road = np.interp(
        np.arange(rows) / _OVERSAMPLE, [0, _HORIZON, _HORIZON + 1, ROWS], [10, 70, 112, 140]
    )
    canvas = np.repeat(sky_to_road[:, None], columns, 1).astype(np.uint8)
    for side in (-1, 1):
        far, near = _Pen(canvas, 4.2 * side, 400), _Pen(canvas, 4.2 * side, 3)
        verge = np.vstack([far.pixels((0, 0), (400 * side, 0)), near.pixels((9 * side, 0), (0, 0))])
        cv2.fillPoly(canvas, [(verge * _OVERSAMPLE).astype(np.int32)], (108,), cv2.LINE_AA)
    for ahead in np.geomspace(170, 30, 9):
        for side in (-1, 1):
            house, height = _Pen(canvas, 19 * side, ahead), rng.uniform(6, 12)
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
