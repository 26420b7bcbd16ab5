"""Times a camera's pipeline on each backend."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from yolo_cr_ros.backends.choice import RUNTIMES, has_nvidia_gpu
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.pipeline.stopwatch import StageTimes, Stopwatch
from yolo_cr_ros.pipeline.stream import Stream
from yolo_cr_ros.settings import AUTO, CameraSettings, ModelSettings
from yolo_cr_ros.thermal.images import Image
from yolo_cr_ros.thermal.optics import Optics

log = logging.getLogger(__name__)


def detectors(settings: ModelSettings) -> Iterator[Detector]:
    """The backend that `settings` names, or for auto each one that works here."""
    if settings.backend != AUTO:
        yield Detector(**asdict(settings))
        return
    for name in RUNTIMES:
        if name != "tensorrt" or has_nvidia_gpu():
            try:
                detector = Detector(**asdict(replace(settings, backend=name)))
            except InputError as error:
                log.warning("%s", error)
                continue
            yield detector


def time_stages(
    detector: Detector, frames: Sequence[Image], count: int
) -> dict[str, dict[str, float]]:
    stream, times = Stream(CameraSetup(Optics(CameraSettings(freeze_timeout=0)))), StageTimes(count)
    warm_up = min(count, 10)  # these fall out of the window
    for number, frame in zip(range(warm_up + count), itertools.cycle(frames), strict=False):
        stopwatch = Stopwatch()
        stream.observe(detector, frame, number * 33_333_333, stopwatch=stopwatch)
        times.add(stopwatch)
    return times.percentiles_ms()
