"""Ultralytics at its quickest, and silent. Import it from here."""

import os
import sys
from typing import Any

CORES = len(os.sched_getaffinity(0))
# Neither side may report home, and this must be settled before either is imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
os.environ["YOLO_VERBOSE"] = "false"
# Left alone, Ultralytics holds torch to one core fewer than there are, for our eager model too.
os.environ["OMP_NUM_THREADS"] = str(CORES)

import openvino
from ultralytics import YOLO, settings
from ultralytics.utils import torch_utils

__all__ = ["YOLO"]

torch_utils.NUM_THREADS = CORES
settings.update(sync=False)

if "ONEDNN_MAX_CPU_ISA" in os.environ:
    # OpenVINO would still choose bfloat16 by the real CPU, and then find no kernels for it.
    _compile = openvino.Core.compile_model

    def _compile_in_float32(core: Any, model: Any, device_name: str, config: dict) -> Any:
        return _compile(core, model, device_name, config | {"INFERENCE_PRECISION_HINT": "f32"})

    openvino.Core.compile_model = _compile_in_float32
