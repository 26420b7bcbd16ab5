"""Plays frames to the live node over DDS, at their own rate or in lock step."""

import argparse
import itertools
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.readers import open_source
from yolo_cr_ros.io.source import USUAL_RATE, Source, SourceFrame
from yolo_cr_ros.messages.live.images import to_image
from yolo_cr_ros.messages.live.vehicle import to_camera_info, to_odometry, to_tf_message
from yolo_cr_ros.ros.process import run_process, send_logs_to_ros
from yolo_cr_ros.ros.subscription import LATCHED

log = logging.getLogger("yolo_cr_ros.player")  # under -m, __name__ is not ours

_START_SECONDS = 600.0  # a first start may build a TensorRT engine
_ANSWER_SECONDS = 30.0
_ODOMETRY_LEAD_SECONDS = 0.01
# The detector may not know of a recorder or planner until that next announces itself, which
# Fast DDS does every 3 s.
_SETTLE_SECONDS = 3.5


class Player:
    def __init__(self, node: Node, should_stop: Callable[[], bool]) -> None:
        self._node = node
        self._should_stop = should_stop
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._images = node.create_publisher(Image, "image", 10)
        node.create_subscription(
            Detection2DArray, "detections", lambda answer: self._hear(answer.header, answer), 10
        )
        node.create_subscription(Header, "skipped", lambda header: self._hear(header, None), 10)
        self._publishers: dict[str, Any] = {}  # of what the source says of the vehicle
        self.answered = 0
        self.answer: Detection2DArray | None = None  # for the latest frame, unless it was skipped
        self.latency = 0.0  # from publishing that frame to its answer
        self._awaited: Header | None = None
        self._sent = 0.0

    def play(
        self, source: Source, lock_step: bool, settle: float = _SETTLE_SECONDS
    ) -> Iterator[SourceFrame]:
        """Yields each frame once it is sent or, in lock step, answered."""
        if fields := source.camera_info():
            self._publish("camera_info", to_camera_info(fields), LATCHED)
        # The node has to know the mount before the first frame, as it does on the vehicle.
        frames = iter(source)
        first = list(itertools.islice(frames, 1))
        if first and (vehicle := first[0].vehicle):
            if vehicle.transforms.parents:
                self._publish("/tf_static", to_tf_message(vehicle.transforms), LATCHED)
            if vehicle.odometry:
                self._publish("odom", to_odometry(vehicle.odometry), 1)
        if not self.spin_until(self._detector_listens, _START_SECONDS) and not self._should_stop():
            raise InputError(f"no detector subscribes to {self._images.topic_name}")
        self.spin_until(lambda: False, settle)
        due = 0.0
        previous_ns = None
        for number, frame in enumerate(itertools.chain(first, frames)):
            stamp_ns = (
                round((1 + number / USUAL_RATE) * 1e9) if frame.stamp_ns is None else frame.stamp_ns
            )
            header = Header(frame_id=frame.frame_id)
            header.stamp.sec, header.stamp.nanosec = divmod(stamp_ns, 10**9)
            try:
                message = to_image(header, frame.image)
            except InputError as error:
                source.skip(error)
                continue
            recorded_ns = frame.recorded_ns or stamp_ns
            if lock_step or previous_ns is None:
                due = time.monotonic()
            else:
                due += max(recorded_ns - previous_ns, 0) / 1e9
            previous_ns = recorded_ns
            self.spin_until(lambda: False, due - time.monotonic())
            if self._should_stop():
                return
            if frame.vehicle and frame.vehicle.odometry:
                self._publish("odom", to_odometry(frame.vehicle.odometry), 1)
                if lock_step:  # the node should have it before the frame, as it has offline
                    self.spin_until(lambda: False, _ODOMETRY_LEAD_SECONDS)
            self._awaited = header
            self.answer = None
            self._sent = time.perf_counter()
            self._images.publish(message)
            if lock_step:
                self._await_answer()
            yield frame
        self._await_answer()

    def spin_until(self, done: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not done():
            remaining = deadline - time.monotonic()
            if remaining <= 0 or self._should_stop():
                return False
            self._executor.spin_once(timeout_sec=min(remaining, 0.1))
        return True

    def _publish(self, topic: str, message: Any, qos: Any) -> None:
        if topic not in self._publishers:
            self._publishers[topic] = self._node.create_publisher(type(message), topic, qos)
        self._publishers[topic].publish(message)

    def _await_answer(self) -> None:
        if (
            not self.spin_until(lambda: self._awaited is None, _ANSWER_SECONDS)
            and not self._should_stop()
        ):
            raise InputError(f"the detector gave no answer in {_ANSWER_SECONDS:.0f} s")

    def _hear(self, header: Header, answer: Detection2DArray | None) -> None:
        self.answered += answer is not None
        if header == self._awaited:
            self._awaited = None
            self.answer = answer
            self.latency = time.perf_counter() - self._sent

    def _detector_listens(self) -> bool:
        """A recorder or viewer may subscribe first, so look for the node that also answers."""
        answering = self._node.get_publishers_info_by_topic(
            self._node.resolve_topic_name("detections")
        )
        detectors = {(each.node_namespace, each.node_name) for each in answering}
        return any(
            (each.node_namespace, each.node_name) in detectors
            and each.qos_profile.reliability == ReliabilityPolicy.RELIABLE
            for each in self._node.get_subscriptions_info_by_topic(self._images.topic_name)
        )


def main() -> int:
    parser = argparse.ArgumentParser("player_node", description=__doc__)
    parser.add_argument("path", type=Path, help="A bag, a video, an image or a folder of images.")
    parser.add_argument("--lock-step", action="store_true", help="Wait for each frame's answer.")
    parser.add_argument("--topic", help="The image topic, where a bag has several.")

    def play(stop: threading.Event) -> None:
        arguments = parser.parse_args(remove_ros_args(sys.argv)[1:])
        node = Node("player")
        send_logs_to_ros(node.get_logger().name)
        source = open_source(arguments.path.expanduser(), arguments.topic)
        player = Player(node, stop.is_set)
        played = sum(1 for _ in player.play(source, arguments.lock_step))
        if not played and not stop.is_set():
            raise InputError(f"nothing usable in {source.summary(0)}")
        log.info("%s; %d got detections messages", source.summary(played), player.answered)

    return run_process(play)


if __name__ == "__main__":
    raise SystemExit(main())
