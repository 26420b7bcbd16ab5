"""Tracks and detections as Autoware's perception messages."""

import math
import uuid
from typing import Any

import numpy as np
from sensor_msgs.msg import RegionOfInterest
from std_msgs.msg import Header

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.messages.live.build import build, installed_type
from yolo_cr_ros.messages.spatial import FramedTracks, pose_at, quaternion, with_unknown_angles, xyz
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.tracking.mount import yaw_rotation
from yolo_cr_ros.tracking.tracks import Floats

# ObjectClassification's constants. Every other class is UNKNOWN.
_CLASSES = {
    "car": "CAR",
    "truck": "TRUCK",
    "bus": "BUS",
    "motor": "MOTORCYCLE",
    "scooter": "MOTORCYCLE",
    "bike": "BICYCLE",
    "person": "PEDESTRIAN",
    "stroller": "PEDESTRIAN",
}
_MOVING_SIGMAS = 2.0  # a speed that is less sure than this gives no heading
_STANDING_SPEED = 0.5  # m/s
_UNKNOWN_EGO_VARIANCE = 15.0**2  # (m/s)²
_RUN = uuid.uuid4()  # so that a restarted node's objects are new to Autoware


def to_tracked_objects(image_header: Header, seen: Observation) -> Any:
    """Autoware takes an object's pose at its middle, and its twist along its own axes."""
    framed = FramedTracks.of(build, image_header, seen)
    level = seen.tracks.where(seen.tracks.placed)
    velocities = level.velocities
    covariances = level.velocity_covariances
    if seen.ego:
        velocities = velocities + np.array([seen.ego.forward, seen.ego.left, 0])
    else:
        # Without odometry the speed over the ground is unknown, and that is stated.
        covariances = covariances + np.diag([_UNKNOWN_EGO_VARIANCE, _UNKNOWN_EGO_VARIANCE, 0])

    objects = []
    for row, middle in enumerate(framed.middles):
        tracked = build(
            "autoware_perception_msgs/TrackedObject",
            existence_probability=float(level.scores[row]),
            classification=[_classification(level.labels[row])],
        )
        # Each camera numbers its own tracks.
        name = f"{image_header.frame_id}/{level.ids[row]}"
        tracked.object_id.uuid = np.frombuffer(uuid.uuid5(_RUN, name).bytes, np.uint8)
        tracked.shape.type = tracked.shape.BOUNDING_BOX
        tracked.shape.dimensions = xyz(build, "Vector3", level.sizes[row])

        kinematics = tracked.kinematics
        heading = _set_twist(kinematics, velocities[row], covariances[row])
        orientation = quaternion(build, framed.level_axes @ heading)
        kinematics.pose_with_covariance.pose = pose_at(build, middle, orientation)
        kinematics.pose_with_covariance.covariance = with_unknown_angles(
            framed.tracks.covariances[row]
        )
        objects.append(tracked)
    return build("autoware_perception_msgs/TrackedObjects", header=framed.header, objects=objects)


def _set_twist(kinematics: Any, velocity: Floats, covariance: Floats) -> Floats:
    """Returns the object's axes in the level frame: along its course, if it surely has one."""
    speed = math.hypot(velocity[0], velocity[1])
    course = yaw_rotation(math.atan2(velocity[1], velocity[0]))
    sigma = math.sqrt(course[:, 0] @ covariance @ course[:, 0])
    moving = speed > max(_MOVING_SIGMAS * sigma, _STANDING_SPEED)
    axes = course if moving else np.eye(3)
    kinematics.orientation_availability = kinematics.AVAILABLE if moving else kinematics.UNAVAILABLE
    kinematics.is_stationary = max(speed, sigma / 2) < _STANDING_SPEED
    kinematics.twist_with_covariance.twist.linear = xyz(build, "Vector3", velocity @ axes)
    kinematics.twist_with_covariance.covariance = with_unknown_angles(axes.T @ covariance @ axes)
    return axes


def to_rois(header: Header, seen: Observation) -> Any:
    """The frame's detections, for fusion with lidar. Lights and signs are no road users."""
    airborne = {canonical(name) for name in seen.setup.mount.airborne_classes}
    objects = []
    for xyxy, score, label, _ in seen.detections.rows():
        if canonical(label) in airborne:
            continue
        left, top = (max(math.floor(value), 0) for value in xyxy[:2])
        right, bottom = (math.ceil(value) for value in xyxy[2:])
        found = build("tier4_perception_msgs/DetectedObjectWithFeature")
        found.object.existence_probability = score
        found.object.classification = [_classification(label)]
        found.feature.roi = RegionOfInterest(
            x_offset=left, y_offset=top, width=right - left, height=bottom - top
        )
        objects.append(found)
    return build(
        "tier4_perception_msgs/DetectedObjectsWithFeature", header=header, feature_objects=objects
    )


def _classification(label: str) -> Any:
    classification = installed_type("autoware_perception_msgs/ObjectClassification")
    number = getattr(classification, _CLASSES.get(canonical(label), "UNKNOWN"))
    return classification(label=number, probability=1.0)
