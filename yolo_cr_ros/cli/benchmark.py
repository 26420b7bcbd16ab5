"""Times a camera's pipeline on each backend."""

import itertools
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from yolo_cr_ros.backends.choice import RUNTIMES, has_nvidia_gpu
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.pipeline.stopwatch import StageTimes, Stopwatch
from yolo_cr_ros.pipeline.stream import Stream
from yolo_cr_ros.settings import AUTO, CameraSettings, ModelSettings
from yolo_cr_ros.thermal.images import Pixels
from yolo_cr_ros.thermal.view import FieldOfView

log = logging.getLogger(__name__)

_WARM_UP_FRAMES = 3
_FRAME_INTERVAL_NS = 33_333_333


def detectors(settings: ModelSettings) -> Iterator[Detector]:
    """The backend that `settings` names, or for auto each one that works here."""
    if settings.backend != AUTO:
        yield Detector(**asdict(settings))
        return
    names = [name for name in RUNTIMES if name != "tensorrt" or has_nvidia_gpu()]
    for name in names:
        try:
            detector = Detector(**asdict(replace(settings, backend=name)))
        except InputError as error:
            log.warning("%s", error)
        else:
            yield detector


def eager_detector(settings: ModelSettings) -> Detector:
    """Plain float32 on the CPU, which shares no fast path with any backend."""
    from yolo_cr_ros.backends.eager import EagerBackend

    checkpoint = Checkpoint.load(settings.checkpoint, settings.dictionary)
    backend = EagerBackend(checkpoint, settings.threads)
    return Detector(checkpoint, backend=backend, input_size=settings.input_size)


def time_stages(
    detector: Detector, frames: Sequence[Pixels], count: int, seconds: float
) -> dict[str, dict[str, float]]:
    """Percentiles of each stage over `count` frames, or over as many as `seconds` allow."""
    stream = Stream(CameraSetup(FieldOfView(CameraSettings(freeze_timeout=0))))
    times = StageTimes(count)
    deadline = time.monotonic() + seconds
    faults = []
    for number, frame in enumerate(itertools.cycle(frames)):
        stopwatch = Stopwatch()
        seen = stream.observe(detector, frame, number * _FRAME_INTERVAL_NS, stopwatch=stopwatch)
        if number < _WARM_UP_FRAMES:
            continue
        faults.append(seen.fault)
        if not seen.fault:
            times.add(stopwatch)
        if len(faults) == count or time.monotonic() > deadline:
            break
    if all(faults):
        raise InputError(f"these frames are not searched, so they cannot be timed: {faults[0]}")
    return times.percentiles_ms()
