"""Text and borders that a camera or recorder draws over its picture."""

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.thermal.images import Grey

# Shares of the way from the background to the extreme. JPEG makes thin white strokes fall short.
_STRICT_EXTREME = 0.94
_LOOSE_EXTREME = 0.7
_FEW_MIDDLE_TONES = 0.03
_LEAST_CONTRAST = 25  # grey levels from the background
_LEAST_TEXT_SHARE = 0.06  # of a box
_STROKE = 0.2  # of a line's height; the strokes of bold type are thinner, a person's body is not
CAPTION_MARGIN = 0.12  # of the picture's height, at the top and the bottom


def find_ink(grey: Grey) -> NDArray[np.bool_]:
    """The pixels at the picture's extreme levels, where those stand out from its background."""
    sample = grey[::4, ::4]
    background = float(np.median(sample))
    offsets = np.arange(256) - background
    extremes = np.where(offsets < 0, background - grey.min(), grey.max() - background)
    stands_out = np.abs(offsets) >= _LEAST_CONTRAST
    strictly = stands_out & (np.abs(offsets) >= _STRICT_EXTREME * extremes)
    loosely = strictly | (stands_out & (offsets >= _LOOSE_EXTREME * extremes))
    # Only where there are few middle tones can the loose limit not take in a scene's warm parts.
    middle_tones = (stands_out & ~loosely)[sample].mean()
    levels = loosely if middle_tones < _FEW_MIDDLE_TONES else strictly
    return cv2.LUT(grey, levels.view(np.uint8)).view(bool)


def is_text(grey: Grey, xyxy: NDArray[np.float32]) -> NDArray[np.bool_]:
    """True for boxes that lie where captions do, or on ink that is part of a line of letters."""
    if not len(xyxy):
        return np.zeros(0, bool)
    margin = CAPTION_MARGIN * len(grey)
    in_margins = (xyxy[:, 3] < margin) | (xyxy[:, 1] > len(grey) - margin)
    ink = find_ink(grey).view(np.uint8)
    return in_margins | np.array([_holds_letters(ink, box) for box in xyxy.astype(int).tolist()])


def _holds_letters(ink: Grey, box: list[int]) -> bool:
    left, top, right, bottom = box
    inside = ink[top : bottom + 1, left : right + 1]
    if not inside.size or inside.mean() < _LEAST_TEXT_SHARE:
        return False
    # Letters are thin strokes, and have other letters beside them.
    height = len(inside)
    stroke = max(round(_STROKE * height), 2)
    solid = cv2.erode(inside, np.ones((stroke, stroke), np.uint8), borderValue=(0,))
    line = ink[top : bottom + 1, max(left - 2 * height, 0) : right + 2 * height]
    return bool(solid.sum() < 0.1 * inside.sum() and line.sum() > 1.5 * inside.sum())
