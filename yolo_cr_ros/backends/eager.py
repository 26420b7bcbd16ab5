"""Plain torch in float32: the reference that the other backends are tested against."""

import torch

from yolo_cr_ros.backends.base import Backend, Prediction, decoded_on_demand
from yolo_cr_ros.backends.deployed import Deployed
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.thermal.images import Grey


class EagerBackend(Backend):
    def __init__(self, checkpoint: Checkpoint, threads: int, device: str = "cpu") -> None:
        self.name, self._device = f"torch fp32 on {device}", device
        self._architecture = checkpoint.architecture
        if threads:
            torch.set_num_threads(threads)
        self._network = Deployed(checkpoint).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def predict(self, canvas: Grey) -> Prediction:
        sides, classes = self._network(torch.tensor(canvas, device=self._device)[None, None])
        return decoded_on_demand(
            self._architecture, canvas, sides.cpu().numpy(), classes.cpu().numpy()
        )
