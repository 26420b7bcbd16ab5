"""Captures work on the GPU as a CUDA graph, which then starts with one call."""

import gc
import threading
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch

# Held by whoever builds a graph, since all use the same streams for it.
BUILD_LOCK = threading.RLock()
# Up to 2.6, torch allows no replay during a capture, as a model swap would do.
_CAPTURE_LOCK = threading.Lock()
_BRANCHES = 4


class Streams(NamedTuple):
    replay: torch.cuda.Stream
    capture: torch.cuda.Stream
    branches: list[torch.cuda.Stream]


@cache
def streams() -> Streams:
    """Made once: torch deals from a small pool, and would soon deal a stream that is in use."""
    return Streams(
        torch.cuda.Stream(), torch.cuda.Stream(), [torch.cuda.Stream() for _ in range(_BRANCHES)]
    )


class Graph:
    """`work` is run, to let libraries load and choose their kernels, and is then captured."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work  # it holds the tensors that the graph points into
        self._graph = torch.cuda.CUDAGraph()
        stream = streams().capture
        stream.wait_stream(torch.cuda.current_stream())
        with BUILD_LOCK, torch.cuda.stream(stream), torch.no_grad():
            work()
            stream.synchronize()
            with _CAPTURE_LOCK:
                self._capture()

    def replay(self) -> None:
        """Returns once the work is done."""
        stream = streams().replay
        with _CAPTURE_LOCK, torch.cuda.stream(stream):
            self._graph.replay()
        stream.synchronize()

    def milliseconds(self) -> float:
        """The GPU's own time for one replay, at best."""
        times = []
        with BUILD_LOCK, torch.cuda.stream(streams().capture), _CAPTURE_LOCK:
            for _ in range(3):
                start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
                start.record()
                self._graph.replay()
                end.record()
                end.synchronize()
                times.append(start.elapsed_time(end))
        return min(times)

    def _capture(self) -> None:
        # A collection could free some other graph, which CUDA forbids to a capturing thread.
        collecting = gc.isenabled()
        gc.disable()
        try:
            # "thread_local" lets other threads go on using the GPU.
            self._graph.capture_begin(capture_error_mode="thread_local")
            try:
                self._work()
            finally:
                self._graph.capture_end()
        finally:
            if collecting:
                gc.enable()
