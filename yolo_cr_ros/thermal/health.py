"""Tells a camera that sees nothing from a road with nothing on it."""

import time

import cv2
import numpy as np

from yolo_cr_ros.thermal.images import Grey, Image

BLANK = "blank: the frame is flat or only noise"
FROZEN = "frozen: the camera repeats one frame"

_BLOCK = 8
_NOISE_LAG = 3  # pixels; a camera's filters make the noise of closer neighbours alike
_HEALTHY_COPIES = 3  # some Leptons send every frame three times


def is_blank(grey: Grey) -> bool:
    """True if no small block differs from the others by more than noise would make it."""
    rows, columns = (side // _BLOCK for side in grey.shape)
    if not rows or not columns:
        return True
    some_rows = grey[:: 4 * _BLOCK]
    noise = cv2.mean(cv2.absdiff(some_rows[:, _NOISE_LAG:], some_rows[:, :-_NOISE_LAG]))[0]
    limit = 3.2 * noise + 4
    # A few rows settle most real frames; only the rest pay for a look at every block.
    if cv2.meanStdDev(some_rows)[1].item() > limit:
        return False
    whole_blocks = grey[: rows * _BLOCK, : columns * _BLOCK]
    return bool(
        np.ptp(cv2.resize(whole_blocks, (columns, rows), interpolation=cv2.INTER_AREA)) <= limit
    )


class FreezeWatch:
    def __init__(self) -> None:
        self._picture: Image = np.zeros((0, 0))
        self._copies, self._first_stamp_ns, self._first_seen = 0, 0, 0.0
        self._stamp_ns = 0

    def frozen(self, picture: Image, stamp_ns: int, timeout: float) -> bool:
        """Time counts by the stamps, or by the clock where a stuck driver repeats those too."""
        if not _identical(picture, self._picture):
            self._picture, self._copies = picture.copy(), 0
            self._first_stamp_ns, self._first_seen = stamp_ns, time.monotonic()
        self._copies += 1
        advancing, self._stamp_ns = stamp_ns > self._stamp_ns, stamp_ns
        by_stamps = (stamp_ns - self._first_stamp_ns) / 1e9
        age = by_stamps if advancing and by_stamps > 0 else time.monotonic() - self._first_seen
        return self._copies > _HEALTHY_COPIES and 0 < timeout <= age


def _identical(a: Image, b: Image) -> bool:
    """Compares bytes, so that NaN equals NaN. One row is enough to tell most frames apart."""
    middle = len(a) // 2
    return (
        a.shape == b.shape
        and a[middle].tobytes() == b[middle].tobytes()
        and a.tobytes() == b.tobytes()
    )
