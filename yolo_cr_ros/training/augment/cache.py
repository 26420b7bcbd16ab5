"""Decoded frames in one block of memory that all loader processes share."""

import multiprocessing
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from yolo_cr_ros.thermal.images import Grey, read_image, resize, scaled_shape
from yolo_cr_ros.thermal.rendering import to_grey

# Where /dev/shm is too small, as Docker's 64 MB are, this falls back to a temporary file.
shared_array = multiprocessing.get_context("spawn").RawArray


class FrameCache:
    """Whichever process first needs a frame decodes it for all.

    Draws are random, so evicting one frame for another would gain nothing: the frames that do
    not fit into `most_bytes` are decoded at every draw.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        shapes: Sequence[tuple[int, int]],
        longest_side: int,
        most_bytes: int,
    ) -> None:
        self._paths = paths
        # Enlarging is left to the crop, which saves memory and a blur.
        self.scales = [min(longest_side / max(shape), 1) for shape in shapes]
        self._shapes = list(map(scaled_shape, shapes, self.scales))
        ends = np.prod(self._shapes, 1).cumsum()
        self._ends = ends[ends <= most_bytes].tolist()
        self._pixels = shared_array("B", max(self._ends, default=1))
        self._filled = shared_array("B", len(paths))

    def __getitem__(self, index: int) -> Grey:
        if index >= len(self._ends):
            return self._decode(index)
        rows, columns = self._shapes[index]
        start = self._ends[index] - rows * columns
        grey = np.frombuffer(self._pixels, np.uint8, rows * columns, start).reshape(rows, columns)
        if not self._filled[index]:
            grey[:] = self._decode(index)
            self._filled[index] = True
        return grey

    def _decode(self, index: int) -> Grey:
        return resize(to_grey(read_image(self._paths[index])), self.scales[index])
