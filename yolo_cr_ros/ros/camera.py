"""One camera's topics, and a frame's way from its message to the published results."""

import logging
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from yolo_cr_ros.checkup import check_socket_buffers
from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.overlay import draw_overlay
from yolo_cr_ros.ros import messages
from yolo_cr_ros.ros.diagnostics import Report
from yolo_cr_ros.ros.model import SharedModel
from yolo_cr_ros.ros.monitor import Monitor
from yolo_cr_ros.ros.subscription import MatchedSubscription, Offer
from yolo_cr_ros.ros.worker import Worker
from yolo_cr_ros.settings import MountSettings
from yolo_cr_ros.stopwatch import Stopwatch
from yolo_cr_ros.stream import Observation, Optics, Stream
from yolo_cr_ros.tracking.ground import Lens, place_on_ground
from yolo_cr_ros.vision_messages import camera_info_beside, stamp_ns

log = logging.getLogger(__name__)

# Each output's type and queue depth. All are reliable, which suits every subscriber.
_OUTPUTS = {
    "detections": (Detection2DArray, 10),
    "detections_3d": (Detection3DArray, 10),
    "skipped": (Header, 10),
    "markers": (MarkerArray, 1),
    "overlay": (Image, 1),
    "overlay/compressed": (CompressedImage, 1),
}
_SECONDS_BETWEEN_WARNINGS = 2.0
_FITS_A_STOCK_SOCKET_BYTES = 400_000


class Camera:
    def __init__(
        self, node: Node, name: str, model: SharedModel, optics: Optics, mount: MountSettings
    ) -> None:
        self.stream, self.mount = Stream(optics), mount
        self._node, self._name, self._model = node, name, model
        self._monitor, self._arrays = Monitor(), messages.DetectionArrays()
        self._publishers = {
            topic: node.create_publisher(msgtype, self._own(topic), depth)
            for topic, (msgtype, depth) in _OUTPUTS.items()
        }
        self._images: MatchedSubscription | None = None
        self._infos: MatchedSubscription | None = None
        self._lens: Lens | None = None
        self._lens_problem, self._frame_bytes = "", 0
        self._buffers = check_socket_buffers()
        self._warned: dict[str, float] = {}

    def listen(self, worker: Worker) -> None:
        def receive(message: Any) -> None:
            stopwatch = Stopwatch()
            self._monitor.arrived()
            self._frame_bytes = len(message.data)
            self._monitor.dropped += worker.submit(self, lambda: self._process(message, stopwatch))

        self._monitor = Monitor()
        offers = [Offer(self._image_topic, CompressedImage)]
        if not self._image_topic.endswith("compressed"):
            compressed = self._node.resolve_topic_name(f"{self._image_topic}/compressed")
            offers = [Offer(self._image_topic, Image), Offer(compressed, CompressedImage)]
        self._images = MatchedSubscription(self._node, offers, receive)

    def stop_listening(self) -> None:
        for subscription in filter(None, (self._images, self._infos)):
            subscription.close()
        self._images = self._infos = None

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def follow_publishers(self) -> None:
        if self._images and self.mount.camera_height and not self._infos:
            # Drivers publish camera_info beside their image.
            topics = (self._own("camera_info"), camera_info_beside(self._image_topic))
            offers = [Offer(self._node.resolve_topic_name(topic), CameraInfo) for topic in topics]
            self._infos = MatchedSubscription(
                self._node, offers, self._calibrate, take_latched=True
            )
        for subscription in filter(None, (self._images, self._infos)):
            subscription.match()

    def report(self) -> Report:
        verdict = (DiagnosticStatus.WARN, "inactive: activate the node to detect")
        if self._images:
            verdict = self._monitor.verdict(self._images.explain_silence)
            if verdict[0] == DiagnosticStatus.OK and (
                shortcoming := self._shortcoming(self._images)
            ):
                verdict = (DiagnosticStatus.WARN, shortcoming)
        return Report(
            self._name or "camera",
            self._image_topic,
            verdict,
            lambda: self._monitor.figures() | self._model.figures(),
        )

    def _shortcoming(self, images: MatchedSubscription) -> str | None:
        if (
            self._buffers.fix
            and not images.reliable
            and self._frame_bytes > _FITS_A_STOCK_SOCKET_BYTES
        ):
            return f"{self._buffers.text}; to fix it: {self._buffers.fix}"
        if self.mount.camera_height and self._infos and not self._lens:
            return f"no 3D output: {self._lens_problem or self._infos.explain_silence()}"
        return None

    def _process(self, message: Any, stopwatch: Stopwatch) -> None:
        """Runs on the worker's thread."""
        header, stamp = message.header, stamp_ns(message.header)
        stopwatch.lap("queue")
        try:
            frame = messages.to_array(message)
            stopwatch.lap("decode")
            observation = self.stream.observe(self._model.detector, frame, stamp, stopwatch)
            if observation.fault:
                self._skip(header, observation.fault)
            else:
                self._publishers["detections"].publish(
                    self._arrays.build(header, observation.detections)
                )
                stopwatch.lap("publish")
                age = (self._node.get_clock().now().nanoseconds - stamp) / 1e9 if stamp else None
                self._monitor.answered(stopwatch, age)
                self._publish_3d(header, observation)
            self._publish_overlays(header, observation)
        except InputError as error:
            self._skip(header, f"bad frame: {error}")
        except Exception as error:  # a runtime's fault must not end the worker
            self._skip(header, f"the detector failed: {type(error).__name__}: {one_line(error)}")

    def _skip(self, header: Header, reason: str) -> None:
        self._monitor.skipped(reason)
        self._publishers["skipped"].publish(header)
        now = time.monotonic()
        self._warned = {
            text: at for text, at in self._warned.items() if now - at < _SECONDS_BETWEEN_WARNINGS
        }
        if reason not in self._warned:
            self._warned[reason] = now
            log.warning("skipping a frame from %s: %s", self._image_topic, reason)

    def _publish_3d(self, header: Header, observation: Observation) -> None:
        lens, mount, markers = self._lens, self.mount, self._wanted("markers")
        if lens and mount.camera_height and (markers or self._wanted("detections_3d")):
            placements = place_on_ground(
                observation.detections, observation.grey.shape, lens, mount
            )
            placed = messages.to_detections_3d(
                header, observation.detections, placements, mount.camera_pitch
            )
            self._publishers["detections_3d"].publish(placed)
            if markers:
                self._publishers["markers"].publish(messages.to_markers(placed))

    def _publish_overlays(self, header: Header, observation: Observation) -> None:
        encoders = {"overlay": messages.to_image, "overlay/compressed": messages.to_jpeg}
        if wanted := [topic for topic in encoders if self._wanted(topic)]:
            picture = draw_overlay(observation)
            for topic in wanted:
                self._publishers[topic].publish(encoders[topic](header, picture))

    def _calibrate(self, info: CameraInfo) -> None:
        try:
            self._lens = Lens(info.width, info.height, info.k, info.distortion_model, info.d)
        except InputError as error:
            self._lens, self._lens_problem = None, str(error)

    def _wanted(self, topic: str) -> bool:
        return bool(self._publishers[topic].get_subscription_count())

    def _own(self, topic: str) -> str:
        return f"{self._name}/{topic}" if self._name else topic

    @property
    def _image_topic(self) -> str:
        return self._node.resolve_topic_name(self._own("image"))
