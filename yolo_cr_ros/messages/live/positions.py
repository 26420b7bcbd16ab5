"""Positions on the ground as Detection3DArray and RViz's markers."""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.pipeline.overlay import class_colour
from yolo_cr_ros.tracking.ground import Placement

_UNKNOWN_ANGLE_VARIANCE = math.pi**2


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
