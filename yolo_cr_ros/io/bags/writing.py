"""Writes rosbag2 folders of images, ground truth and detections."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from yolo_cr_ros.datasets.frames import Truth
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.files import staged
from yolo_cr_ros.io.bags.types import CROWD, DETECTIONS, IMAGE, ros2_types
from yolo_cr_ros.io.source import Shot
from yolo_cr_ros.messages.detections_cdr import Box, boxes_of, detections_cdr
from yolo_cr_ros.messages.encodings import image_to_fields

IMAGE_TOPIC, TRUTH_TOPIC, DETECTIONS_TOPIC = "/image", "/ground_truth", "/detections"
_FORMAT_VERSION: Final = 8  # Humble cannot parse how version 9 stores QoS


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Any] = {}

    def image(self, shot: Shot) -> None:
        types, fields = ros2_types().types, image_to_fields(shot.image)
        fields["data"] = np.frombuffer(fields["data"], np.uint8)
        stamp = types["builtin_interfaces/msg/Time"](*_stamp(shot))
        message = types[IMAGE](types["std_msgs/msg/Header"](stamp, shot.frame_id), **fields)
        self._write(IMAGE_TOPIC, IMAGE, shot, ros2_types().serialize_cdr(message, IMAGE))

    def truth(self, shot: Shot, truth: Truth) -> None:
        rows = truth.xyxy.tolist(), truth.labels, truth.crowd, truth.tracks.tolist()
        boxes = [
            (xyxy, [(label, 1.0), *[(CROWD, 0.0)] * bool(crowd)], track if track >= 0 else None)
            for xyxy, label, crowd, track in zip(*rows, strict=True)
        ]
        self._write_boxes(TRUTH_TOPIC, shot, boxes)

    def detections(self, shot: Shot, found: Detections) -> None:
        self._write_boxes(DETECTIONS_TOPIC, shot, boxes_of(found))

    def _write_boxes(self, topic: str, shot: Shot, boxes: Sequence[Box]) -> None:
        self._write(topic, DETECTIONS, shot, detections_cdr(*_stamp(shot), shot.frame_id, boxes))

    def _write(self, topic: str, msgtype: str, shot: Shot, cdr: bytes | memoryview) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, msgtype, typestore=ros2_types()
            )
        self._writer.write(self._connections[topic], shot.recorded_ns or shot.stamp_ns or 0, cdr)


@contextmanager
def write_bag(path: Path, storage: str = "mcap") -> Iterator[BagWriter]:
    plugin = StoragePlugin[storage.upper()]
    with (
        staged(path) as draft,
        Writer(draft, version=_FORMAT_VERSION, storage_plugin=plugin) as writer,
    ):
        yield BagWriter(writer)


def _stamp(shot: Shot) -> tuple[int, int]:
    return divmod(shot.stamp_ns or 0, 10**9)
