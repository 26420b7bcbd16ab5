"""One camera's publishers. All but detections cost nothing while nobody subscribes."""

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.overlay import draw_overlay
from yolo_cr_ros.ros import messages
from yolo_cr_ros.ros.events import PublisherEventCallbacks

# Each topic's type and queue depth. All are reliable, which suits every subscriber.
_TOPICS = {
    "detections": (Detection2DArray, 10),
    "detections_3d": (Detection3DArray, 10),
    "skipped": (Header, 10),
    "markers": (MarkerArray, 1),
    "overlay": (Image, 1),
    "overlay/compressed": (CompressedImage, 1),
}
_OVERLAY_ENCODERS = {"overlay": messages.to_image, "overlay/compressed": messages.to_jpeg}


class Outputs:
    def __init__(self, node: Node, prefix: str) -> None:
        messages.check_detection_layout()
        self._node = node
        # Each event handler slows every turn of the executor.
        no_events = PublisherEventCallbacks(use_default_callbacks=False)
        self._publishers = {
            topic: node.create_publisher(msgtype, prefix + topic, depth, event_callbacks=no_events)
            for topic, (msgtype, depth) in _TOPICS.items()
        }

    def detections(self, header: Header, found: Detections) -> None:
        self._publishers["detections"].publish(messages.to_detections(header, found))

    def skipped(self, header: Header) -> None:
        self._publishers["skipped"].publish(header)

    def positions(self, header: Header, seen: Observation) -> None:
        markers = self._wanted("markers")
        if seen.positions is not None and (markers or self._wanted("detections_3d")):
            pitch = seen.setup.mount.camera_pitch
            placed = messages.to_detections_3d(header, seen.detections, seen.positions, pitch)
            self._publishers["detections_3d"].publish(placed)
            if markers:
                self._publishers["markers"].publish(messages.to_markers(placed))

    def overlays(self, header: Header, seen: Observation) -> None:
        if wanted := [topic for topic in _OVERLAY_ENCODERS if self._wanted(topic)]:
            picture = draw_overlay(seen)
            for topic in wanted:
                self._publishers[topic].publish(_OVERLAY_ENCODERS[topic](header, picture))

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def _wanted(self, topic: str) -> bool:
        return bool(self._publishers[topic].get_subscription_count())
