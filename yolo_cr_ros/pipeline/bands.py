"""A closer look at the rows where distant objects are.

Most of a road frame is sky and tarmac, and nearly all that is small lies on a third of its rows.
So the canvas is drawn small, to show where such objects may be, and those rows are searched again,
enlarged, as a band. No horizon is assumed: road users on other rows get further bands.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yolo_cr_ros.backends.base import Floats
from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.model.logits import sigmoid
from yolo_cr_ros.pipeline.canvas import BAND_SHARE, Canvas, padded, whole_cells
from yolo_cr_ros.pipeline.points import Points
from yolo_cr_ros.thermal.images import Grey, resize_quickly

_BAND_ASPECT = 1 / 4
_MOST_BANDS = 8  # bounds the time of a frame with people on every row

# Logits before calibration. No threshold has a say, so that lowering one only ever adds boxes.
FAINT_LOGIT = -4.5  # a score of 0.01, which helps to place the first band
_HINT_LOGIT = -1.0  # a score of 0.27, which is worth a further band
_HINT_LOGITS = {"person": -3.0, "sign": math.inf, "light": math.inf}

# Shares of a band's height.
_SMALL = 0.55  # the canvas itself shows anything taller well enough
_RISE = 0.07  # signs and lights give the faintest hints, and hang above the rest
_NUDGE = 0.12  # how far the first band moves to take in an object astride its edge
_CUT_OFF = 0.0125  # a box this near a band's edge may be only a part of its object
_WELL_INSIDE = 0.05

_STEPS = 28  # places that are tried within one span of rows


class Band(NamedTuple):
    pixels: Grey
    # The rest is in the canvas's pixels.
    top: float  # infinite where the picture itself ends, as is the next
    bottom: float
    height: float
    scale: Floats  # with `shift`, takes xyxy from the band to the canvas
    shift: Floats

    def holds(self, xyxy: Floats, margin: float) -> np.ndarray:
        """Which boxes are inside by this share of its height."""
        inset = margin * self.height
        return (xyxy[:, 1] >= self.top + inset) & (xyxy[:, 3] <= self.bottom - inset)


def band_shape(input_size: int) -> tuple[int, int]:
    columns = round(input_size * BAND_SHARE)
    return whole_cells(columns * _BAND_ASPECT, columns)


class BandPlanner:
    def __init__(self, classes: Sequence[str], input_size: int) -> None:
        self._shape = band_shape(input_size)
        self._size = round(input_size * BAND_SHARE)
        hint_logits = [_HINT_LOGITS.get(canonical(name), _HINT_LOGIT) for name in classes]
        self._hint_logits = np.array(hint_logits, np.float32)

    def bands(self, canvas: Canvas, points: Points) -> list[Band]:
        """At least one, unless the canvas is searched whole. `points` go down to `FAINT_LOGIT`."""
        if canvas.picture is None:
            return []
        height = self._shape[0] / self._size * max(canvas.width, canvas.height)
        hints = _hints(points, _SMALL * height, canvas.height)
        middle = _busiest_row(hints, height) if len(hints.xyxy) else canvas.height / 2
        unseen = hints.where((hints.logits >= self._hint_logits).any(1))
        middle = _nudged(middle - _RISE * height, height, unseen)
        bands = [self._draw(canvas, canvas.picture, middle)]
        while len(bands) < _MOST_BANDS:
            unseen = unseen.where(~bands[-1].holds(unseen.xyxy, 0))
            if not len(unseen.xyxy):
                break
            # A small object whose middle is within this span is wholly inside the band.
            middle = _busiest_row(unseen, (1 - _SMALL) * height)
            bands.append(self._draw(canvas, canvas.picture, middle))
        return bands

    def _draw(self, canvas: Canvas, picture: Grey, middle: float) -> Band:
        """The band around this row of the canvas."""
        zoom = self._size / max(picture.shape)
        rows = min(max(int(self._shape[0] / zoom), 1), len(picture))
        to_canvas = canvas.height / len(picture)
        first = min(max(round(middle / to_canvas - rows / 2), 0), len(picture) - rows)
        pixels = resize_quickly(picture[first : first + rows], zoom)[: self._shape[0]]
        top = first * to_canvas
        height = rows * to_canvas
        return Band(
            padded(pixels, self._shape),
            top if first else -math.inf,
            top + height if first + rows < len(picture) else math.inf,
            height,
            np.array([canvas.width / pixels.shape[1], height / len(pixels)] * 2, np.float32),
            np.array([0, top] * 2, np.float32),
        )


def with_band(own: Points, band: Band, seen: Points) -> Points:
    """The band's whole boxes take the place of the small ones that were found there before."""
    xyxy = seen.xyxy * band.scale + band.shift
    closer = seen._replace(xyxy=xyxy).where(band.holds(xyxy, _CUT_OFF))
    small = own.heights < _SMALL * band.height
    return own.where(~(small & band.holds(own.xyxy, _WELL_INSIDE))).joined(closer)


def _hints(points: Points, tallest: float, rows: int) -> Points:
    """The points that suggest a small object in a picture of so many rows."""
    in_picture = (points.middle_rows >= 0) & (points.middle_rows < rows)
    return points.where(in_picture & (points.heights < tallest) & (points.best >= FAINT_LOGIT))


def _nudged(middle: float, height: float, hints: Points) -> float:
    """A band's middle, moved a little if that spares a further band for what it nearly holds."""
    reach = np.abs(hints.xyxy[:, 1::2] - middle).max(1)
    xyxy = hints.xyxy[reach < (0.5 + _NUDGE) * height]
    room = (0.5 - _WELL_INSIDE / 2) * height
    least = float(xyxy[:, 3].max(initial=-np.inf)) - room
    most = float(xyxy[:, 1].min(initial=np.inf)) + room
    return min(max(middle, least), most) if least <= most else middle


def _busiest_row(hints: Points, span: float) -> float:
    """The middle of the `span` rows that are nearest to the most hints."""
    rows = hints.middle_rows
    weights = np.sqrt(sigmoid(hints.best))  # many faint hints outweigh one plain object
    step = span / _STEPS
    middles = np.arange(0, rows.max() + step, step, dtype=np.float32)
    offsets = (rows - middles[:, None]) / np.float32(span / 2)
    return float(middles[((1 - offsets**2).clip(0) @ weights).argmax()])
