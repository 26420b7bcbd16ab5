"""What a recording says of its vehicle, as the messages that a player publishes."""

from typing import Any

from builtin_interfaces.msg import Time
from sensor_msgs.msg import CameraInfo, RegionOfInterest
from std_msgs.msg import Header

from yolo_cr_ros.messages.live.build import build
from yolo_cr_ros.messages.spatial import quaternion, xyz
from yolo_cr_ros.tracking.mount import Odometry
from yolo_cr_ros.tracking.transforms import StaticTransforms


def to_tf_message(transforms: StaticTransforms) -> Any:
    stamped = [
        build(
            "geometry_msgs/TransformStamped",
            header=Header(frame_id=parent),
            child_frame_id=child,
            transform=build(
                "geometry_msgs/Transform",
                translation=xyz(build, "Vector3", pose[:3, 3]),
                rotation=quaternion(build, pose[:3, :3]),
            ),
        )
        for child, (parent, pose) in transforms.parents.items()
    ]
    return build("tf2_msgs/TFMessage", transforms=stamped)


def to_odometry(odometry: Odometry) -> Any:
    """With the twist alone, which is all that the node reads."""
    seconds, nanoseconds = divmod(odometry.stamp_ns, 10**9)
    header = Header(stamp=Time(sec=seconds, nanosec=nanoseconds))
    message = build("nav_msgs/Odometry", header=header, child_frame_id=odometry.frame)
    message.twist.twist.linear = xyz(build, "Vector3", odometry.linear)
    message.twist.twist.angular = xyz(build, "Vector3", odometry.angular)
    return message


def to_camera_info(fields: dict[str, Any]) -> CameraInfo:
    """From what `Source.camera_info` gives."""
    return CameraInfo(**fields | {"roi": RegionOfInterest(**fields.get("roi", {}))})
