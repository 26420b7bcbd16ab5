"""Ultralytics at its quickest, and silent. Import it from here."""

import os
import sys

CORES = len(os.sched_getaffinity(0))
# Neither side may report home, and this must be settled before either is imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
os.environ["YOLO_VERBOSE"] = "false"
# Left alone, Ultralytics holds torch to one core fewer than there are, for our eager model too.
os.environ["OMP_NUM_THREADS"] = str(CORES)

from ultralytics import YOLO, settings
from ultralytics.utils import torch_utils

__all__ = ["YOLO"]

torch_utils.NUM_THREADS = CORES
settings.update(sync=False)
