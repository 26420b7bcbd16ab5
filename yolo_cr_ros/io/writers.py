"""JSON lines, overlay images and overlay videos."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

import cv2

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.files import staged
from yolo_cr_ros.io.readers import USUAL_RATE
from yolo_cr_ros.io.source import SourceFrame
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.overlay import draw_overlay
from yolo_cr_ros.thermal.images import Pixels

Sink = Callable[[SourceFrame, Observation], None]


def json_lines(file: TextIO) -> Sink:
    def write(frame: SourceFrame, observation: Observation) -> None:
        detections = []
        for xyxy, score, label, track in observation.detections.rows():
            entry = {"label": label, "score": score, "xyxy": xyxy}
            detections.append(entry if track is None else {**entry, "id": track})
        line = {"source": frame.source, "stamp_ns": frame.stamp_ns, "detections": detections}
        if observation.fault:
            line["fault"] = observation.fault
        file.write(json.dumps(line) + "\n")

    return write


def overlay_images(output: Path, root: Path) -> Sink:
    """Mirrors `root`, a file or a tree. a.png becomes a.png.jpg, so a.tiff cannot replace it."""

    def write(frame: SourceFrame, observation: Observation) -> None:
        target = output / f"{Path(frame.source).relative_to(root)}.jpg" if root.is_dir() else output
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(cv2.imencode(".jpg", draw_overlay(observation))[1].tobytes())

    return write


@contextmanager
def overlay_video(path: Path) -> Iterator[Sink]:
    """An MP4 at the first frame's size, and at the rate that the first stamps show."""
    with ExitStack() as stack:
        draft, writer = stack.enter_context(staged(path)), cv2.VideoWriter()
        stack.callback(writer.release)
        first: list[tuple[int, Pixels]] = []

        def start() -> None:
            seconds = (first[-1][0] - first[0][0]) / 1e9
            rate = (len(first) - 1) / seconds if seconds > 0 else USUAL_RATE
            size = first[0][1].shape[1::-1]
            if not writer.open(
                str(draft), cv2.VideoWriter.fourcc(*"mp4v"), round(min(max(rate, 1), 240), 2), size
            ):
                raise InputError(f"OpenCV cannot write the video {path}")
            for _, picture in first:
                writer.write(cv2.resize(picture, size))

        def write(frame: SourceFrame, observation: Observation) -> None:
            picture = draw_overlay(observation)
            if writer.isOpened():
                writer.write(cv2.resize(picture, first[0][1].shape[1::-1]))
                return
            first.append((frame.recorded_ns or frame.stamp_ns or 0, picture))
            if len(first) == 10:
                start()

        yield write
        if first and not writer.isOpened():
            start()
