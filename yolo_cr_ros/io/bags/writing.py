"""Writes rosbag2 folders of images, ground truth and detections."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.files import DiskFullError, staged
from yolo_cr_ros.io.bags.indexed import McapIndex
from yolo_cr_ros.io.bags.types import CROWD, DETECTIONS, IMAGE, ros2_types
from yolo_cr_ros.io.source import SourceFrame
from yolo_cr_ros.io.truth import NO_TRACK, Truth
from yolo_cr_ros.messages.detections_cdr import ScoredBox, boxes_of, detections_cdr
from yolo_cr_ros.messages.encodings import image_to_fields
from yolo_cr_ros.messages.spatial import to_detections_3d, to_obstacles
from yolo_cr_ros.pipeline.observation import Observation

IMAGE_TOPIC = "/image"
TRUTH_TOPIC = "/ground_truth"
DETECTIONS_TOPIC = "/detections"
_FORMAT_VERSION: Final = 8  # Humble cannot parse how version 9 stores QoS


class BagWriter:
    """Each message takes its frame's header, and the time that the frame was recorded."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Any] = {}

    def image(self, frame: SourceFrame) -> None:
        types = ros2_types().types
        fields = image_to_fields(frame.image)
        fields["data"] = np.frombuffer(fields["data"], np.uint8)
        stamp = types["builtin_interfaces/msg/Time"](*_stamp(frame))
        message = types[IMAGE](types["std_msgs/msg/Header"](stamp, frame.frame_id), **fields)
        self._write(IMAGE_TOPIC, IMAGE, frame, ros2_types().serialize_cdr(message, IMAGE))

    def truth(self, frame: SourceFrame, truth: Truth) -> None:
        boxes = []
        for box in truth.boxes():
            results = [(box.label, 1.0), (CROWD, 0.0)] if box.crowd else [(box.label, 1.0)]
            boxes.append((box.xyxy, results, None if box.track == NO_TRACK else box.track))
        self._write_boxes(TRUTH_TOPIC, frame, boxes)

    def detections(self, frame: SourceFrame, found: Detections) -> None:
        self._write_boxes(DETECTIONS_TOPIC, frame, boxes_of(found))

    def results(self, frame: SourceFrame, seen: Observation) -> None:
        """The node's `detections` and `tracks` and, with the camera's geometry, its 3D topics."""
        self.detections(frame, seen.detections)
        self._write_boxes("/tracks", frame, boxes_of(seen.tracks.as_detections()))
        if seen.mount is None:
            return
        stamp = _build("builtin_interfaces/Time", *_stamp(frame))
        header = _build("std_msgs/Header", stamp, frame.frame_id)
        if "/label_info" not in self._connections:  # it names the obstacles' class ids
            classes = [_build("vision_msgs/VisionClass", *each) for each in enumerate(seen.classes)]
            self._write_message(
                "/label_info", frame, _build("vision_msgs/LabelInfo", header, classes, 0.0)
            )
        self._write_message("/detections_3d", frame, to_detections_3d(_build, header, seen))
        self._write_message("/obstacles", frame, to_obstacles(_build, header, seen))

    def _write_message(self, topic: str, frame: SourceFrame, message: Any) -> None:
        msgtype = message.__msgtype__
        self._write(topic, msgtype, frame, ros2_types().serialize_cdr(message, msgtype))

    def _write_boxes(self, topic: str, frame: SourceFrame, boxes: Sequence[ScoredBox]) -> None:
        self._write(topic, DETECTIONS, frame, detections_cdr(*_stamp(frame), frame.frame_id, boxes))

    def _write(self, topic: str, msgtype: str, frame: SourceFrame, cdr: bytes | memoryview) -> None:
        self.raw(topic, msgtype, frame.recorded_ns or frame.stamp_ns or 0, cdr)

    def raw(self, topic: str, msgtype: str, recorded_ns: int, cdr: bytes | memoryview) -> None:
        """Write a message that is serialised already."""
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, msgtype, typestore=ros2_types()
            )
        self._writer.write(self._connections[topic], recorded_ns, cdr)


@contextmanager
def write_bag(path: Path, storage: str = "mcap") -> Iterator[BagWriter]:
    """A new bag, of "mcap" or "sqlite3" storage, which gets its name once it is complete."""
    plugin = StoragePlugin[storage.upper()]
    try:
        with (
            staged(path) as draft,
            Writer(draft, version=_FORMAT_VERSION, storage_plugin=plugin) as writer,
        ):
            yield BagWriter(writer)
    except sqlite3.OperationalError as error:  # as SQLite reports a full disk
        raise DiskFullError(f"cannot write {path}: {error}") from None


def join_bags(parts: Iterable[Path], path: Path) -> None:
    """Copy every message of bags that `write_bag` wrote into one new bag."""
    with write_bag(path) as bag:
        for file in (file for part in parts for file in part.glob("*.mcap")):
            for message in McapIndex(file).read(None):
                bag.raw(message.topic, message.msgtype, message.recorded_ns, message.data)


def _build(type_name: str, /, *values: Any, **fields: Any) -> Any:
    return ros2_types().types[type_name.replace("/", "/msg/")](*values, **fields)


def _stamp(frame: SourceFrame) -> tuple[int, int]:
    return divmod(frame.stamp_ns or 0, 10**9)
