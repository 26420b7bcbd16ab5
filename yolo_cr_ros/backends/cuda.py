"""torch on an NVIDIA GPU: half precision, with one CUDA graph for each frame size."""

import threading
from collections.abc import Callable
from functools import lru_cache

import torch
from torch import Tensor

from yolo_cr_ros.backends.base import CANVAS_SIZES_KEPT, Prediction
from yolo_cr_ros.backends.deployed import Deployed
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.decoding import grid_points, side_logits_to_xyxy
from yolo_cr_ros.thermal.images import Grey

# torch allows one capture at a time, and up to 2.6 no replay during it, as a model swap would do.
_GRAPH_LOCK = threading.Lock()


def cuda_works() -> bool:
    return torch.cuda.is_available()


class DevicePass:
    """All that runs on the device for one frame size. It reads `grey`, and fills the outputs."""

    def __init__(self, network: Deployed, rows: int, columns: int) -> None:
        self._network, device = network, next(network.parameters()).device
        self.grey = torch.zeros((1, 1, rows, columns), dtype=torch.uint8, device=device)
        architecture = network.network.architecture
        self._grid = torch.tensor(grid_points(rows, columns, architecture.strides), device=device)
        self._bins = torch.tensor(architecture.side_bins, device=device)

    @torch.no_grad()
    def __call__(self) -> tuple[Tensor, Tensor]:
        """Class logits and boxes in float32: half precision cannot hold a pixel's fraction."""
        sides, classes = self._network(self.grey)
        return classes[0].float(), side_logits_to_xyxy(
            sides[0].float(), self._grid, self._bins, torch
        )


class CudaBackend:
    def __init__(self, checkpoint: Checkpoint) -> None:
        if not cuda_works():
            raise InputError("this torch cannot use the GPU; `yolo-cr doctor` gives the fix")
        self.name = f"torch fp16 on {torch.cuda.get_device_name()}"
        torch.backends.cudnn.benchmark = True
        self._network = Deployed(checkpoint).to(
            "cuda", torch.half, memory_format=torch.channels_last
        )  # type: ignore[call-overload]
        self._stream = torch.cuda.Stream()
        self._replayer = lru_cache(CANVAS_SIZES_KEPT)(self._capture)

    def predict(self, canvas: Grey) -> Prediction:
        return self._replayer(*canvas.shape)(canvas)

    def _capture(self, rows: int, columns: int) -> Callable[[Grey], Prediction]:
        device_pass, graph = DevicePass(self._network, rows, columns), torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            for _ in range(3):  # cuDNN must pick its kernels before capture
                device_pass()
        # "thread_local" lets the old model's thread copy and wait while a new one is captured.
        capture = torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local")
        with _GRAPH_LOCK, capture:
            results = device_pass()
        upload = torch.empty((rows, columns), dtype=torch.uint8, pin_memory=True)
        downloads = [torch.empty(result.shape, pin_memory=True) for result in results]
        class_logits, xyxy = (download.numpy() for download in downloads)

        def replay(canvas: Grey) -> Prediction:
            upload.numpy()[:] = canvas
            with torch.cuda.stream(self._stream):
                device_pass.grey.copy_(upload, non_blocking=True)
                with _GRAPH_LOCK:
                    graph.replay()
                for download, result in zip(downloads, results, strict=True):
                    download.copy_(result, non_blocking=True)
            self._stream.synchronize()
            return Prediction(class_logits, xyxy.__getitem__)

        return replay
