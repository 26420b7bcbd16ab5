"""Between scores and logits. scipy has these too, but a vehicle does not need scipy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def sigmoid(logits: NDArray[Any]) -> NDArray[Any]:
    return 1 / (1 + np.exp(-np.maximum(logits, -80)))  # float32 would overflow


def logit(scores: NDArray[Any]) -> NDArray[Any]:
    """0 and 1 give infinities."""
    with np.errstate(divide="ignore"):
        return np.log(scores / (1 - scores))
