"""Undoes the damage that leaves the scene recoverable: swapped bytes and stuck pixels."""

import cv2
import numpy as np

from yolo_cr_ros.thermal.images import Grey, Pixels

_SAMPLED_ROWS = 4
_SWAPPED_ROUGHNESS = 4  # a swap makes the usual step 256 times as large, until it wraps round
_STRIPS = (0.8, 0.2)  # heights at which stuck pixels are counted, clear of the busy horizon
_STRIP_ROWS = 24
_SURELY_STUCK = 60  # grey levels from the neighbours' median; the lens keeps a scene under this
_PROBABLY_STUCK = 36
_HARMLESS_SHARE = 0.0002


def mend_byte_order(raw: Pixels) -> Pixels:
    """A 16-bit frame in the byte order that makes it smooth, whatever its message claimed."""
    if raw.dtype.kind == "f" or raw.itemsize != 2:
        return raw
    spacing = len(raw) // _SAMPLED_ROWS + 1
    rows = raw[spacing // 2 :: spacing]
    if _roughness(rows) > _SWAPPED_ROUGHNESS * _roughness(rows.byteswap()):
        return raw.byteswap()
    return raw


def mend_stuck_pixels(grey: Grey) -> tuple[Grey, float]:
    """The picture with stuck pixels and lines filled from their neighbours, and their share."""
    share = 1.0
    for height in _STRIPS:  # a scene's own fine detail is rarely in both
        start = int(height * max(len(grey) - _STRIP_ROWS, 0))
        share = min(share, _stuck_share(grey[start : start + _STRIP_ROWS]))
        if share <= _HARMLESS_SHARE:
            return grey, share
    mended = grey.copy()
    for _ in range(2):  # the second pass takes what is left of small clusters
        median = cv2.medianBlur(mended, 3)
        stuck = cv2.compare(cv2.absdiff(mended, median), _PROBABLY_STUCK, cv2.CMP_GT)
        cv2.copyTo(median, stuck, mended)
    return mended, share


def _stuck_share(strip: Grey) -> float:
    deviations = cv2.absdiff(strip, cv2.medianBlur(strip, 3))
    return np.count_nonzero(deviations > _SURELY_STUCK) / strip.size


def _roughness(rows: Pixels) -> int:
    return int(np.abs(np.diff(rows.astype(np.int32))).sum())
