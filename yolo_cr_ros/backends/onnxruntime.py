"""ONNX Runtime in int8, on any CPU."""

import os
from typing import Any

from yolo_cr_ros.backends.base import CompiledBackend, CompiledNetwork
from yolo_cr_ros.backends.cache import cached_onnx

# Official builds report to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

__all__ = ["OnnxRuntimeBackend", "as_network", "onnxruntime", "open_session"]


class OnnxRuntimeBackend(CompiledBackend):
    name = "onnxruntime int8"

    def _compile(self, rows: int, columns: int) -> CompiledNetwork:
        onnx = cached_onnx(self._checkpoint, int8=True)
        providers = ["CPUExecutionProvider"]
        return as_network(open_session(onnx, rows, columns, providers, self._threads))


def open_session(onnx: bytes, rows: int, columns: int, providers: list[Any], threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_free_dimension_override_by_name("rows", rows)
    options.add_free_dimension_override_by_name("columns", columns)
    # Its threads would otherwise spin between frames.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(onnx, options, providers, enable_fallback=False)
    session.disable_fallback()  # older releases ignore the argument
    return session


def as_network(session: Any) -> CompiledNetwork:
    return lambda canvas: session.run(None, {"grey": canvas[None, None]})
