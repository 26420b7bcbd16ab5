"""What the vehicle says of itself, whether the objects are rclpy's or a bag library's."""

import math
from typing import Any

from yolo_cr_ros.messages.vision_definitions import stamp_ns
from yolo_cr_ros.tracking.lens import Lens
from yolo_cr_ros.tracking.mount import Odometry
from yolo_cr_ros.tracking.transforms import StaticTransforms, pose_matrix, rotation_of


def lens_of(info: Any) -> Lens:
    """From a sensor_msgs/CameraInfo. Raises InputError if it holds no usable calibration."""
    matrix, distortion = (info.k, info.d) if hasattr(info, "k") else (info.K, info.D)  # ROS 1
    roi = info.roi
    region = (roi.x_offset, roi.y_offset, roi.width, roi.height)
    return Lens(
        matrix,
        (info.width, info.height),
        info.distortion_model,
        distortion,
        region if roi.width and roi.height else None,
        binning=(info.binning_x or 1, info.binning_y or 1),
    )


def with_transforms(known: StaticTransforms, message: Any) -> StaticTransforms:
    """Add a tf2_msgs/TFMessage. As in tf2, a transform that is no rigid motion is left out."""
    parents = dict(known.parents)
    for stamped in message.transforms:
        turn = stamped.transform.rotation
        quaternion = (turn.x, turn.y, turn.z, turn.w)
        translation = _xyz(stamped.transform.translation)
        if any(quaternion) and math.isfinite(sum(quaternion) + sum(translation)):
            pose = pose_matrix(rotation_of(*quaternion), translation)
            parents[stamped.child_frame_id.lstrip("/")] = (
                stamped.header.frame_id.lstrip("/"),
                pose,
            )
    return StaticTransforms(parents)


def odometry_of(message: Any) -> Odometry | None:
    """From a nav_msgs/Odometry. None if its twist is not finite."""
    linear = _xyz(message.twist.twist.linear)
    angular = _xyz(message.twist.twist.angular)
    if not math.isfinite(sum(linear) + sum(angular)):
        return None
    return Odometry(stamp_ns(message.header), message.child_frame_id, linear, angular)


def _xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z
