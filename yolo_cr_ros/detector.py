"""The one detector that the node, the command line and evaluation share."""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from yolo_cr_ros.backends.choice import open_backend
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.shape import PADDING_GREY, STRIDES
from yolo_cr_ros.pipeline.selection import Selector
from yolo_cr_ros.pipeline.stopwatch import Stopwatch
from yolo_cr_ros.settings import ModelSettings, SelectionSettings
from yolo_cr_ros.thermal.health import is_blank
from yolo_cr_ros.thermal.images import Grey, Image, resize
from yolo_cr_ros.thermal.rendering import to_grey

_USUAL_ASPECT = 512 / 640


class Detector:
    """Finds objects in thermal frames. `settings.py` describes each argument."""

    def __init__(
        self,
        checkpoint: str | Path | Checkpoint = ModelSettings.checkpoint,
        dictionary: str | Path | None = None,
        confidence: float | str = SelectionSettings.confidence,
        backend: str = ModelSettings.backend,
        *,
        iou: float = SelectionSettings.iou,
        classes: Sequence[str] = (),
        class_confidence: Mapping[str, float] | Sequence[str] = (),
        threads: int = ModelSettings.threads,
        input_size: int = ModelSettings.input_size,
    ) -> None:
        runtime = ModelSettings(backend=backend, threads=threads, input_size=input_size)
        selection = SelectionSettings(confidence, class_confidence, classes, iou)  # type: ignore[arg-type]
        if not isinstance(checkpoint, Checkpoint):
            checkpoint = Checkpoint.load(checkpoint, dictionary)
        self.checkpoint = checkpoint
        self.selector = Selector(checkpoint, selection)
        self._input_size = runtime.input_size or checkpoint.shape.input_size
        self._usual_canvas = _whole_cells(self._input_size * _USUAL_ASPECT, self._input_size)
        self.backend = open_backend(
            runtime.backend, checkpoint, runtime.threads, self._usual_canvas
        )
        self._lock = threading.Lock()  # backends reuse their buffers

    def __call__(self, frame: Image) -> Detections:
        """Detect in one 8-bit, 16-bit or float frame, with no memory of earlier ones."""
        grey = to_grey(frame)
        return Detections.empty() if is_blank(grey) else self.detect(grey, Stopwatch())

    def detect(self, grey: Grey, stopwatch: Stopwatch) -> Detections:
        """Detect in a frame that is already 8-bit white-hot grey."""
        scaled = resize(grey, self._input_size / max(grey.shape))
        canvas = self._padded(scaled)
        stopwatch.lap("prepare")
        with self._lock:
            prediction = self.backend.predict(canvas)
            stopwatch.lap("network")
            found = self.selector(prediction, scaled.shape[1], scaled.shape[0])
        if scaled is not grey:
            to_frame = np.divide(grey.shape[::-1] * 2, scaled.shape[::-1] * 2)
            found = replace(found, xyxy=(found.xyxy * to_frame).astype(np.float32))
        stopwatch.lap("select")
        return found

    def _padded(self, grey: Grey) -> Grey:
        """Nearly every camera fits the usual canvas, which the backend is already warm for."""
        rows, columns = grey.shape
        canvas = self._usual_canvas
        if rows > canvas[0]:
            canvas = _whole_cells(rows, columns)
        if canvas == grey.shape:
            return np.ascontiguousarray(grey)
        border = (0, canvas[0] - rows, 0, canvas[1] - columns)
        return cv2.copyMakeBorder(grey, *border, cv2.BORDER_CONSTANT, value=(PADDING_GREY,))


def _whole_cells(rows: float, columns: float) -> tuple[int, int]:
    cell = STRIDES[-1]
    return math.ceil(rows / cell) * cell, math.ceil(columns / cell) * cell
