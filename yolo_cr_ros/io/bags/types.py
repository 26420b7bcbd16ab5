"""The message types that we read and write, as the rosbags library holds them."""

from functools import cache
from typing import NamedTuple

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from yolo_cr_ros.messages.vision_definitions import DEFINITIONS, msg_file

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
DETECTIONS = "vision_msgs/msg/Detection2DArray"
CROWD = "crowd"  # the class of a second result, which marks a ground-truth box as a crowd


class RawMessage(NamedTuple):
    """A message as a bag stores it."""

    topic: str
    msgtype: str
    recorded_ns: int
    data: bytes
    ros1: bool = False  # serialised by ROS 1's rules, not as CDR


def ros2_name(msgtype: str) -> str:
    """ROS 1's sensor_msgs/Image is sensor_msgs/msg/Image."""
    return msgtype.replace("/", "/msg/") if msgtype.count("/") == 1 else msgtype


@cache
def ros2_types() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name in DEFINITIONS:
        store.register(get_types_from_msg(msg_file(name), f"vision_msgs/msg/{name}"))
    return store


@cache
def ros1_types() -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC)
