"""Replays a training step as one CUDA graph.

A step has thousands of small operations, and launching them from Python takes longer than a
large GPU needs to run them.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from yolo_cr_ros.training.loader import Batch

Step = Callable[[Batch], Tensor]

_EAGER_STEPS = 3  # cuDNN picks its kernels, and the optimisers make their state
_SPARE_BOXES = 2  # times as many as the batch that filled the room had


def on_device(batch: Batch, device: torch.device) -> Batch:
    return Batch(*(torch.tensor(array, device=device) for array in batch))


def pinned(batch: Batch) -> Batch:
    """A copy that a GPU can fetch by itself."""
    return Batch(*(torch.from_numpy(array).pin_memory() for array in batch))


class ReplayedStep:
    """`step` must not wait for the GPU, and its tensors' sizes must not depend on their values."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._stream = torch.cuda.Stream()
        self._inputs: Batch | None = None
        self._graph: torch.cuda.CUDAGraph | None = None
        self._result = torch.empty(0)
        self._eager_steps_left = 0

    def __call__(self, batch: Batch) -> Tensor:
        """Starts the step and returns at once. The result is valid until the next call."""
        inputs = self._upload(batch)
        if self._eager_steps_left:
            self._eager_steps_left -= 1
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                result = self._step(inputs)
            torch.cuda.current_stream().wait_stream(self._stream)
            return result
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._result = self._step(inputs)
        self._graph.replay()
        return self._result

    def _upload(self, batch: Batch) -> Batch:
        if self._inputs is None or len(batch.xyxy) > len(self._inputs.xyxy):
            self._inputs = _room_for(batch)
            self._graph = None
            self._eager_steps_left = _EAGER_STEPS
        self._inputs.xyxy.zero_()
        for room, tensor in zip(self._inputs, batch, strict=True):
            room[: len(tensor)].copy_(tensor, non_blocking=True)
        return self._inputs


def _room_for(batch: Batch) -> Batch:
    boxes = _SPARE_BOXES * len(batch.xyxy) + 256
    return Batch(
        torch.zeros_like(batch.grey, device="cuda"),
        torch.zeros_like(batch.absence, device="cuda"),
        batch.xyxy.new_zeros((boxes, 4), device="cuda"),
        batch.classes.new_zeros(boxes, device="cuda"),
        batch.canvases.new_zeros(boxes, device="cuda"),
    )
