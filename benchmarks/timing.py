"""What the benchmarks share: their options, and timing in turns."""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Contender = tuple[Callable[[Any], Any], Sequence[Any]]  # what detects, and its frames
_WARM_UP_FRAMES = 2


def options(description: str | None, parts: Sequence[str] = ()) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("flir", type=Path, help="The folder of FLIR's v2 frames.")
    parser.add_argument("--quick", action="store_true", help="Fewer frames and turns.")
    if parts:
        parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    return parser


def median_milliseconds(contenders: dict[str, Contender], turns: int) -> dict[str, float]:
    """In turns, so that a change in the machine's speed falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(turns):
        for name, (detect, frames) in contenders.items():
            for frame in frames[:_WARM_UP_FRAMES]:
                detect(frame)
            for frame in frames:
                started = time.perf_counter()
                detect(frame)
                times[name].append(time.perf_counter() - started)
    return {name: 1000 * float(np.median(seconds)) for name, seconds in times.items()}
