"""Thermal cameras and videos often carry a grey picture as YUV."""

import numpy as np

from yolo_cr_ros.thermal.images import Pixels

_NEUTRAL_SPREAD = 8  # of 8 bits


def is_neutral(chroma: Pixels, bits: int = 8) -> bool:
    """Whether the luma alone is the picture. Otherwise the palette check must see the colour."""
    return bool(np.ptp(chroma) <= _NEUTRAL_SPREAD << (bits - 8))
