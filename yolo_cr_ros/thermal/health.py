"""Tells a camera that sees nothing from a road with nothing on it."""

import time

import cv2
import numpy as np

from yolo_cr_ros.thermal.images import Grey, Image

BLANK = "blank: the frame is flat or only noise"
FROZEN = "frozen: the camera repeats one frame"

_BLOCK = 8
_HEALTHY_COPIES = 3  # some Leptons send every frame three times


def is_blank(grey: Grey) -> bool:
    """True if no small block differs from the others by more than noise would make it."""
    rows, columns = (side // _BLOCK for side in grey.shape)
    if not rows or not columns:
        return True
    every_fourth_row = grey[:: _BLOCK * 4]
    noise = cv2.mean(cv2.absdiff(every_fourth_row[:, 1:], every_fourth_row[:, :-1]))[0]
    limit = 2 * noise + 4
    # A few rows settle nearly every real frame; only the rest pay for a look at every block.
    for part, height in ((every_fourth_row, len(every_fourth_row)), (grey[: rows * _BLOCK], rows)):
        blocks = cv2.resize(
            part[:, : columns * _BLOCK], (columns, height), interpolation=cv2.INTER_AREA
        )
        if np.ptp(blocks) > limit * (1 if height == rows else _BLOCK**0.5):
            return False
    return True


class FreezeWatch:
    def __init__(self) -> None:
        self._picture: Image = np.zeros((0, 0))
        self._copies, self._first_stamp_ns, self._first_seen = 0, 0, 0.0

    def frozen(self, picture: Image, stamp_ns: int, timeout: float) -> bool:
        """Time counts by the stamps or by the clock, since a stuck driver repeats stamps too."""
        if not _identical(picture, self._picture):
            self._picture, self._copies = picture.copy(), 0
            self._first_stamp_ns, self._first_seen = stamp_ns, time.monotonic()
        self._copies += 1
        age = max((stamp_ns - self._first_stamp_ns) / 1e9, time.monotonic() - self._first_seen)
        return self._copies > _HEALTHY_COPIES and 0 < timeout <= age


def _identical(a: Image, b: Image) -> bool:
    """Compares bytes, so that NaN equals NaN. One row is enough to tell most frames apart."""
    middle = len(a) // 2
    return (
        a.shape == b.shape
        and a[middle].tobytes() == b[middle].tobytes()
        and a.tobytes() == b.tobytes()
    )
