"""From side logits to boxes. The same lines serve numpy on a CPU and torch on a GPU."""

from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray


@lru_cache(maxsize=16)
def grid_points(rows: int, columns: int, strides: tuple[int, ...]) -> NDArray[np.float32]:
    """(points, 3): the x and y in pixels and the stride of each row of the network's output."""
    levels = []
    for stride in strides:
        y, x = (np.mgrid[: rows // stride, : columns // stride] + 0.5) * stride
        levels.append(np.stack([x, y, np.full_like(x, stride)], -1).reshape(-1, 3))
    return np.concatenate(levels).astype(np.float32)


def side_logits_to_xyxy(side_logits: Any, points: Any, bins: Any, xp: ModuleType) -> Any:
    """(N, 4 * bins) logits at (N, 3) grid points -> (N, 4) pixels. `xp` is numpy or torch."""
    odds = xp.exp(side_logits.reshape(-1, 4, len(bins)).clip(-60, 60))
    distances = (odds @ bins) / odds.sum(-1) * points[:, 2:]
    return xp.hstack([points[:, :2] - distances[:, :2], points[:, :2] + distances[:, 2:]])
