"""Arrays and detections to and from rclpy messages."""

import array
import math
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from cv_bridge import CvBridge
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import (
    Detection2DArray,
    Detection3D,
    Detection3DArray,
    ObjectHypothesisWithPose,
)
from visualization_msgs.msg import Marker, MarkerArray

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.messages.detections_cdr import boxes_of, detections_cdr
from yolo_cr_ros.messages.encodings import image_to_fields, message_to_image
from yolo_cr_ros.messages.vision_definitions import detection_xyxy
from yolo_cr_ros.pipeline.overlay import class_colour
from yolo_cr_ros.thermal import images
from yolo_cr_ros.tracking.ground import Placement

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_BRIDGE = CvBridge()
_UNKNOWN_ANGLE_VARIANCE = math.pi**2


def to_array(message: Image | CompressedImage) -> images.Image:
    return message_to_image(message, _byte_rows)


def _byte_rows(message: Image) -> images.Grey:
    """Passed through as bytes, since cv_bridge's versions differ on padding and byte order."""
    as_bytes = SimpleNamespace(
        encoding="8UC1",
        height=message.height,
        width=message.step,
        step=message.step,
        is_bigendian=0,
        data=message.data,
    )
    return _BRIDGE.imgmsg_to_cv2(as_bytes, "passthrough")


def to_image(header: Header, image: images.Image) -> Image:
    fields = image_to_fields(image)
    # Given bytes, Humble checks every element in Python.
    return Image(header=header, **fields | {"data": array.array("B", fields["data"])})


def to_jpeg(header: Header, bgr: images.Image) -> CompressedImage:
    data = array.array("B", cv2.imencode(".jpg", bgr)[1].tobytes())
    return CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=data)


def to_detections(header: Header, found: Detections) -> bytes:
    stamp = header.stamp
    return detections_cdr(stamp.sec, stamp.nanosec, header.frame_id, boxes_of(found))


def check_detection_layout() -> None:
    """Nothing checks the bytes that we publish, so other field layouts would be misread."""
    sample = detections_cdr(0, 0, "", [((2, 0, 4, 8), [("car", 0.5)], 7)])
    with suppress(Exception):  # each middleware fails in its own way
        (box,) = deserialize_message(sample, Detection2DArray).detections
        read = *detection_xyxy(box), box.results[0].hypothesis.score, box.id
        if read == (2, 0, 4, 8, 0.5, "7"):
            return
    raise InputError("the installed vision_msgs has another Detection2D than version 4's")


def to_detections_3d(
    header: Header, found: Detections, placements: list[Placement], pitch: float
) -> Detection3DArray:
    """Each box is upright on the ground, with axes right, down and forward."""
    upright = Quaternion(x=math.sin(pitch / 2), w=math.cos(pitch / 2))
    rows, detections = list(found.rows()), []
    for placement in placements:
        _, score, label, track = rows[placement.index]
        covariance = np.diag([_UNKNOWN_ANGLE_VARIANCE] * 6)
        covariance[:3, :3] = placement.covariance
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = label, score
        result.pose.pose = Pose(position=_xyz(Point, placement.foot), orientation=upright)
        result.pose.covariance = covariance.ravel()
        detection = Detection3D(header=header, results=[result], id=str(track))
        detection.bbox.center = Pose(position=_xyz(Point, placement.centre), orientation=upright)
        detection.bbox.size = _xyz(Vector3, placement.size)
        detections.append(detection)
    return Detection3DArray(header=header, detections=detections)


def to_markers(placed: Detection3DArray) -> MarkerArray:
    markers = [Marker(header=placed.header, action=Marker.DELETEALL)]
    for detection in placed.detections:
        label, box = detection.results[0].hypothesis.class_id, detection.bbox
        blue, green, red = (value / 255 for value in class_colour(label))
        for namespace, kind, scale, alpha in (
            ("boxes", Marker.CUBE, box.size, 0.5),
            ("labels", Marker.TEXT_VIEW_FACING, Vector3(z=0.6), 1.0),
        ):
            marker = Marker(
                header=placed.header,
                ns=namespace,
                id=len(markers),
                type=kind,
                pose=box.center,
                scale=scale,
            )
            marker.color = ColorRGBA(r=red, g=green, b=blue, a=alpha)
            marker.text = f"{label}#{detection.id}" if kind == Marker.TEXT_VIEW_FACING else ""
            marker.lifetime.nanosec = 500_000_000  # a blind camera's markers must not linger
            markers.append(marker)
    return MarkerArray(markers=markers)


def _xyz(kind: Any, vector: np.ndarray) -> Any:
    return kind(**dict(zip("xyz", vector.tolist(), strict=True)))
