"""OpenVINO in int8: the fastest on x86."""

import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

from yolo_cr_ros.backends.base import CANVAS_SIZES_KEPT, Backend, Prediction, decoded_on_demand
from yolo_cr_ros.backends.cache import cached_onnx
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.thermal.images import Grey


def _import_without_telemetry() -> Any:
    """Importing openvino reports to Intel, unless its converter finds no telemetry package."""
    hidden = "openvino_telemetry" not in sys.modules
    if hidden:
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    try:
        import openvino
    finally:
        if hidden:
            del sys.modules["openvino_telemetry"]
    return openvino


openvino = _import_without_telemetry()
# Never more than one. Each installs a signal stack and restores the one before it when freed, so
# after two are freed in the order made, the next signal, such as Ctrl-C, is a segmentation fault.
_CORE = openvino.Core()


class OpenVinoBackend(Backend):
    name = "openvino int8"

    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self._architecture = checkpoint.architecture
        onnx = cached_onnx(checkpoint, int8=True)
        config = {
            "PERFORMANCE_HINT": "LATENCY",
            # Left alone, the float layers run in bfloat16, and converting costs more than it saves.
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            # Pinned threads would wait for their core while the vehicle's other nodes use it.
            "ENABLE_CPU_PINNING": False,
        }

        @lru_cache(CANVAS_SIZES_KEPT)
        def request_for(rows: int, columns: int) -> Any:
            model = _CORE.read_model(onnx)
            model.reshape([1, 1, rows, columns])
            request = _CORE.compile_model(model, "CPU", config).create_infer_request()
            return (
                request,
                request.get_input_tensor().data,
                [out.data for out in request.output_tensors],
            )

        self._request_for = request_for

    def predict(self, canvas: Grey) -> Prediction:
        request, grey, outputs = self._request_for(*canvas.shape)
        grey[0, 0] = canvas
        request.infer(share_outputs=True)
        return decoded_on_demand(self._architecture, canvas, *outputs)


def save_openvino(onnx: bytes, path: Path) -> None:
    openvino.save_model(_CORE.read_model(onnx), path, compress_to_fp16=False)
