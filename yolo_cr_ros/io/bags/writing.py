"""Writes rosbag2 folders of images, ground truth and detections."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.files import staged
from yolo_cr_ros.io.bags.types import CROWD, DETECTIONS, IMAGE, ros2_types
from yolo_cr_ros.io.source import SourceFrame
from yolo_cr_ros.io.truth import Truth
from yolo_cr_ros.messages.detections_cdr import Box, boxes_of, detections_cdr
from yolo_cr_ros.messages.encodings import image_to_fields

IMAGE_TOPIC, TRUTH_TOPIC, DETECTIONS_TOPIC = "/image", "/ground_truth", "/detections"
_FORMAT_VERSION: Final = 8  # Humble cannot parse how version 9 stores QoS


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Any] = {}

    def image(self, frame: SourceFrame) -> None:
        types, fields = ros2_types().types, image_to_fields(frame.image)
        fields["data"] = np.frombuffer(fields["data"], np.uint8)
        stamp = types["builtin_interfaces/msg/Time"](*_stamp(frame))
        message = types[IMAGE](types["std_msgs/msg/Header"](stamp, frame.frame_id), **fields)
        self._write(IMAGE_TOPIC, IMAGE, frame, ros2_types().serialize_cdr(message, IMAGE))

    def truth(self, frame: SourceFrame, truth: Truth) -> None:
        rows = truth.xyxy.tolist(), truth.labels, truth.crowd, truth.tracks.tolist()
        boxes = [
            (xyxy, [(label, 1.0), *[(CROWD, 0.0)] * bool(crowd)], track if track >= 0 else None)
            for xyxy, label, crowd, track in zip(*rows, strict=True)
        ]
        self._write_boxes(TRUTH_TOPIC, frame, boxes)

    def detections(self, frame: SourceFrame, found: Detections) -> None:
        self._write_boxes(DETECTIONS_TOPIC, frame, boxes_of(found))

    def _write_boxes(self, topic: str, frame: SourceFrame, boxes: Sequence[Box]) -> None:
        self._write(topic, DETECTIONS, frame, detections_cdr(*_stamp(frame), frame.frame_id, boxes))

    def _write(self, topic: str, msgtype: str, frame: SourceFrame, cdr: bytes | memoryview) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, msgtype, typestore=ros2_types()
            )
        self._writer.write(self._connections[topic], frame.recorded_ns or frame.stamp_ns or 0, cdr)


@contextmanager
def write_bag(path: Path, storage: str = "mcap") -> Iterator[BagWriter]:
    plugin = StoragePlugin[storage.upper()]
    with (
        staged(path) as draft,
        Writer(draft, version=_FORMAT_VERSION, storage_plugin=plugin) as writer,
    ):
        yield BagWriter(writer)


def _stamp(frame: SourceFrame) -> tuple[int, int]:
    return divmod(frame.stamp_ns or 0, 10**9)
