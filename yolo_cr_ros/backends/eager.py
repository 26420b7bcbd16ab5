"""Plain torch in float32: the reference that the other backends are tested against."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from yolo_cr_ros.backends.base import Backend, Prediction, decoded_on_demand
from yolo_cr_ros.backends.deployed import Deployed
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.thermal.images import Grey


class EagerBackend(Backend):
    def __init__(self, checkpoint: Checkpoint, threads: int, device: str = "cpu") -> None:
        self.name = f"torch fp32 on {device}"
        self._device = device
        self._architecture = checkpoint.architecture
        self._threads = threads
        self._network = Deployed(checkpoint).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def predict(self, canvas: Grey) -> Prediction:
        with _torch_threads(self._threads):
            sides, classes = self._network(torch.tensor(canvas, device=self._device)[None, None])
        return decoded_on_demand(
            self._architecture, canvas, sides.cpu().numpy(), classes.cpu().numpy()
        )


@contextmanager
def _torch_threads(threads: int) -> Iterator[None]:
    """torch has one setting for the whole process, so it is put back."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
