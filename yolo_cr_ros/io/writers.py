"""Where observations go: JSON lines, overlay images, an overlay video or a bag."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from yolo_cr_ros.files import blame_full_disk, staged
from yolo_cr_ros.io.readers import is_stills, require_bags
from yolo_cr_ros.io.source import SourceFrame
from yolo_cr_ros.io.stills import is_stack
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.overlay import draw_overlay
from yolo_cr_ros.thermal.images import write_image

Sink = Callable[[SourceFrame, Observation], None]


def json_line(frame: SourceFrame, observation: Observation) -> dict[str, Any]:
    detections: list[dict[str, Any]] = []
    for xyxy, score, label, track in observation.detections.rows():
        entry = {"label": label, "score": score, "xyxy": xyxy}
        detections.append(entry if track is None else {**entry, "id": track})
    mount = observation.mount
    tracks = observation.tracks
    if mount and observation.positions is not None:
        tracks = tracks.moved(mount.level_to_target)
        positions = observation.positions.moved(mount.level_to_target).records()
        for entry, record in zip(detections, positions, strict=True):
            entry["position"] = record["position"]
    line = {
        "source": frame.source,
        "stamp_ns": frame.stamp_ns,
        "detections": detections,
        "tracks": tracks.records(),
    }
    optional = {
        "target_frame": mount and mount.target_frame,
        "page": frame.page,
        "fault": observation.fault,
        "warning": observation.warning,
    }
    return line | {key: value for key, value in optional.items() if value is not None}


def json_lines(file: TextIO) -> Sink:
    def write(frame: SourceFrame, observation: Observation) -> None:
        file.write(json.dumps(json_line(frame, observation)) + "\n")

    return write


@contextmanager
def json_file(path: Path) -> Iterator[Sink]:
    with staged(path) as draft, draft.open("w") as file:
        yield blame_full_disk(path)(json_lines(file))


@contextmanager
def results_bag(path: Path) -> Iterator[Sink]:
    require_bags()
    from yolo_cr_ros.io.bags.writing import write_bag

    def write(frame: SourceFrame, observation: Observation) -> None:
        # As in the node, a blind camera gets no answer rather than an empty one.
        if not observation.fault:
            bag.results(frame, observation)

    with write_bag(path) as bag:
        yield blame_full_disk(path)(write)


def overlay_name(recording: Path) -> str:
    """An MP4 for a video or bag, a folder for a folder or stack, and a JPEG for one image."""
    name = f"{recording.resolve().name}.overlay"
    if not is_stills(recording):
        return f"{name}.mp4"
    return name if recording.is_dir() or is_stack(recording) else f"{name}.jpg"


@contextmanager
def overlays(path: Path, recording: Path) -> Iterator[Sink]:
    """Draws the frames of `recording` into `path`, of the kind that `overlay_name` says."""
    if is_stills(recording):
        with staged(path) as draft:
            yield lambda frame, observation: write_image(
                _overlay_file(draft, recording, frame), draw_overlay(observation)
            )
        return
    from yolo_cr_ros.io.overlay_video import write_video

    with write_video(path) as add:
        yield lambda frame, observation: add(
            draw_overlay(observation), frame.recorded_ns or frame.stamp_ns or 0
        )


def _overlay_file(output: Path, recording: Path, frame: SourceFrame) -> Path:
    """Mirrors the input's tree. a.png becomes a.png.jpg, so that a.tiff cannot replace it."""
    if not recording.is_dir() and frame.page is None:
        return output
    name = Path(frame.source).relative_to(recording) if recording.is_dir() else recording.name
    page = "" if frame.page is None else f".{frame.page:06d}"
    return output / f"{name}{page}.jpg"
