"""ONNX Runtime: int8 on any CPU, or half precision through its TensorRT provider."""

import os
import shutil
from functools import lru_cache
from typing import Any

from filelock import FileLock

from yolo_cr_ros.backends.base import CANVAS_SIZES_KEPT, Backend, Prediction, decoded_on_demand
from yolo_cr_ros.backends.cache import cache_folder, cached_onnx, model_key
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.thermal.images import Grey

# Official builds report to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

_TENSORRT = "TensorrtExecutionProvider"


class OnnxRuntimeBackend(Backend):
    def __init__(self, checkpoint: Checkpoint, threads: int, tensorrt: bool) -> None:
        if tensorrt and _TENSORRT not in onnxruntime.get_available_providers():
            raise InputError(
                "this onnxruntime has no TensorRT; install onnxruntime-gpu in its place"
            )
        self.name = "tensorrt fp16" if tensorrt else "onnxruntime int8"
        self._architecture = checkpoint.architecture
        onnx = cached_onnx(checkpoint, int8=not tensorrt)

        @lru_cache(CANVAS_SIZES_KEPT)
        def session_for(rows: int, columns: int) -> Any:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads
            options.add_free_dimension_override_by_name("rows", rows)
            options.add_free_dimension_override_by_name("columns", columns)
            # Its threads would otherwise spin between frames.
            options.add_session_config_entry("session.force_spinning_stop", "1")
            if tensorrt:
                session = _tensorrt_session(
                    onnx, options, f"{model_key(checkpoint)}-{columns}x{rows}"
                )
            else:
                session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
            session.disable_fallback()
            return session

        self._session_for = session_for

    def predict(self, canvas: Grey) -> Prediction:
        outputs = self._session_for(*canvas.shape).run(None, {"grey": canvas[None, None]})
        return decoded_on_demand(self._architecture, canvas, *outputs)


def _tensorrt_session(onnx: bytes, options: Any, key: str) -> Any:
    """The provider names engines by graph and GPU, but not by weights, so the folder does."""
    engines = cache_folder() / f"tensorrt-{key}-{onnxruntime.__version__}"
    settings = {
        "trt_fp16_enable": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(engines),
    }

    def create() -> Any:
        engines.mkdir(exist_ok=True)
        providers = [(_TENSORRT, settings)]
        return onnxruntime.InferenceSession(onnx, options, providers, enable_fallback=False)

    # Without this, pip's CUDA libraries are found only once torch has been imported.
    if hasattr(onnxruntime, "preload_dlls"):
        onnxruntime.preload_dlls()
    engines.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{engines}.lock"):  # a second node waits for the first one's engine
        try:
            session = create()
        except Exception:  # the engine may be damaged, or another TensorRT's
            shutil.rmtree(engines)
            session = create()
    if _TENSORRT not in session.get_providers():  # it falls back to the CPU by itself
        raise InputError("TensorRT did not load; check that its libraries are installed")
    return session
