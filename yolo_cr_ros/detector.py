"""The one detector that the node, the command line and evaluation share."""

import copy
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

import numpy as np

from yolo_cr_ros.backends.base import Backend
from yolo_cr_ros.backends.choice import open_backend, warm_up
from yolo_cr_ros.backends.lanes import Lanes
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.pipeline.canvas import Canvas
from yolo_cr_ros.pipeline.inspection import glance_at_still, joined
from yolo_cr_ros.pipeline.looks import Looks
from yolo_cr_ros.pipeline.orientation import EVIDENCE_SCORE, check_orientation
from yolo_cr_ros.pipeline.selection import Candidates, Selector
from yolo_cr_ros.settings import CameraSettings, ModelSettings, SelectionSettings
from yolo_cr_ros.thermal.images import Grey, Pixels
from yolo_cr_ros.thermal.view import FieldOfView

_WHOLE_FRAME = FieldOfView(CameraSettings())


class Detector:
    """Finds objects in thermal frames. It is immutable, and threads may share it.

    Args:
        checkpoint: A shipped model's name, or a checkpoint's path.
        dictionary: A confounder dictionary's path. None takes the one beside the checkpoint.
        confidence: The lowest score to report, or "auto" for each class's shipped threshold.
        backend: "torch", "onnxruntime", "openvino", "tensorrt", or "auto" for the fastest here.
            A `Backend` that is already open for this checkpoint serves too.
        iou: Of two boxes of a class that overlap by more, the weaker is dropped.
        classes: The classes to report. Empty takes all that the checkpoint has learned.
        class_confidence: Thresholds such as `{"person": 0.2}`, which win over `confidence`.
        threads: CPU threads for the network. 0 lets the runtime choose.
        input_size: The longer side that frames are searched at. 0 takes the checkpoint's own.

    Raises:
        InputError: An argument, a file or the backend is unusable.

    Example:
        >>> detector = Detector(classes=["person", "car"])
        >>> found = detector(cv2.imread("street.png", cv2.IMREAD_UNCHANGED))
        >>> print(found.fault or list(zip(found.labels, found.scores, found.xyxy)))
    """

    def __init__(
        self,
        checkpoint: str | Path | Checkpoint = ModelSettings.checkpoint,
        dictionary: str | Path | None = None,
        confidence: float | str = SelectionSettings.confidence,
        backend: str | Backend = ModelSettings.backend,
        *,
        iou: float = SelectionSettings.iou,
        classes: Sequence[str] = (),
        class_confidence: Mapping[str, float] | Sequence[str] = (),
        threads: int = ModelSettings.threads,
        input_size: int = ModelSettings.input_size,
    ) -> None:
        runtime = ModelSettings(threads=threads, input_size=input_size)
        selection = SelectionSettings(confidence, class_confidence, classes, iou)  # type: ignore[arg-type]
        if not isinstance(checkpoint, Checkpoint):
            checkpoint = Checkpoint.load(checkpoint, dictionary)
        self._checkpoint = checkpoint
        self._selector = Selector(checkpoint, selection)
        self._looks = Looks(checkpoint, runtime.input_size or checkpoint.architecture.input_size)
        shapes = self._looks.usual_shapes()
        if isinstance(backend, Backend):
            warm_up(backend, shapes)
        else:
            name = ModelSettings(backend=backend).backend
            backend = open_backend(name, checkpoint, runtime.threads, shapes)
        self._backend = backend
        self._lanes = Lanes(backend)
        self._helper = None if runtime.threads == 1 else ThreadPoolExecutor(1, "health")

    @property
    def checkpoint(self) -> Checkpoint:
        """The weights, classes and calibration in use."""
        return self._checkpoint

    @property
    def backend(self) -> Backend:
        """The runtime in use. Its `name` gives the precision and the device too."""
        return self._backend

    @property
    def selection(self) -> SelectionSettings:
        """The settings that decide which boxes are reported."""
        return self._selector.settings

    @property
    def thresholds(self) -> Mapping[str, float]:
        """Each class that is reported, and the lowest score at which it is."""
        return MappingProxyType(self._selector.thresholds)

    @property
    def input_size(self) -> int:
        """The longer side that frames are searched at."""
        return self._looks.input_size

    def with_selection(self, selection: SelectionSettings) -> "Detector":
        """A detector with other thresholds, classes or `iou`, which shares this one's backend."""
        twin = copy.copy(self)
        twin._selector = Selector(self._checkpoint, selection)  # before anyone else can see it
        return twin

    def expect_cameras(self, count: int) -> None:
        """Get ready for this many frames at once: as a batch on a GPU, side by side on a CPU.

        It can take seconds, so call it before the first frame.
        """
        if count < 2:
            return
        shapes = self._looks.usual_shapes()
        for shape in shapes:
            self._backend.expect_batches(shape, count)
        for half in self._lanes.halves:
            warm_up(half, shapes)

    def __call__(self, frame: Pixels) -> Detections:
        """Detect in one frame, with no memory of earlier ones.

        Args:
            frame: White-hot, (rows, columns) or grey stored as (rows, columns, 1, 3 or 4). uint8
                is taken as rendered; any deeper type is raw, in any unit, and is tone-mapped.

        Returns:
            The boxes in the frame's own pixels, best first. Read `fault` before taking an empty
            result for an empty road.

        Raises:
            InputError: `frame` is no thermal frame.
        """
        inspection, find_impairments = glance_at_still(frame, _WHOLE_FRAME)
        if not inspection.worth_searching:
            return replace(Detections.empty(), fault=inspection.fault)
        # The network releases the GIL, so these checks run beside it.
        checks = None
        if self._helper:
            with suppress(RuntimeError):  # executors take no work once the main thread has ended
                checks = self._helper.submit(find_impairments)
        found = self.search(inspection.grey)
        impairments = find_impairments() if checks is None or checks.cancel() else checks.result()
        fault, warnings = inspection.verdict(found)
        if fault:
            return replace(Detections.empty(), fault=fault)
        turned = None
        if not inspection.fault:
            turned = check_orientation(inspection, found, self.search, _WHOLE_FRAME.settings)
        return replace(self.reported(found), warning=joined([*warnings, *impairments, turned]))

    def search(self, grey: Grey) -> Detections:
        """The three steps in a row, down to the boxes that count as evidence of health."""
        canvas = self.prepare(grey, EVIDENCE_SCORE)
        [candidates] = self.infer([canvas])
        return self.finish(canvas, candidates)

    def prepare(self, grey: Grey, lowest_score: float | None = None) -> Canvas:
        """Step one: fit an 8-bit white-hot picture to the network.

        With `lowest_score`, `finish` also gives the boxes between that and the thresholds.
        """
        return self._looks.canvas(grey, lowest_score)

    def infer(self, canvases: Sequence[Canvas], share_cores: bool = False) -> list[Candidates]:
        """Step two: run the network. A CPU serves two threads at once, and others wait.

        With `share_cores`, it takes only half of the CPU's threads even if no other frame is there.
        """
        with self._lanes.claim(share_cores) as backend:
            return self._looks.take(canvases, backend, self._selector)

    def finish(self, canvas: Canvas, candidates: Candidates) -> Detections:
        """Step three: suppress overlapping boxes, and scale the rest back to the picture."""
        found = self._selector.select(candidates, canvas.width, canvas.height)
        if canvas.to_picture is None:
            return found
        return replace(found, xyxy=(found.xyxy * canvas.to_picture).astype(np.float32))

    def reported(self, found: Detections, down_to: float = 1.0) -> Detections:
        """The boxes of reported classes that reach their threshold, or else `down_to`."""
        thresholds = self._selector.thresholds
        least = [
            min(thresholds[label], down_to) if label in thresholds else np.inf
            for label in found.labels
        ]
        return found.where(found.scores >= np.array(least, np.float32))
