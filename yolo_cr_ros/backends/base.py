"""What every runtime offers the detector."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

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


class Backend(Protocol):
    name: str

    def predict(self, canvas: Grey) -> Prediction:
        """`canvas` is contiguous, with sides that are multiples of 32."""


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
