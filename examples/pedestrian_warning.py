#!/usr/bin/env python3
"""A small planner: it brakes on time to collision, and never takes silence for a clear road.

It publishes one of these on `advice`:

    pedestrian at 12 m: brake, 1.4 s to collision
    pedestrian at 22 m
    unsure: someone may be at 14 m
    clear
    blind
"""

import contextlib
import math
import time
from typing import Any, NamedTuple

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from numpy.typing import NDArray
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import String
from vision_msgs.msg import Detection3DArray, LabelInfo

BLIND_AFTER_SECONDS = 0.5
# A track takes a few frames to confirm, so one empty cloud is not yet a clear road.
CLEAR_AFTER_FRAMES = 12
FORMATS = {PointField.FLOAT32: "<f4", PointField.UINT32: "<u4"}


class Pedestrian(NamedTuple):
    seconds: float  # to collision
    ahead: float  # m
    left: float  # m
    leftwards: float  # m/s


class PedestrianWarning(Node):
    def __init__(self) -> None:
        super().__init__("pedestrian_warning")
        self._range = self.declare_parameter("range", 25.0).value
        self._half_width = self.declare_parameter("half_width", 1.5).value
        self._brake_seconds = self.declare_parameter("brake_seconds", 3.0).value
        self._vehicle_frame = self.declare_parameter("target_frame", "base_link").value
        usual_status = f"{self.get_namespace()}/detector: camera".lstrip("/")
        self._camera_status = self.declare_parameter("camera_status", usual_status).value
        self._other_classes: list[int] = []  # until they are known, anything may be a person
        self._last_heard = -math.inf
        self._latest = "blind"
        self._clear_frames = 0
        self._confirmed_ids: set[str] = set()
        # A camera whose status goes by another name may be impaired without our hearing of it.
        self._camera_doubt: str | None = f"no status named '{self._camera_status}' on /diagnostics"

        self._advice = self.create_publisher(String, "advice", 10)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(LabelInfo, "label_info", self._on_labels, latched)
        self.create_subscription(PointCloud2, "obstacles", self._on_obstacles, 1)
        self.create_subscription(Detection3DArray, "detections_3d", self._on_detections, 1)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 50)
        self.create_timer(0.1, self._watch)

    def _on_labels(self, labels: LabelInfo) -> None:
        others = [each for each in labels.class_map if each.class_name != "person"]
        self._other_classes = [each.class_id for each in others]

    def _on_diagnostics(self, diagnostics: DiagnosticArray) -> None:
        """A wet or upturned camera still publishes, but may find nobody."""
        for status in diagnostics.status:
            if status.name == self._camera_status:
                self._camera_doubt = None if status.level == DiagnosticStatus.OK else status.message

    def _on_detections(self, found: Detection3DArray) -> None:
        """Someone who is not yet a track is no reason to brake, but the road is not clear."""
        for each in found.detections:
            [result] = each.results
            if result.hypothesis.class_id != "person" or each.id in self._confirmed_ids:
                continue
            foot = result.pose.pose.position  # x is to the right, and z forward
            if self._in_the_way(Pedestrian(math.inf, foot.z, -foot.x, 0.0)):
                self._clear_frames = 0
                if self._latest == "clear":
                    self._latest = f"unsure: someone may be at {foot.z:.0f} m"
                    self._advice.publish(String(data=self._latest))

    def _on_obstacles(self, cloud: PointCloud2) -> None:
        self._last_heard = time.monotonic()
        layout = [(each.name, FORMATS[each.datatype]) for each in cloud.fields]  # with no padding
        points = np.frombuffer(cloud.data, np.dtype(layout))
        self._confirmed_ids = set(map(str, points["id"]))
        people = self._pedestrians(points, cloud.header.frame_id)
        in_the_way = [each for each in people if self._in_the_way(each)]
        self._clear_frames = 0 if in_the_way else self._clear_frames + 1
        if in_the_way:
            first = min(in_the_way)
            self._latest = f"pedestrian at {first.ahead:.0f} m"
            if first.seconds < self._brake_seconds:
                self._latest += f": brake, {first.seconds:.1f} s to collision"
        elif self._clear_frames >= CLEAR_AFTER_FRAMES:
            self._latest = f"unsure: {self._camera_doubt}" if self._camera_doubt else "clear"
        self._advice.publish(String(data=self._latest))

    def _pedestrians(self, points: NDArray[Any], frame_id: str) -> list[Pedestrian]:
        people = points[~np.isin(points["class_id"], self._other_classes)]
        if frame_id == self._vehicle_frame:
            axes = (people["x"], people["y"], people["vy"])
        else:  # without /tf_static, the camera's optical frame: x right and z forward
            axes = (people["z"], -people["x"], -people["vx"])
        return list(map(Pedestrian, people["time_to_collision"], *axes))

    def _in_the_way(self, person: Pedestrian) -> bool:
        """In the path now, or at some time before the vehicle gets there."""
        soon = person.seconds < self._brake_seconds
        if person.ahead > self._range and not soon:
            return False
        later = person.left + person.leftwards * person.seconds if soon else person.left
        leftmost = max(person.left, later)
        rightmost = min(person.left, later)
        return rightmost < self._half_width and leftmost > -self._half_width

    def _watch(self) -> None:
        # The detector publishes nothing for a camera that is blind, or that it cannot place.
        if time.monotonic() - self._last_heard > BLIND_AFTER_SECONDS:
            self._latest = "blind"
            self._clear_frames = 0
            self._advice.publish(String(data=self._latest))


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(PedestrianWarning())
