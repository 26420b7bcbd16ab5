"""One camera in the node: its frames' way from the subscription to the publishers."""

import time
from collections.abc import Callable
from functools import partial

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.lifecycle import LifecycleNode
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.messages.live.images import to_array
from yolo_cr_ros.messages.vision_definitions import stamp_ns
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.pipeline.stopwatch import Stopwatch
from yolo_cr_ros.pipeline.stream import Prepared, Stream
from yolo_cr_ros.ros.dds.loss import LossAdvice
from yolo_cr_ros.ros.diagnostics import Report, Verdict
from yolo_cr_ros.ros.model import SharedModel
from yolo_cr_ros.ros.monitor import Monitor
from yolo_cr_ros.ros.provenance import ProvenanceWatch
from yolo_cr_ros.ros.publishers import Publishers
from yolo_cr_ros.ros.subscription import MatchedSubscription, TopicSpec
from yolo_cr_ros.ros.supervisor import Supervisor
from yolo_cr_ros.ros.throttle import Throttle
from yolo_cr_ros.ros.vehicle_feed import VehicleFeed
from yolo_cr_ros.ros.worker import Job

_SECONDS_BETWEEN_WARNINGS = 2.0
_COMPRESSED_TRANSPORTS = ("compressed", "compressedDepth", "zstd")


class Camera:
    """Every frame is decoded and checked on the executor's thread, so no fault waits for the
    network. A worker's thread searches the newest one, and publishes the result.

    Args:
        on_alarm: Called on the executor's thread when a frame shows a new fault.
    """

    def __init__(
        self,
        node: LifecycleNode,
        name: str,
        setup: CameraSetup,
        model: SharedModel,
        supervisor: Supervisor,
        on_alarm: Callable[[], None],
    ) -> None:
        self.stream = Stream(setup)
        self._node = node
        self._name = name
        self._model = model
        self._supervisor = supervisor
        self._on_alarm = on_alarm
        self._prefix = f"{name}/" if name else ""
        self._topic: str = node.resolve_topic_name(f"{self._prefix}image")
        self._publishers = Publishers(node, self._prefix)
        self._loss_advice = LossAdvice(self._topic)
        self._log_throttle = Throttle(_SECONDS_BETWEEN_WARNINGS)
        self._monitor = Monitor()
        self._provenance = ProvenanceWatch()
        self._frame_bytes = 0
        self._images: MatchedSubscription | None = None
        self._vehicle: VehicleFeed | None = None

    def listen(self) -> None:
        self._monitor = Monitor()
        self._provenance = ProvenanceWatch()
        self._vehicle = VehicleFeed(self._node, self._prefix, self._topic, self.stream)
        self._images = MatchedSubscription(
            self._node, self._image_choices(), self._receive, on_lost=self._monitor.lost
        )

    def stop_listening(self) -> None:
        if self._images:
            self._images.close()
        if self._vehicle:
            self._vehicle.close()
        self._images = None
        self._vehicle = None

    def close(self) -> None:
        self._publishers.close()

    def follow_publishers(self) -> None:
        if self._images and self._vehicle:
            self._vehicle.follow_publishers()
            self._images.match()
            self._provenance.see_publishers(self._images.publishers, self._monitor.flowing)

    def report(self) -> Report:
        return Report(self._name or "camera", self._topic, self._verdict(), self._figures)

    def _image_choices(self) -> list[TopicSpec]:
        if self._topic.endswith(_COMPRESSED_TRANSPORTS):
            return [TopicSpec(self._topic, CompressedImage)]
        compressed = self._node.resolve_topic_name(f"{self._topic}/compressed")
        return [TopicSpec(self._topic, Image), TopicSpec(compressed, CompressedImage)]

    def _receive(self, message: Image | CompressedImage) -> None:
        try:
            frame = self._prepare(message)
        except Exception as error:  # no frame may end the node
            reason = _reason(error)
            alarming = self._monitor.arrived(Verdict(DiagnosticStatus.ERROR, reason))
            self._skip(message.header, reason)
        else:
            alarming = self._monitor.arrived(_amiss(frame))
            job = Job(frame, partial(self._deliver, message.header, frame))
            if self._supervisor.submit(self, job):
                self._monitor.dropped()
        if alarming:
            self._on_alarm()

    def _prepare(self, message: Image | CompressedImage) -> Prepared:
        stopwatch = Stopwatch()
        received_ns = time.monotonic_ns()
        header = message.header
        self._frame_bytes = len(message.data)
        pixels = to_array(message)
        self._provenance.arrived(header.frame_id, pixels.shape, self._age(header))
        if header.frame_id != self.stream.setup.frame_id:
            self.stream.reconfigure(frame_id=header.frame_id)
        stopwatch.lap("decode")
        detector = self._model.detector
        return self.stream.prepare(detector, pixels, stamp_ns(header), received_ns, stopwatch)

    def _deliver(self, header: Header, frame: Prepared, result: Observation | Exception) -> None:
        """Runs on a worker's thread."""
        if isinstance(result, Exception):
            self._skip(header, _reason(result))
            return
        try:
            if result.fault:
                self._skip(header, result.fault)
            else:
                self._publishers.publish_results(header, result)
                frame.stopwatch.lap("publish")
                age = self._age(header)
                self._monitor.answered(frame.stopwatch, age, result.warning, frame.fault)
            self._publishers.publish_views(header, result)
        except Exception as error:  # it must not end the worker
            self._withheld(f"publishing failed: {one_line(error)}")

    def _skip(self, header: Header, reason: str) -> None:
        self._withheld(reason)
        if self._node.context.ok():  # an embedding program may have shut ROS down meanwhile
            self._publishers.publish_skipped(header)

    def _withheld(self, reason: str) -> None:
        self._monitor.skipped(reason)
        if self._log_throttle.allows(reason):
            self._node.get_logger().warning(f"skipping a frame from {self._topic}: {reason}")

    def _age(self, header: Header) -> float | None:
        """Unknown without a stamp, and in simulated time before the first /clock."""
        stamp = stamp_ns(header)
        now = self._node.get_clock().now().nanoseconds
        return (now - stamp) / 1e9 if stamp and now else None

    def _verdict(self) -> Verdict:
        images = self._images
        if images is None or self._vehicle is None:
            return Verdict(DiagnosticStatus.WARN, "inactive: activate the node to detect")
        monitor = self._monitor
        loss = self._loss_advice.warning(monitor.losing_frames, images.reliable, self._frame_bytes)
        if error := monitor.error(lambda: loss or images.explain_silence()):
            return Verdict(DiagnosticStatus.ERROR, error)
        warnings = (
            monitor.warning() or monitor.recent_fault(),
            self._provenance.warning(),
            loss,
            self._vehicle.warning(),
        )
        if any(warnings):
            return Verdict(DiagnosticStatus.WARN, "; ".join(filter(None, warnings)))
        return Verdict(DiagnosticStatus.OK, "detecting")

    def _figures(self) -> dict[str, str]:
        return self._monitor.figures() | self._model.figures()


def _amiss(frame: Prepared) -> Verdict | None:
    """A fault in a frame that is still to be searched is only a suspicion."""
    if frame.fault and frame.canvas is None:
        return Verdict(DiagnosticStatus.ERROR, frame.fault)
    if doubt := frame.fault or frame.warning:
        return Verdict(DiagnosticStatus.WARN, doubt)
    return None


def _reason(error: Exception) -> str:
    if isinstance(error, InputError):
        return f"bad frame: {error}"
    return f"the detector failed: {one_line(error)}"
