"""The spurious-correlation generator (SCG) of Xu et al., CVPR 2023.

It scales a frame's lowest and highest spatial frequencies, which carry style, and leaves the
middle ones, which carry shape.
"""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# The original's sigma of 1 blacks out one frame in six.
_SIGMA = 0.3


@lru_cache(maxsize=4)
def frequency_mask(rows: int, columns: int) -> NDArray[np.float32]:
    side = min(rows, columns)
    low, high = max(int(0.005 * side), 1), int(0.7 * side)
    radius = np.maximum(*np.ogrid[:rows, :columns])
    bands = [radius <= low, radius <= high, radius <= side]
    values: list[Any] = [1 - 0.95 * radius / low, 0.01, 0.3 * (radius - high) / (side - high)]
    return np.select(bands, values, 0.5).astype(np.float32)


def perturb_spectrum(grey: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """`grey` must have even sides, as OpenCV's DCT does."""
    strength = float(np.clip(rng.normal(0, _SIGMA), -2 * _SIGMA, 2 * _SIGMA))
    spectrum = cv2.dct(grey.astype(np.float32)) * (1 + strength * frequency_mask(*grey.shape))
    return np.rint(cv2.idct(spectrum)).clip(0, 255).astype(np.uint8)
