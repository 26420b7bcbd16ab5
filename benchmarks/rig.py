"""A camera and a subscriber in one process, for timing a detector node from outside."""

import contextlib
import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from yolo_cr_ros.messages.live.images import to_image
from yolo_cr_ros.ros.dds.profile import keep_on_this_machine
from yolo_cr_ros.thermal import images

OUR_NODE = [sys.executable, "-m", "yolo_cr_ros.ros.main"]
_STAMP_BYTES = slice(4, 12)  # of any serialised message that starts with a header


class Arrival(NamedTuple):
    camera: int
    stamp: bytes
    time: float


class Rig:
    """The camera keeps DDS's default settings, as a driver does."""

    def __init__(
        self,
        node: Node,
        cameras: Sequence[str],
        topic: str,
        reliable: bool,
        process: "subprocess.Popen[bytes]",
    ) -> None:
        self.node, self.process = node, process
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self._publishers = [
            node.create_publisher(Image, f"{name}image", QoSProfile(depth=1, reliability=policy))
            for name in cameras
        ]
        # Raw, so that the rig's own Python does not count as the node's latency.
        self.arrivals: list[Arrival] = []
        for camera, name in enumerate(cameras):
            node.create_subscription(
                Detection2DArray,
                name + topic,
                partial(self._arrive, camera),
                10,
                raw=True,
            )

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()

    def messages(self, frames: Sequence[images.Pixels]) -> list[Image]:
        return [to_image(Header(), frame) for frame in frames]

    def send(self, message: Image, camera: int | None = None) -> None:
        """From one camera, or from all."""
        message.header.stamp = self.node.get_clock().now().to_msg()
        for publisher in self._publishers if camera is None else [self._publishers[camera]]:
            publisher.publish(message)

    def spin(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        deadline = time.monotonic() + seconds
        while not until() and (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def round_trip(self, message: Image, patience: float = 2.0) -> float | None:
        """Seconds until every camera's answer is back."""
        self.arrivals.clear()
        sent = time.perf_counter()
        self.send(message)
        stamp = serialize_message(message.header)[_STAMP_BYTES]

        def answers() -> list[float]:
            # By stamp, or a late answer to an earlier frame would pass for a quick one to this.
            return [each.time - sent for each in self.arrivals if each.stamp == stamp]

        self.spin(patience, lambda: len(answers()) == len(self._publishers))
        return max(answers()) if len(answers()) == len(self._publishers) else None

    def await_first_answer(self, messages: Sequence[Image]) -> None:
        for attempt in range(3000):
            self.round_trip(messages[attempt % len(messages)], 0.05)
            if self.arrivals:
                return
            if self.process.poll() is not None:
                break
        sys.exit("the node never answered")

    def frames_a_second(self, messages: Sequence[Image], seconds: float) -> float:
        """Each camera sends its next frame as soon as its last is answered."""
        self.arrivals.clear()
        upcoming = [itertools.cycle(messages[1:]) for _ in self._publishers]
        self.send(messages[0])
        answered = 0
        started = time.perf_counter()
        while time.perf_counter() < started + seconds:
            self.spin(1, lambda: bool(self.arrivals))
            while self.arrivals:
                camera = self.arrivals.pop().camera
                self.send(next(upcoming[camera]), camera)
                answered += 1
        rate = answered / (time.perf_counter() - started)
        self.spin(0.1)
        return rate

    def _arrive(self, camera: int, cdr: bytes) -> None:
        self.arrivals.append(Arrival(camera, cdr[_STAMP_BYTES], time.perf_counter()))


@contextlib.contextmanager
def running(
    command: Sequence[str],
    *parameters: str,
    cameras: Sequence[str] = ("",),
    topic: str = "tracks",
    reliable: bool = True,
) -> Iterator[Rig]:
    keep_on_this_machine()
    if not rclpy.ok():
        rclpy.init()
    namespace = f"/benchmark_{os.getpid()}_{time.monotonic_ns()}"
    arguments = ["--ros-args", "--log-level", "fatal", "-r", f"__ns:={namespace}"]
    arguments += [word for parameter in parameters for word in ("-p", parameter)]
    node = Node("rig", namespace=namespace)
    with subprocess.Popen([*command, *arguments]) as process:
        rig = Rig(node, cameras, topic, reliable, process)
        try:
            yield rig
        finally:
            process.terminate()
            rig.close()


def latencies(rig: Rig, frames: Sequence[images.Pixels], count: int) -> list[float]:
    """Seconds from publishing to the answer, with a pause between frames as a camera has."""
    messages, times = rig.messages(frames), []
    rig.await_first_answer(messages)
    for number in range(-20, count):
        rig.spin(0.02)
        times.append(rig.round_trip(messages[number % len(messages)]))
    return [float("inf") if seconds is None else seconds for seconds in times[20:]]
