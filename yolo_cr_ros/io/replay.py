"""Runs a source's frames through the detector, as the node runs a camera's."""

from collections.abc import Iterator

from tqdm import tqdm

from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.source import Source, SourceFrame
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.overlap import observe_overlapped
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.pipeline.stream import Prepared, Stream


def replay(
    source: Source, detector: Detector, setup: CameraSetup, lowest_score: float | None = None
) -> Iterator[tuple[SourceFrame, Observation]]:
    stream = Stream(setup, lowest_score)

    def prepared() -> Iterator[tuple[SourceFrame, Prepared]]:
        for frame in tqdm(
            source, source.name[-40:], source.count, unit="frame", disable=None, leave=False
        ):
            try:
                yield (
                    frame,
                    stream.prepare(detector, frame.image, frame.stamp_ns, frame.recorded_ns),
                )
            except InputError as error:
                source.skip(f"{frame.source}: {error}")

    usable = 0
    for frame, observation in observe_overlapped(prepared()):
        if isinstance(observation, Exception):
            raise observation
        if observation.fault:
            source.problems[f"frames {observation.fault.partition(':')[0]}"] += 1
        usable += 1
        yield frame, observation
    if not usable:
        raise InputError(f"nothing usable in {source.summary(0)}")
