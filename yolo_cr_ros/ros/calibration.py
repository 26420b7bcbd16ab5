"""Keeps a camera's lens up to date from its `camera_info`."""

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.messages.vision_definitions import camera_info_beside
from yolo_cr_ros.pipeline.stream import Stream
from yolo_cr_ros.ros.subscription import MatchedSubscription, TopicSpec
from yolo_cr_ros.tracking.ground import Lens


class CalibrationFeed:
    """Lives while the node is active, on the executor's thread."""

    def __init__(self, node: Node, prefix: str, image_topic: str, stream: Stream) -> None:
        self._node = node
        self._stream = stream
        self._topics = (f"{prefix}camera_info", camera_info_beside(image_topic))
        self._subscription: MatchedSubscription | None = None
        self._problem = ""

    def follow_publishers(self) -> None:
        if self._subscription:
            self._subscription.match()
        elif self._stream.setup.mount.camera_height:
            names = [self._node.resolve_topic_name(topic) for topic in self._topics]
            choices = [TopicSpec(name, CameraInfo) for name in names]
            self._subscription = MatchedSubscription(
                self._node, choices, self._calibrate, take_latched=True
            )

    def warning(self) -> str | None:
        setup = self._stream.setup
        if setup.mount.camera_height and self._subscription and not setup.lens:
            return f"no 3D output: {self._problem or self._subscription.explain_silence()}"
        return None

    def close(self) -> None:
        if self._subscription:
            self._subscription.close()

    def _calibrate(self, info: CameraInfo) -> None:
        region = info.roi if info.roi.width and info.roi.height else info
        corner = (info.roi.x_offset, info.roi.y_offset)
        try:
            lens = Lens(region.width, region.height, info.k, info.distortion_model, info.d, corner)
        except InputError as error:
            lens = None
            self._problem = str(error)
        self._stream.reconfigure(lens=lens)
