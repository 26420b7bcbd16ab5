"""What a bag says of the vehicle: the camera's calibration, its mount and the odometry."""

import logging
from dataclasses import replace
from typing import Any

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.bags.recording import Recording
from yolo_cr_ros.io.bags.types import CAMERA_INFO
from yolo_cr_ros.io.source import Vehicle
from yolo_cr_ros.messages.vehicle import lens_of, odometry_of, with_transforms
from yolo_cr_ros.messages.vision_definitions import camera_info_beside
from yolo_cr_ros.tracking.transforms import StaticTransforms

log = logging.getLogger(__name__)

_TRANSFORMS = "tf2_msgs/msg/TFMessage"
_ODOMETRY = "nav_msgs/msg/Odometry"
# Among several: the node's own name for it, then robot_localization's and Autoware's.
_ODOMETRY_NAMES = ("odom", "filtered", "kinematic_state")


class RecordedVehicle:
    """`state` follows the messages of `topics` that are given to `take`.

    It starts with the first calibration and all static transforms, wherever in the bag they are:
    a recorder often gets those after the first frames.
    """

    def __init__(self, recording: Recording, image_topic: str) -> None:
        self._info_topic = _info_topic(recording, image_topic)
        self.topics = list(filter(None, [self._info_topic, _odometry_topic(recording)]))

        transforms = StaticTransforms()
        static = [name for name in recording.topics(_TRANSFORMS) if name.endswith("tf_static")]
        for _, _, message in recording.interleaved(static):
            if message is not None:
                transforms = with_transforms(transforms, message)
        self.state = Vehicle(transforms=transforms)
        if self._info_topic:
            self.take(self._info_topic, first_camera_info(recording, image_topic))

    def take(self, topic: str, message: Any) -> None:
        if message is None:  # corrupt
            return
        if topic != self._info_topic:
            self.state = replace(self.state, odometry=odometry_of(message))
            return
        try:
            self.state = replace(self.state, lens=lens_of(message), lens_problem=None)
        except InputError as error:
            self.state = replace(self.state, lens=None, lens_problem=str(error))


def first_camera_info(recording: Recording, image_topic: str) -> Any:
    topic = _info_topic(recording, image_topic)
    messages = recording.messages(topic) if topic else ()
    return next((message for _, message in messages if message is not None), None)


def _info_topic(recording: Recording, image_topic: str) -> str | None:
    """As in the node: the one beside the images, or the plain name."""
    topics = recording.topics(CAMERA_INFO)
    names = (camera_info_beside(image_topic), "/camera_info", "camera_info")
    return next((name for name in names if name in topics), None)


def _odometry_topic(recording: Recording) -> str | None:
    topics = sorted(recording.topics(_ODOMETRY), key=len)
    for name in _ODOMETRY_NAMES:
        for topic in topics:
            if topic.rpartition("/")[2] == name:
                return topic
    if len(topics) > 1:
        log.warning("%s: no odometry is used, as none of %s is odom", recording.path, topics)
    return topics[0] if len(topics) == 1 else None
