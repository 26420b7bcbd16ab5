"""What every runtime offers the detector."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.model.architecture import Architecture
from yolo_cr_ros.model.decoding import grid_points, side_logits_to_xyxy
from yolo_cr_ros.thermal.images import Grey

Floats = NDArray[np.float32]
CANVAS_SIZES_KEPT = 4


class Prediction(NamedTuple):
    """Valid until the backend's next call."""

    class_logits: Floats  # (points, classes)
    xyxy_at: Callable[[NDArray[np.intp]], Floats]  # the boxes of chosen points


class Backend(ABC):
    """Runs the network. It reuses its buffers, so one thread at a time may call it."""

    name: str
    batch_size = 1  # the most canvases that `predict_all` runs at once

    @abstractmethod
    def predict(self, canvas: Grey) -> Prediction:
        """`canvas` is contiguous, with sides that are multiples of the coarsest stride."""

    def predict_all(self, canvases: Sequence[Grey]) -> Iterator[Prediction]:
        """Each prediction is valid until the next is asked for."""
        return map(self.predict, canvases)

    def expect_batches(self, shape: tuple[int, int], size: int) -> None:  # noqa: B027
        """Get ready to run up to `size` canvases of `shape` at once, if that gains anything."""


def trial_canvas(shape: tuple[int, ...], seed: int) -> Grey:
    """Blobs and grain, on which a backend is warmed up and checked."""
    rng = np.random.default_rng(seed)
    blobs = cv2.resize(rng.uniform(40, 215, (16, 20)), shape[::-1], interpolation=cv2.INTER_CUBIC)
    return (blobs + rng.uniform(-8, 8, shape)).clip(0, 255).astype(np.uint8)


def decoded_on_demand(
    architecture: Architecture, canvas: Grey, side_logits: Floats, class_logits: Floats
) -> Prediction:
    """Wrap the network's outputs for a batch of one. Few points ever need their box."""
    grid = grid_points(*canvas.shape, architecture.strides)
    bins = np.array(architecture.side_bins, np.float32)
    return Prediction(
        class_logits[0],
        lambda points: side_logits_to_xyxy(side_logits[0, points], grid[points], bins, np),
    )
