"""What every runtime offers the detector."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.model.architecture import Architecture
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.decoding import grid_points, side_logits_to_xyxy
from yolo_cr_ros.thermal.images import Grey

Floats = NDArray[np.float32]
CompiledNetwork = Callable[[Grey], Sequence[Floats]]  # gives the side logits and the class logits
CANVAS_SIZES_KEPT = 8  # two are the overview and the band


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

    def halves(self) -> Sequence["Backend"]:
        """Backends that share this one's CPU threads between them, and may run side by side."""
        return ()


class CompiledBackend(Backend):
    """A runtime that compiles the network for each shape of canvas, at its first frame."""

    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self._checkpoint = checkpoint
        self._threads = threads
        self._compiled: dict[tuple[int, ...], CompiledNetwork] = {}  # the latest used last

    def predict(self, canvas: Grey) -> Prediction:
        network = self._compiled.pop(canvas.shape, None) or self._compile(*canvas.shape)
        self._compiled[canvas.shape] = network
        if len(self._compiled) > CANVAS_SIZES_KEPT:
            del self._compiled[next(iter(self._compiled))]
        return decoded_on_demand(self._checkpoint.architecture, canvas, *network(canvas))

    def halves(self) -> Sequence[Backend]:
        threads = self._threads or self._default_threads()
        if threads < 2:
            return ()
        shares = (threads // 2, threads - threads // 2)
        return [type(self)(self._checkpoint, share) for share in shares]

    @abstractmethod
    def _compile(self, rows: int, columns: int) -> CompiledNetwork: ...

    def _default_threads(self) -> int:
        on_linux = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if on_linux else os.cpu_count() or 1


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
