"""Which parts of a picture show a scene, judged on a grid of cells.

Averaging neighbours shrinks noise and leaves a scene, so a cell shows something if it has more
coarse texture than its fine texture explains. Texture is the mixed second difference, to which
vignetting, stripes, telemetry rows and straight borders add nothing.
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.thermal.images import Grey

GRID = 16  # cells a side
Cells = NDArray[np.bool_]  # (GRID, GRID)

_LONGEST_SIDE = 200  # pixels at which fine texture is measured
# Coarse texture in grey levels must pass a share of the fine, plus a floor for rounding.
# White noise has a share of 0.5.
_FAINT_SHARE, _FAINT_FLOOR = 0.7, 0.12
_CLEAR_SHARE, _CLEAR_FLOOR = 0.85, 0.5
_BLOCKY_FLOOR = 1.3  # what JPEG's blocks make of smooth shading
_SURELY_A_SCENE = 0.5  # a share of clear cells that no text or border reaches
_LEAST_SCENE = 0.04
_FEATURELESS_SHARE = 0.8
_EVEN_GRAIN = 1.9  # from calm cells to the busiest; scenes have 3 and more
_INK_TOLERANCE = 0.04  # of the picture's range
_INK_CONTRAST = 40  # grey levels
_INK_SHARE = 0.02  # of a cell
_MIDDLE_ROWS = slice(4, 12)  # where road users are
_STRIP_COLUMNS = 5
_LEAST_STRIP_TEXTURE = 1.5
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
    """The texture of a picture's cells. `masked` cells are known to show the vehicle itself."""

    def __init__(self, grey: Grey, masked: Cells) -> None:
        while max(grey.shape) > _LONGEST_SIDE and min(grey.shape) >= 4 * GRID:
            grey = halve(grey)
        self.thumbnail = grey
        values = grey.astype(np.float32)
        self._fine = _texture(values, 1)
        self._coarse = _texture(halve(values), 2)
        self._masked = masked
        self._faint = self._coarse > _FAINT_SHARE * self._fine + _FAINT_FLOOR
        self._clear = self._coarse > _CLEAR_SHARE * self._fine + _CLEAR_FLOOR

    def is_blank(self, grey: Grey, blocky: bool) -> bool:
        """True if there is nothing but noise, shading, borders and burnt-in text."""
        textures = np.sort(self._coarse[~self._masked])
        count = len(textures)
        if not count:
            return False
        if textures[count * 19 // 20] < _EVEN_GRAIN * textures[count // 5]:
            return True
        clear = self._clear & ~self._masked
        if blocky:
            clear &= self._coarse > _CLEAR_SHARE * self._fine + _BLOCKY_FLOOR
        if np.count_nonzero(clear) > _SURELY_A_SCENE * count:
            return False
        return np.count_nonzero(clear & ~_near_ink(grey[::2, ::2].copy())) < _LEAST_SCENE * count

    def is_featureless(self) -> bool:
        """True if next to no cell shows anything, however faint, so that a search is pointless."""
        return not self._clear.any() and bool(np.mean(~self._faint) > _FEATURELESS_SHARE)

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


def halve(image: NDArray[Any]) -> NDArray[Any]:
    """The mean of each 2x2 block, by OpenCV's quick path for whole blocks."""
    rows, columns = (side // 2 for side in image.shape)
    whole_blocks = image[: 2 * rows, : 2 * columns]
    return cv2.resize(whole_blocks, (columns, rows), interpolation=cv2.INTER_AREA)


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
    """Cells at or beside burnt-in text and borders, which have the picture's extreme levels."""
    darkest, brightest = int(grey.min()), int(grey.max())
    background = float(np.median(grey[::16, ::16]))
    tolerance = _INK_TOLERANCE * (brightest - darkest)
    black = grey <= min(darkest + tolerance, background - _INK_CONTRAST)
    white = grey >= max(brightest - tolerance, background + _INK_CONTRAST)
    ink = black | white
    shares = cv2.resize(ink.astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA)
    return cv2.dilate(shares, np.ones((3, 3), np.uint8)) > _INK_SHARE
