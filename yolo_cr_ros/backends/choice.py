"""Opens the backend that was asked for, or the fastest that works on this machine."""

import importlib.util
import logging
import platform
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from yolo_cr_ros.backends.base import Backend, trial_canvas
from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.settings import AUTO

log = logging.getLogger(__name__)

# The module that each backend imports, and how to get it. --no-deps spares Humble's numpy.
RUNTIMES = {
    "openvino": ("openvino", "pip install openvino"),
    "onnxruntime": ("onnxruntime", "pip install --no-deps onnxruntime"),
    "torch": ("torch", "pip install torch"),
    "tensorrt": ("onnxruntime", "pip install --no-deps onnxruntime-gpu (NVIDIA's, on a Jetson)"),
}
# A desktop, a Jetson, and Windows' Linux subsystem.
_NVIDIA_DEVICES = ("/dev/nvidiactl", "/dev/nvhost-gpu", "/dev/nvgpu", "/usr/lib/wsl/lib/libcuda.so")
_WARM_UP_FRAMES = 3


def has_nvidia_gpu() -> bool:
    """Looks for the driver, since importing torch to ask takes seconds."""
    return any(Path(device).exists() for device in _NVIDIA_DEVICES)


def is_installed(name: str) -> bool:
    return importlib.util.find_spec(RUNTIMES[name][0]) is not None


def suits_openvino() -> bool:
    return _is_x86() and is_installed("openvino")


def open_backend(
    name: str, checkpoint: Checkpoint, threads: int, shapes: Sequence[tuple[int, int]]
) -> Backend:
    """The backend comes back warm for canvases of `shapes`."""
    failures = []
    for candidate in _fastest_first() if name == AUTO else [name]:
        try:
            backend = _create(candidate, checkpoint, threads)
            warm_up(backend, shapes)
        except Exception as error:  # each runtime has exceptions of its own
            failures.append(f"backend {candidate} cannot run: {one_line(error)}")
            if name == AUTO:
                log.warning("%s; trying the next", failures[-1])
        else:
            log.info("backend: %s", backend.name)
            return backend
    raise InputError("; ".join(failures))


def _is_x86() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")


def _fastest_first() -> list[str]:
    names = ["onnxruntime", "eager"]
    if _is_x86():
        names.insert(0, "openvino")
    if has_nvidia_gpu():
        names.insert(0, "cuda")
    return names


def _create(name: str, checkpoint: Checkpoint, threads: int) -> Backend:
    runtime = "torch" if name in ("cuda", "eager") else name
    if not is_installed(runtime):
        raise InputError(f"it is not installed: {RUNTIMES[runtime][1]}")
    if name == "openvino":
        from yolo_cr_ros.backends.openvino import OpenVinoBackend

        return OpenVinoBackend(checkpoint, threads)
    if name == "onnxruntime":
        from yolo_cr_ros.backends.onnxruntime import OnnxRuntimeBackend

        return OnnxRuntimeBackend(checkpoint, threads)
    if name == "tensorrt":
        from yolo_cr_ros.backends.tensorrt import TensorRtBackend

        return TensorRtBackend(checkpoint, threads)

    from yolo_cr_ros.backends.cuda.backend import CudaBackend, cuda_works
    from yolo_cr_ros.backends.eager import EagerBackend

    if name == "cuda" or (name == "torch" and cuda_works()):
        return CudaBackend(checkpoint)
    return EagerBackend(checkpoint, threads)


def warm_up(backend: Backend, shapes: Sequence[tuple[int, int]]) -> None:
    """Also proves that the backend runs, and that its output is finite."""
    for shape, seed in product(shapes, range(_WARM_UP_FRAMES)):
        prediction = backend.predict(trial_canvas(shape, seed))
        logits = prediction.class_logits
        xyxy = prediction.xyxy_at(np.arange(len(logits)))
        if not (np.isfinite(logits).all() and np.isfinite(xyxy).all()):
            raise InputError("its output holds NaN or infinity")
