"""Runs a source's frames through the detector, as the node runs a camera's."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.source import Source, SourceFrame
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.overlap import observe_overlapped
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.pipeline.stream import Prepared, Stream

log = logging.getLogger(__name__)


def replay(
    source: Source, detector: Detector, setup: CameraSetup, lowest_score: float | None = None
) -> Iterator[tuple[SourceFrame, Observation]]:
    """Each usable frame with its observation. The rest are counted in the source's `problems`."""
    stream = Stream(setup, lowest_score)

    def prepared() -> Iterator[tuple[SourceFrame, Prepared]]:
        for number, frame in enumerate(source.progress()):
            if vehicle := frame.vehicle:
                stream.reconfigure(
                    lens=vehicle.lens or setup.lens,
                    transforms=vehicle.transforms,
                    odometry=vehicle.odometry,
                    frame_id=frame.frame_id,
                )
            why_no_lens = (vehicle and vehicle.lens_problem) or "the camera has no camera_info"
            if number == 0 and (problem := stream.setup.geometry_problem(why_no_lens)):
                log.warning("%s: %s", source.name, problem)
            try:
                ready = stream.prepare(detector, frame.image, frame.stamp_ns, frame.recorded_ns)
            except InputError as error:
                source.skip(f"{frame.source}: {error}")
            else:
                yield frame, ready

    usable = 0
    for frame, observation in observe_overlapped(prepared()):
        if isinstance(observation, Exception):
            raise observation
        if frame.warning:
            observation = _with_warning(observation, frame.warning)
        if observation.warning and not observation.fault:
            source.problems["frames with a warning"] += 1
        if observation.fault:
            source.problems[f"frames {observation.fault.partition(':')[0]}"] += 1
        usable += 1
        yield frame, observation
    if not usable:
        raise source.nothing_usable()


def _with_warning(observation: Observation, warning: str) -> Observation:
    warnings = "; ".join(filter(None, [observation.warning, warning]))
    return replace(observation, detections=replace(observation.detections, warning=warnings))
