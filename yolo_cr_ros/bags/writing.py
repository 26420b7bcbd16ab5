"""Writes rosbag2 folders of images, ground truth and detections."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from yolo_cr_ros.bags.types import CROWD, DETECTIONS, IMAGE, ros2_types
from yolo_cr_ros.datasets.frames import Truth
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.files import staged
from yolo_cr_ros.media.source import Shot
from yolo_cr_ros.thermal.encodings import image_to_fields
from yolo_cr_ros.vision_messages import fill_detection

IMAGE_TOPIC, TRUTH_TOPIC, DETECTIONS_TOPIC = "/image", "/ground_truth", "/detections"
_FORMAT_VERSION: Final = 8  # Humble cannot parse how version 9 stores QoS


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Any] = {}

    def image(self, shot: Shot) -> None:
        fields = image_to_fields(shot.image)
        fields["data"] = np.frombuffer(fields["data"], np.uint8)
        self._write(IMAGE_TOPIC, shot, _new(IMAGE, _header(shot), **fields))

    def truth(self, shot: Shot, truth: Truth) -> None:
        header, boxes = _header(shot), []
        for xyxy, label, crowd, track in zip(
            truth.xyxy.tolist(), truth.labels, truth.crowd, truth.tracks.tolist(), strict=True
        ):
            blank = _blank_detection(["", CROWD] if crowd else [""])
            boxes.append(
                fill_detection(blank, header, xyxy, 1.0, label, track if track >= 0 else None)
            )
        self._write(TRUTH_TOPIC, shot, _new(DETECTIONS, header, boxes))

    def detections(self, shot: Shot, found: Detections) -> None:
        header = _header(shot)
        boxes = [fill_detection(_blank_detection([""]), header, *row) for row in found.rows()]
        self._write(DETECTIONS_TOPIC, shot, _new(DETECTIONS, header, boxes))

    def _write(self, topic: str, shot: Shot, message: Any) -> None:
        store, msgtype = ros2_types(), message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, msgtype, typestore=store)
        recorded_ns = shot.recorded_ns or shot.stamp_ns or 0
        self._writer.write(
            self._connections[topic], recorded_ns, store.serialize_cdr(message, msgtype)
        )


@contextmanager
def write_bag(path: Path, storage: str = "mcap") -> Iterator[BagWriter]:
    plugin = StoragePlugin[storage.upper()]
    with (
        staged(path) as draft,
        Writer(draft, version=_FORMAT_VERSION, storage_plugin=plugin) as writer,
    ):
        yield BagWriter(writer)


def _new(msgtype: str, *values: Any, **named: Any) -> Any:
    """`msgtype` may leave out the "/msg" in its middle."""
    package, *_, name = msgtype.split("/")
    return ros2_types().types[f"{package}/msg/{name}"](*values, **named)


def _header(shot: Shot) -> Any:
    stamp = _new("builtin_interfaces/Time", *divmod(shot.stamp_ns or 0, 10**9))
    return _new("std_msgs/Header", stamp, shot.frame_id)


def _blank_detection(classes: Sequence[str]) -> Any:
    origin = _new(
        "geometry_msgs/Pose",
        _new("geometry_msgs/Point", 0, 0, 0),
        _new("geometry_msgs/Quaternion", 0, 0, 0, 1),
    )
    pose = _new("geometry_msgs/PoseWithCovariance", origin, np.zeros(36))
    results = [
        _new(
            "vision_msgs/ObjectHypothesisWithPose",
            _new("vision_msgs/ObjectHypothesis", name, 0),
            pose,
        )
        for name in classes
    ]
    centre = _new("vision_msgs/Pose2D", _new("vision_msgs/Point2D", 0, 0), 0)
    return _new(
        "vision_msgs/Detection2D",
        None,
        results,
        _new("vision_msgs/BoundingBox2D", centre, 0, 0),
        "",
    )
