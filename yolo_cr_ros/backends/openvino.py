"""OpenVINO in int8: the fastest on x86."""

import hashlib
import io
import sys
from pathlib import Path
from typing import Any

import cv2

from yolo_cr_ros.backends.base import (
    CompiledBackend,
    CompiledNetwork,
    Floats,
)
from yolo_cr_ros.backends.cache import cached, cached_onnx, model_key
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
_CPU_PROPERTIES = ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
_CONFIG = {
    "PERFORMANCE_HINT": "LATENCY",
    # Left alone, the float layers run in bfloat16, and converting costs more than it saves.
    "INFERENCE_PRECISION_HINT": "f32",
    # Pinned threads would wait for their core while the vehicle's other nodes use it.
    "ENABLE_CPU_PINNING": False,
}


class OpenVinoBackend(CompiledBackend):
    name = "openvino int8"

    def _compile(self, rows: int, columns: int) -> CompiledNetwork:
        def compile_anew() -> bytes:
            onnx = cached_onnx(self._checkpoint, int8=True)
            exported = io.BytesIO()
            compile_onnx(onnx, (rows, columns)).export_model(exported)
            return exported.getvalue()

        # Importing a compiled model takes a tenth of the time of compiling it.
        name = f"{model_key(self._checkpoint)}-openvino-{_machine_key()}-{columns}x{rows}.bin"
        config = _CONFIG | {"INFERENCE_NUM_THREADS": self._threads}
        model = _CORE.import_model(io.BytesIO(cached(name, compile_anew)), "CPU", config)
        request = model.create_infer_request()
        grey = request.get_input_tensor().data
        outputs = [output.data for output in request.output_tensors]

        def run(canvas: Grey) -> list[Floats]:
            grey[0, 0] = canvas
            request.infer(share_outputs=True)
            return outputs

        return run


def compile_onnx(onnx: bytes, canvas: tuple[int, int], threads: int = 0) -> Any:
    """OpenVINO's model for one canvas at a time. 0 threads lets it choose."""
    model = _CORE.read_model(onnx)
    model.reshape([1, 1, *canvas])
    return _CORE.compile_model(model, "CPU", _CONFIG | {"INFERENCE_NUM_THREADS": threads})


def _machine_key() -> str:
    """A compiled model fits one release and kind of CPU, and a cache may be shared or copied."""
    cpu = [_CORE.get_property("CPU", name) for name in _CPU_PROPERTIES]
    traits = (openvino.__version__, cpu, cv2.getCPUFeaturesLine(), _CONFIG)
    return hashlib.sha256(repr(traits).encode()).hexdigest()[:8]


def save_openvino(onnx: bytes, path: Path) -> None:
    openvino.save_model(_CORE.read_model(onnx), path, compress_to_fp16=False)
