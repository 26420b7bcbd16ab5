"""What `yolo-cr detect` does with one recording."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from yolo_cr_ros.detector import Detector
from yolo_cr_ros.io.readers import open_source
from yolo_cr_ros.io.replay import replay
from yolo_cr_ros.io.writers import Sink, json_file, overlays, results_bag
from yolo_cr_ros.pipeline.setup import CameraSetup


@dataclass(frozen=True)
class ResultFiles:
    """Each is written if it is named, and gets its name only once it is complete."""

    json: Path | None = None
    bag: Path | None = None
    overlay: Path | None = None  # `writers.overlay_name` gives a name of the right kind


class Detected(NamedTuple):
    frames: int
    summary: str  # one line, with a count of each kind of problem


def detect_recording(
    path: Path,
    detector: Detector,
    setup: CameraSetup,
    files: ResultFiles,
    topic: str | None = None,
    sinks: Sequence[Sink] = (),
) -> Detected:
    """Run one input through the pipeline, and write its results.

    Args:
        path: Anything that `open_source` reads.
        detector: The model and its thresholds.
        setup: The camera's settings.
        files: Where this recording's own results go.
        topic: A bag's image topic, where it has several.
        sinks: Are given each frame and its observation too.

    Raises:
        InputError: The input has no usable frame. None of `files` is written then.
        OSError: A result cannot be written.
    """
    source = open_source(path, topic)
    frames = 0
    with open_sinks(files, path) as own_sinks:
        for frame, observation in replay(source, detector, setup):
            frames += 1
            for sink in (*own_sinks, *sinks):
                sink(frame, observation)
    return Detected(frames, source.summary(frames))


@contextmanager
def open_sinks(files: ResultFiles, recording: Path | None = None) -> Iterator[list[Sink]]:
    """A sink for each named file. Only the overlay needs the `recording`."""
    with ExitStack() as stack:
        sinks = []
        if files.json:
            sinks.append(stack.enter_context(json_file(files.json)))
        if files.bag:
            sinks.append(stack.enter_context(results_bag(files.bag)))
        if files.overlay and recording:
            sinks.append(stack.enter_context(overlays(files.overlay, recording)))
        yield sinks
