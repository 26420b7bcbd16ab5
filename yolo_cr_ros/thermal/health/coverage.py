"""Which parts of a picture show a scene, judged on a grid of cells.

Averaging neighbours shrinks noise and leaves a scene, so a cell shows something if it has more
coarse texture than its fine texture explains. Texture is the mixed second difference, to which
vignetting, stripes, telemetry rows and straight borders add nothing.
"""

import math
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.thermal.health.ink import find_ink
from yolo_cr_ros.thermal.health.scanlines import Scanlines
from yolo_cr_ros.thermal.images import Grey

GRID = 16  # cells a side
Cells = NDArray[np.bool_]  # (GRID, GRID)

_LONGEST_SIDE = 200  # pixels at which fine texture is measured
_USUAL_REDUCTION = 4
# Coarse texture in grey levels must pass a share of the fine, plus a floor for rounding.
# White noise has a share of 0.5.
_FAINT_SHARE, _FAINT_FLOOR = 0.7, 0.12
_CLEAR_SHARE, _CLEAR_FLOOR = 0.85, 0.7
_BLOCKY_FLOOR = 1.3  # what JPEG's blocks make of smooth shading
_JPEG_BLOCKINESS = 2.0
_MOST_CELLS = 0.6
_MORE_THAN_CAPTIONS = 0.22
_TEXTURE_OF_TEXT = 15  # grey levels
_LEAST_SCENE = 0.04
_EVEN_GRAIN = 1.9  # from calm cells to the busiest; scenes have 3 and more
_INK_SHARE = 0.02  # of a cell
_MIDDLE_ROWS = slice(4, 12)  # where road users are
_OUTER_CELLS = (0, 1, 2, -3, -2, -1)
_STRIP_COLUMNS = 5
_LEAST_STRIP_TEXTURE = 1.5
_SMEARED_SLOPE = 1.5
# Blocks of cells that no healthy scene leaves empty: their rows and columns, the rows of the grid
# in which they are sought, and the least share that shows something. Sky and road may be plain,
# so most keep to the middle rows, where road users are.
_BLOCKS = (
    ((8, 4), _MIDDLE_ROWS, 0.22),
    ((4, 6), slice(5, 11), 0.15),
    ((1, 16), slice(6, 10), 0.13),
    ((7, 16), slice(0, 16), 0.08),
)
_SIZES = {
    "tenth": 0.1,
    "quarter": 0.25,
    "third": 0.33,
    "half": 0.5,
    "two thirds": 0.67,
    "four fifths": 0.8,
    "nine tenths": 0.9,
}


class Coverage:
    """The texture of a picture's cells.

    Args:
        grey: The picture.
        masked: The cells that are known to show the vehicle itself.
        step: The grey levels that one count of the sensor makes, if that is more than one.
    """

    def __init__(self, grey: Grey, masked: Cells, step: float = 1.0) -> None:
        self._grey = grey
        while max(grey.shape) > _LONGEST_SIDE and min(grey.shape) >= 4 * GRID:
            grey = halve(grey)
        self.thumbnail = grey
        # The less a picture was reduced, the more is left of its rounding and compression.
        step *= max(_USUAL_REDUCTION * len(grey) / len(self._grey), 1)
        values = grey.astype(np.float32)
        self._fine = _texture(values, 1)
        self._coarse = _texture(halve(values), 2)
        self._masked = masked
        self.texture = cv2.mean(self._fine)[0]  # jumps when most impairments set in
        self._faint = self._coarse > _FAINT_SHARE * self._fine + _FAINT_FLOOR
        beyond_noise = np.where(masked, 0, self._coarse - _CLEAR_SHARE * self._fine)
        self._clear = beyond_noise > _CLEAR_FLOOR * step
        self._strong = beyond_noise > _BLOCKY_FLOOR * step

    def is_blank(self) -> bool:
        """True if there is nothing but noise, shading, borders and burnt-in text."""
        textures = np.sort(self._coarse[~self._masked])
        count = len(textures)
        if not count:
            return False
        if textures[count * 19 // 20] < _EVEN_GRAIN * textures[count // 5]:
            return True
        # This settles most frames: text is harsh, and leaves the rest without even faint texture.
        widespread = np.count_nonzero(self._faint & ~self._masked) > _MOST_CELLS * count
        moderate = self._strong & (self._coarse < _TEXTURE_OF_TEXT)
        if widespread and np.count_nonzero(moderate) > _MORE_THAN_CAPTIONS * count:
            return False
        return bool(np.count_nonzero(self.shapes & ~_near_ink(self._grey)) < _LEAST_SCENE * count)

    @cached_property
    def shapes(self) -> Cells:
        """The cells in which something clearly stands out, be it a scene or text."""
        blocky = Scanlines(self._grey).blockiness() > _JPEG_BLOCKINESS
        return self._strong if blocky else self._clear

    def possible_road_users(self) -> Cells:
        """`shapes`, but for the picture's corners, where those of a black border stand out."""
        cells = self.shapes.copy()
        cells[np.ix_(_OUTER_CELLS, _OUTER_CELLS)] = False
        return cells

    def empty_part(self) -> str | None:
        """Where the picture shows nothing although it should."""
        return _part_filled_by(~self._faint & ~self._masked)

    def detail(self) -> float:
        """Fine texture over coarse in the busiest cells, less noise. It falls as blur grows."""
        inner = (slice(2, -2), slice(1, -1))
        fine, coarse = self._fine[inner].ravel() ** 2, self._coarse[inner].ravel() ** 2
        busiest = coarse.argsort()[-len(coarse) // 4 :]
        noise = np.sort(fine)[len(fine) // 10]
        signal = float(fine[busiest].sum() - len(busiest) * noise)
        return math.sqrt(max(signal, 0) / (float(coarse[busiest].sum()) or 1))

    def softest_strip(self) -> tuple[float, str]:
        """`detail` in the upright strip of the picture that has least, and the strip's name."""
        fine, coarse = self._fine**2, self._coarse**2
        noise = np.sort(fine, None)[fine.size // 10]
        strip = np.ones(_STRIP_COLUMNS) / _STRIP_COLUMNS / len(fine[_MIDDLE_ROWS])
        signals = np.convolve((fine[_MIDDLE_ROWS] - noise).sum(0), strip, "valid")
        shapes = np.convolve(coarse[_MIDDLE_ROWS].sum(0), strip, "valid")
        has_shapes = shapes > max(_LEAST_STRIP_TEXTURE**2, 4 * noise)
        ratios = np.where(has_shapes, signals / (shapes + 1e-6), 1)
        start = int(ratios.argmin())
        name = ("left", "middle", "right")[3 * start // len(ratios)]
        return math.sqrt(max(ratios[start], 0)), f"the {name} part"

    def smeared_share(self) -> float:
        """How much of the middle rows is smooth slopes with no detail near, as behind a drop."""
        band = self.thumbnail[len(self.thumbnail) * 5 // GRID : len(self.thumbnail) * 11 // GRID]
        detail = cv2.convertScaleAbs(cv2.Laplacian(band, cv2.CV_16S))
        nearby = cv2.dilate(detail, np.ones((9, 9), np.uint8))
        slope = cv2.morphologyEx(
            cv2.blur(band, (3, 3)), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)
        )
        least = cv2.convertScaleAbs(nearby, alpha=_SMEARED_SLOPE, beta=_SMEARED_SLOPE - 0.25)
        return np.count_nonzero(slope > least) / band.size


def halve(image: NDArray[Any]) -> NDArray[Any]:
    """The mean of each 2x2 block, by OpenCV's quick path for whole blocks."""
    rows, columns = (side // 2 for side in image.shape)
    whole_blocks = image[: 2 * rows, : 2 * columns]
    return cv2.resize(whole_blocks, (columns, rows), interpolation=cv2.INTER_AREA)


def touches(cells: Cells, xyxy: NDArray[np.float32], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """True for boxes in a picture of `shape` that reach into any of the cells."""
    corners = (xyxy * GRID / np.tile(shape[::-1], 2)).astype(int).clip(0, GRID - 1)
    reached = [
        cells[top : bottom + 1, left : right + 1].any() for left, top, right, bottom in corners
    ]
    return np.array(reached, bool)


def name_part(cells: Cells) -> str:
    """Words such as "the lower two thirds", for where the cells are and how many."""
    row_shares, column_shares = cells.mean(1), cells.mean(0)
    down = _name_extent(row_shares, "upper", "lower")
    across = _name_extent(column_shares, "left", "right")
    if not down and not across:
        return "most" if cells.mean() > 0.5 else "parts"
    place = down if down == across else f"{down} {across}".strip()
    size = min(_SIZES, key=lambda name: abs(_SIZES[name] - cells.mean()))
    return f"the {place} {size}"


def _name_extent(shares: NDArray[np.float64], start: str, end: str) -> str:
    filled = np.flatnonzero(shares >= shares.max() / 2)
    at_start = filled[0] <= 1
    at_end = filled[-1] >= GRID - 2
    if at_start and at_end:
        return ""
    if at_start or at_end:
        return start if at_start else end
    return "middle"


def _part_filled_by(cells: Cells) -> str | None:
    if np.count_nonzero(cells[_MIDDLE_ROWS]) < GRID * 0.8:  # too few to fill any block
        return None
    for (rows, columns), sought, least_share in _BLOCKS:
        totals = cv2.integral(cells[sought].view(np.uint8))
        in_rows = totals[rows:] - totals[:-rows]
        counts = in_rows[:, columns:] - in_rows[:, :-columns]
        if counts.max() > (1 - least_share) * rows * columns:
            top, left = np.unravel_index(counts.argmax(), counts.shape)
            top += sought.start
            _, patches = cv2.connectedComponents(cells.view(np.uint8), connectivity=4)
            block = patches[top : top + rows, left : left + columns]
            return name_part(patches == np.bincount(block[block > 0]).argmax())
    return None


def _texture(values: NDArray[np.float32], lag: int) -> NDArray[np.float32]:
    across = values[:, lag:] - values[:, :-lag]
    mixed = np.zeros_like(values)
    cv2.absdiff(across[lag:], across[:-lag], mixed[lag // 2 : -1, lag // 2 : -1])
    return cv2.resize(mixed, (GRID, GRID), interpolation=cv2.INTER_AREA)


def _near_ink(grey: Grey) -> Cells:
    """Cells at or beside burnt-in text and borders."""
    ink = find_ink(np.ascontiguousarray(grey[::2, ::2]))
    shares = cv2.resize(ink.astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA)
    return cv2.dilate(shares, np.ones((3, 3), np.uint8)) > _INK_SHARE
