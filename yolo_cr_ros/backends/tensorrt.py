"""Half precision through ONNX Runtime's TensorRT provider.

Building an engine takes minutes, for all of which some releases hold the GIL. So a child process
builds it, or proves that the cached one loads, and only then does this process load it.
"""

import logging
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock

from yolo_cr_ros.backends.base import (
    Backend,
    CompiledBackend,
    CompiledNetwork,
    Floats,
    trial_canvas,
)
from yolo_cr_ros.backends.cache import cache_folder, cached_onnx, evict, mark_used, model_key
from yolo_cr_ros.backends.onnxruntime import as_network, onnxruntime, open_session
from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.files import staged
from yolo_cr_ros.thermal.images import Grey

log = logging.getLogger(__name__)

_PROVIDER = "TensorrtExecutionProvider"
_LEAST_VERSION = "8.5"  # the first that takes a uint8 input


class TensorRtBackend(CompiledBackend):
    name = "tensorrt fp16"

    def halves(self) -> Sequence[Backend]:
        return ()

    def _compile(self, rows: int, columns: int) -> CompiledNetwork:
        if _PROVIDER not in onnxruntime.get_available_providers():
            raise InputError(
                "this onnxruntime has no TensorRT; install onnxruntime-gpu in its place"
            )
        onnx = cached_onnx(self._checkpoint, int8=False)
        # The provider names engines by graph and GPU, but not by weights, so the folder does.
        key = f"{model_key(self._checkpoint)}-{columns}x{rows}-{onnxruntime.__version__}"
        engines = cache_folder() / f"tensorrt-{key}"
        engines.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{engines}.lock"):  # a second node waits for the first one's engine
            if not engines.is_dir() or _failure_in_child(onnx, rows, columns, engines):
                _build(onnx, rows, columns, engines)
            mark_used(engines)
            return _load(onnx, rows, columns, engines)


def _build(onnx: bytes, rows: int, columns: int, engines: Path) -> None:
    """An old engine goes only once a new one works: the fault may be the GPU's, and pass."""
    log.info("building the TensorRT engine, which takes minutes; later starts skip this")
    with staged(engines) as draft:
        draft.mkdir()
        if failure := _failure_in_child(onnx, rows, columns, draft):
            raise InputError(f"{failure}; it needs {_needed_tensorrt()}")
    evict(sparing=engines)


def _failure_in_child(onnx: bytes, rows: int, columns: int, engines: Path) -> str | None:
    child = subprocess.run(
        [sys.executable, "-m", __name__, str(rows), str(columns), str(engines)],
        input=onnx,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=False,
    )
    if not child.returncode:
        return None
    last_lines = child.stderr.decode(errors="replace").strip().splitlines()[-1:]
    return last_lines[0][:240] if last_lines else f"TensorRT crashed ({child.returncode})"


def _load(onnx: bytes, rows: int, columns: int, engines: Path) -> CompiledNetwork:
    settings = {
        "trt_fp16_enable": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(engines),
    }
    # Without this, pip's CUDA libraries are found only once torch has been imported.
    if hasattr(onnxruntime, "preload_dlls"):
        onnxruntime.preload_dlls()
    # A layer that TensorRT refuses then stays on the GPU.
    providers = [(_PROVIDER, settings), "CUDAExecutionProvider"]
    session = open_session(onnx, rows, columns, providers, threads=1)
    if _PROVIDER not in session.get_providers():  # it goes on without one that does not load
        raise InputError("TensorRT did not load")
    return _refusing_nan(as_network(session))


def _refusing_nan(network: CompiledNetwork) -> CompiledNetwork:
    """Half precision can give NaN, which reaches no threshold and would pass for an empty road."""

    def run(canvas: Grey) -> Sequence[Floats]:
        side_logits, class_logits = network(canvas)
        if not np.isfinite(class_logits.max()):
            raise RuntimeError("TensorRT's output holds NaN or infinity: set backend to torch")
        return side_logits, class_logits

    return run


def _needed_tensorrt() -> str:
    """Each build of ONNX Runtime is linked against one major version."""
    for library in Path(onnxruntime.__file__).parent.glob("capi/*providers_tensorrt.so"):
        if linked := re.search(rb"libnvinfer\.so\.(\d+)", library.read_bytes()):
            version = int(linked[1])
            least = f", from {_LEAST_VERSION} on" if version == 8 else ""
            return f"TensorRT {version}{least}, with libnvinfer.so.{version} on the library path"
    return f"the TensorRT that this onnxruntime was built for, {_LEAST_VERSION} or newer"


def _child_main() -> None:
    rows, columns = map(int, sys.argv[1:3])
    try:
        network = _load(sys.stdin.buffer.read(), rows, columns, Path(sys.argv[3]))
        network(trial_canvas((rows, columns), 0))  # the provider may build only now
    except Exception as error:  # ONNX Runtime has exceptions of its own
        sys.exit(one_line(error))


if __name__ == "__main__":
    _child_main()
