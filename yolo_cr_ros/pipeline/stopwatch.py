"""Times the stages of a frame's way through the pipeline."""

import time
from collections import deque

import numpy as np

_PERCENTILES = (50, 90, 99)


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """Add the time since the last lap to `stage`."""
        now = time.perf_counter()
        self.seconds[stage] = self.seconds.get(stage, 0.0) + now - self._last
        self._last = now


class StageTimes:
    """The stopwatches of the latest frames."""

    def __init__(self, window: int) -> None:
        self._frames: deque[dict[str, float]] = deque(maxlen=window)

    def add(self, stopwatch: Stopwatch) -> None:
        self._frames.append({**stopwatch.seconds, "total": sum(stopwatch.seconds.values())})

    def percentiles_ms(self) -> dict[str, dict[str, float]]:
        frames = list(self._frames)
        if not frames:
            return {}
        stages = max(frames, key=len)
        seconds = [[frame.get(stage, 0.0) for stage in stages] for frame in frames]
        table = np.percentile(seconds, _PERCENTILES, axis=0).T * 1000
        return {
            stage: {f"p{rank}": float(ms) for rank, ms in zip(_PERCENTILES, row, strict=True)}
            for stage, row in zip(stages, table, strict=True)
        }
