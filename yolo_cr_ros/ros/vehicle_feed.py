"""Keeps a camera's setup up to date from `camera_info`, `/tf_static` and `odom`."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.messages.live.build import installed_type
from yolo_cr_ros.messages.vehicle import lens_of, odometry_of, with_transforms
from yolo_cr_ros.messages.vision_definitions import camera_info_beside
from yolo_cr_ros.pipeline.stream import Stream
from yolo_cr_ros.ros.events import SubscriptionEventCallbacks
from yolo_cr_ros.ros.subscription import MatchedSubscription, TopicSpec
from yolo_cr_ros.settings import MountSettings

# Each of a vehicle's static broadcasters has latched a message of its own.
STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_ODOMETRY_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_TOPICS_IN_3D = ("obstacles", "objects", "detections_3d")


class VehicleFeed:
    """Lives while the node is active, on the executor's thread.

    `camera_info` and `odom` come often, so each is subscribed to only once it is of use.
    """

    def __init__(self, node: Node, prefix: str, image_topic: str, stream: Stream) -> None:
        self._node = node
        self._prefix = prefix
        self._stream = stream
        self._info_topics = (f"{prefix}camera_info", camera_info_beside(image_topic))
        self._infos: MatchedSubscription | None = None
        self._lens_problem = ""
        self._subscriptions: dict[str, Any] = {}
        self._subscribe("/tf_static", "tf2_msgs/TFMessage", self._take_transforms, STATIC_QOS)

    def follow_publishers(self) -> None:
        setup = self._stream.setup
        if self._infos:
            self._infos.match()
        elif setup.mount.camera_height or setup.transforms.parents:
            names = [self._node.resolve_topic_name(topic) for topic in self._info_topics]
            choices = [TopicSpec(name, CameraInfo) for name in names]
            self._infos = MatchedSubscription(
                self._node, choices, self._take_calibration, take_latched=True
            )
        if setup.lens:
            self._subscribe("odom", "nav_msgs/Odometry", self._take_odometry, _ODOMETRY_QOS)

    def warning(self) -> str | None:
        if self._infos is None or not self._wants_3d():
            return None
        setup = self._stream.setup
        why_no_lens = "" if setup.lens else self._lens_problem or self._infos.explain_silence()
        return setup.geometry_problem(why_no_lens)

    def close(self) -> None:
        if self._infos:
            self._infos.close()
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    def _wants_3d(self) -> bool:
        """Most vehicles publish transforms, so those alone do not ask for positions."""
        settings = self._stream.setup.mount
        if settings.camera_height or settings.target_frame != MountSettings.target_frame:
            return True
        topics = (self._node.resolve_topic_name(self._prefix + name) for name in _TOPICS_IN_3D)
        return any(map(self._node.count_subscribers, topics))

    def _subscribe(
        self, topic: str, type_name: str, callback: Callable[[Any], None], qos: QoSProfile
    ) -> None:
        message_type = installed_type(type_name)
        if message_type and topic not in self._subscriptions:
            no_events = SubscriptionEventCallbacks(use_default_callbacks=False)
            self._subscriptions[topic] = self._node.create_subscription(
                message_type, topic, callback, qos, event_callbacks=no_events
            )

    def _take_calibration(self, info: CameraInfo) -> None:
        try:
            lens = lens_of(info)
        except InputError as error:
            lens = None
            self._lens_problem = str(error)
        if lens != self._stream.setup.lens:
            self._stream.reconfigure(lens=lens)

    def _take_transforms(self, message: Any) -> None:
        self._stream.reconfigure(transforms=with_transforms(self._stream.setup.transforms, message))

    def _take_odometry(self, message: Any) -> None:
        self._stream.reconfigure(odometry=odometry_of(message))
