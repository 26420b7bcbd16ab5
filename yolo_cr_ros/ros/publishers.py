"""One camera's lifecycle publishers, which are silent unless the node is active."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rclpy.lifecycle import LifecycleNode
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.messages.detections_cdr import detections_cdr
from yolo_cr_ros.messages.vision_definitions import detection_xyxy
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.ros.events import PublisherEventCallbacks
from yolo_cr_ros.ros.topics import RESULTS, VIEWS, Topic

_SKIPPED_DEPTH = 10


class Publishers:
    def __init__(self, node: LifecycleNode, prefix: str) -> None:
        check_detection_layout()
        self._node = node
        self._skipped = self._create(Header, f"{prefix}skipped", _SKIPPED_DEPTH)
        self._by_name = {
            topic.name: self._create(topic.message_type, prefix + topic.name, topic.depth)
            for topic in (*RESULTS, *VIEWS)
        }

    def publish_results(self, header: Header, seen: Observation) -> None:
        self._publish(RESULTS, header, seen)

    def publish_views(self, header: Header, seen: Observation) -> None:
        self._publish(VIEWS, header, seen)

    def publish_skipped(self, header: Header) -> None:
        self._skipped.publish(header)

    def close(self) -> None:
        for publisher in (self._skipped, *self._by_name.values()):
            self._node.destroy_lifecycle_publisher(publisher)

    def _create(self, message_type: Any, name: str, depth: int) -> Any:
        # Each event handler slows every turn of the executor.
        no_events = PublisherEventCallbacks(use_default_callbacks=False)
        return self._node.create_lifecycle_publisher(
            message_type, name, depth, event_callbacks=no_events
        )

    def _publish(self, topics: Iterable[Topic], header: Header, seen: Observation) -> None:
        for topic in topics:
            publisher = self._by_name[topic.name]
            if topic.on_demand and not publisher.get_subscription_count():
                continue
            message = topic.convert(header, seen)
            if message is not None:
                publisher.publish(message)


def check_detection_layout() -> None:
    """Nothing checks the bytes that we publish, so other field layouts would be misread."""
    sample = detections_cdr(0, 0, "", [((2, 0, 4, 8), [("car", 0.5)], 7)])
    with suppress(Exception):  # each middleware fails in its own way
        [box] = deserialize_message(sample, Detection2DArray).detections
        score = box.results[0].hypothesis.score
        if detection_xyxy(box) == (2, 0, 4, 8) and score == 0.5 and box.id == "7":
            return
    raise InputError("the installed vision_msgs has another Detection2D than version 4's")
