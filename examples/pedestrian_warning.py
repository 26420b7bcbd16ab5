#!/usr/bin/env python3
"""A small planner: it warns of a pedestrian ahead, and of a detector that has gone quiet."""

import contextlib
import time

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from std_msgs.msg import String
from vision_msgs.msg import Detection3D, Detection3DArray

BLIND_AFTER_SECONDS = 0.5


class PedestrianWarning(Node):
    def __init__(self) -> None:
        super().__init__("pedestrian_warning")
        self._range = self.declare_parameter("range", 25.0).value
        self._half_width = self.declare_parameter("half_width", 1.5).value
        self._last_heard = 0.0
        self._advice = self.create_publisher(String, "advice", 10)
        self.create_subscription(Detection3DArray, "detections_3d", self._on_detections, 1)
        self.create_timer(0.1, self._watch)

    def _on_detections(self, message: Detection3DArray) -> None:
        self._last_heard = time.monotonic()
        ahead = [
            each.bbox.center.position.z for each in message.detections if self._in_the_way(each)
        ]
        self._advice.publish(String(data=f"pedestrian at {min(ahead):.0f} m" if ahead else "clear"))

    def _in_the_way(self, detection: Detection3D) -> bool:
        position = detection.bbox.center.position  # x is to the right, and z forward
        is_person = detection.results[0].hypothesis.class_id == "person"
        return is_person and position.z < self._range and abs(position.x) < self._half_width

    def _watch(self) -> None:
        # The detector publishes nothing for a frozen or blank camera: silence is not "clear".
        if time.monotonic() - self._last_heard > BLIND_AFTER_SECONDS:
            self._advice.publish(String(data="blind"))


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(PedestrianWarning())
