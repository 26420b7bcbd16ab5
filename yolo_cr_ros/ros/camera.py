"""One camera's subscriptions, and a frame's way from its message to the published results."""

import logging
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from yolo_cr_ros.cli.checkup import check_socket_buffers
from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.messages.vision_definitions import camera_info_beside, stamp_ns
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.pipeline.stopwatch import Stopwatch
from yolo_cr_ros.pipeline.stream import Stream
from yolo_cr_ros.ros.diagnostics import Report
from yolo_cr_ros.ros.messages import to_array
from yolo_cr_ros.ros.model import SharedModel
from yolo_cr_ros.ros.monitor import Monitor
from yolo_cr_ros.ros.outputs import Outputs
from yolo_cr_ros.ros.subscription import MatchedSubscription, Offer
from yolo_cr_ros.ros.throttle import Throttle
from yolo_cr_ros.ros.worker import Worker
from yolo_cr_ros.settings import MountSettings
from yolo_cr_ros.thermal.optics import Optics
from yolo_cr_ros.tracking.ground import Lens

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_WARNINGS = 2.0
_FITS_A_STOCK_SOCKET_BYTES = 400_000


class Camera:
    def __init__(
        self, node: Node, name: str, model: SharedModel, optics: Optics, mount: MountSettings
    ) -> None:
        self.stream = Stream(CameraSetup(optics, mount))
        self._node, self._name, self._model = node, name, model
        self._prefix = f"{name}/" if name else ""
        self._image_topic: str = node.resolve_topic_name(f"{self._prefix}image")
        self._outputs, self._monitor = Outputs(node, self._prefix), Monitor()
        self._images: MatchedSubscription | None = None
        self._infos: MatchedSubscription | None = None
        self._lens_problem, self._frame_bytes = "", 0
        self._buffers = check_socket_buffers()
        self._warnings = Throttle(_SECONDS_BETWEEN_WARNINGS)

    def listen(self, worker: Worker, on_waking: Callable[[], None]) -> None:
        def receive(message: Any) -> None:
            stopwatch, was_idle = Stopwatch(), self.idle
            self._monitor.arrived()
            self._frame_bytes = len(message.data)
            if was_idle:
                on_waking()
            self._monitor.dropped += worker.submit(self, lambda: self._process(message, stopwatch))

        self._monitor = Monitor()
        offers = [Offer(self._image_topic, CompressedImage)]
        if not self._image_topic.endswith("compressed"):
            compressed = self._node.resolve_topic_name(f"{self._image_topic}/compressed")
            offers = [Offer(self._image_topic, Image), Offer(compressed, CompressedImage)]
        self._images = MatchedSubscription(self._node, offers, receive, on_lost=self._monitor.lost)

    def stop_listening(self) -> None:
        for subscription in filter(None, (self._images, self._infos)):
            subscription.close()
        self._images = self._infos = None

    def close(self) -> None:
        self._outputs.close()

    @property
    def idle(self) -> bool:
        return self._monitor.idle

    def follow_publishers(self) -> None:
        if self._images and self.stream.setup.mount.camera_height and not self._infos:
            # Drivers publish camera_info beside their image.
            topics = (f"{self._prefix}camera_info", camera_info_beside(self._image_topic))
            offers = [Offer(self._node.resolve_topic_name(topic), CameraInfo) for topic in topics]
            self._infos = MatchedSubscription(
                self._node, offers, self._calibrate, take_latched=True
            )
        for subscription in filter(None, (self._images, self._infos)):
            subscription.match()

    def report(self) -> Report:
        verdict = (DiagnosticStatus.WARN, "inactive: activate the node to detect")
        if images := self._images:
            verdict = self._monitor.verdict(lambda: self._loss() or images.explain_silence())
            if verdict[0] == DiagnosticStatus.OK and (
                shortcoming := self._loss() or self._missing_lens()
            ):
                verdict = (DiagnosticStatus.WARN, shortcoming)
        return Report(
            self._name or "camera",
            self._image_topic,
            verdict,
            lambda: self._monitor.figures() | self._model.figures(),
        )

    def _loss(self) -> str | None:
        advice = f"{self._buffers.text}; to fix it: {self._buffers.fix}"
        if self._monitor.losing_frames:
            lost = f"DDS loses frames of {self._image_topic} on the way"
            return f"{lost}; {advice}" if self._buffers.fix else lost
        best_effort = self._images and not self._images.reliable
        at_risk = (
            self._buffers.fix and best_effort and self._frame_bytes > _FITS_A_STOCK_SOCKET_BYTES
        )
        # Cyclone DDS does not report what the network loses.
        return advice if at_risk and "cyclone" in get_rmw_implementation_identifier() else None

    def _missing_lens(self) -> str | None:
        if self.stream.setup.mount.camera_height and self._infos and not self.stream.setup.lens:
            return f"no 3D output: {self._lens_problem or self._infos.explain_silence()}"
        return None

    def _process(self, message: Any, stopwatch: Stopwatch) -> None:
        """Runs on the worker's thread."""
        stopwatch.lap("queue")
        try:
            self._answer(message, stopwatch)
        except InputError as error:
            self._skip(message.header, f"bad frame: {error}")
        except Exception as error:  # a runtime's fault must not end the worker
            self._skip(message.header, f"the detector failed: {one_line(error)}")

    def _answer(self, message: Any, stopwatch: Stopwatch) -> None:
        header, stamp = message.header, stamp_ns(message.header)
        frame = to_array(message)
        stopwatch.lap("decode")
        seen = self.stream.observe(
            self._model.detector, frame, stamp, time.monotonic_ns(), stopwatch
        )
        if seen.fault:
            self._skip(header, seen.fault)
        else:
            self._outputs.detections(header, seen.detections)
            stopwatch.lap("publish")
            age = (self._node.get_clock().now().nanoseconds - stamp) / 1e9 if stamp else None
            self._monitor.answered(stopwatch, age)
            self._outputs.positions(header, seen)
        self._outputs.overlays(header, seen)

    def _skip(self, header: Header, reason: str) -> None:
        self._monitor.skipped(reason)
        self._outputs.skipped(header)
        if self._warnings.allows(reason):
            log.warning("skipping a frame from %s: %s", self._image_topic, reason)

    def _calibrate(self, info: CameraInfo) -> None:
        region = info.roi if info.roi.width and info.roi.height else info
        corner = (info.roi.x_offset, info.roi.y_offset)
        try:
            lens = Lens(region.width, region.height, info.k, info.distortion_model, info.d, corner)
        except InputError as error:
            lens, self._lens_problem = None, str(error)
        self.stream.reconfigure(lens=lens)
