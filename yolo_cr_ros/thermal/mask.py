"""The part of the picture that shows the vehicle itself."""

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.thermal.images import read_image

# High, so that a person half hidden by the bonnet is still reported.
_COVERED_SHARE = 0.7


class Mask:
    """An image of any size, stretched over the frame. Its dark pixels are masked."""

    def __init__(self, path: str) -> None:
        image = np.atleast_3d(read_image(Path(os.path.expanduser(path))))[..., :3].max(2)
        masked = image <= image.max() / 2
        if masked.all():
            raise InputError(f"mask {path} is black all over, which would hide every detection")
        self._totals = cv2.integral(masked.astype(np.uint8))

    def covers(
        self, xyxy: NDArray[Any], frame_shape: tuple[int, ...], share: float = _COVERED_SHARE
    ) -> NDArray[np.bool_]:
        """True for boxes in the frame of which more than `share` is masked."""
        rows, columns = np.subtract(self._totals.shape, 1)
        scaled = xyxy * ((columns / frame_shape[1], rows / frame_shape[0]) * 2)
        left, top = np.floor(scaled[:, :2]).astype(int).clip(0, (columns - 1, rows - 1)).T
        right, bottom = np.ceil(scaled[:, 2:]).astype(int).clip(1, (columns, rows)).T
        totals = self._totals
        inside = (
            totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
        )
        return inside > share * (right - left) * (bottom - top)
