"""Runs a source's frames through the detector, as the node runs a camera's."""

from collections.abc import Iterator

from tqdm import tqdm

from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.source import Shot, Source
from yolo_cr_ros.pipeline.stopwatch import Stopwatch
from yolo_cr_ros.pipeline.stream import Observation, Stream
from yolo_cr_ros.thermal.optics import Optics


def replay(
    source: Source, detector: Detector, optics: Optics, track: bool = True
) -> Iterator[tuple[Shot, Observation]]:
    stream, usable = Stream(optics, track), 0
    for shot in tqdm(
        source, source.name[-40:], source.count, unit="frame", disable=None, leave=False
    ):
        if shot.stamp_ns is None:  # a still owes nothing to the one before it
            stream = Stream(optics, track)
        try:
            observation = stream.observe(detector, shot.image, shot.stamp_ns, Stopwatch())
        except InputError as error:
            source.skip(f"{shot.source}: {error}")
            continue
        if observation.fault:
            source.problems[f"frames {observation.fault.partition(':')[0]}"] += 1
        usable += 1
        yield shot, observation
    if not usable:
        raise InputError(f"nothing usable in {source.summary(0)}")
