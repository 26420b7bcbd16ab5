"""The detector that the cameras share, and its replacement while they run."""

import threading
import time
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import LabelInfo, VisionInfo

from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.messages.live.model_info import to_label_info, to_vision_info
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.pipeline.selection import Selector
from yolo_cr_ros.ros.diagnostics import Report, Verdict
from yolo_cr_ros.ros.subscription import LATCHED
from yolo_cr_ros.settings import ModelSettings, SelectionSettings

_SETTLE_SECONDS = 0.25  # parameters often come in a burst, and only the last is worth loading
_OUTDATED_LOAD_SECONDS = 10.0  # how long a newer request waits for one that nobody wants any more


@dataclass(eq=False)
class _Load:
    """A request for a new detector."""

    checkpoint: Checkpoint
    settings: ModelSettings
    cameras: int
    asked: float = field(default_factory=time.monotonic)
    result: Future[Detector] = field(default_factory=Future)

    def run(self) -> None:
        try:
            self.result.set_result(_build(self.checkpoint, self.settings, self.cameras))
        except Exception as error:  # whatever went wrong, the vehicle keeps its detector
            self.result.set_exception(error)


class SharedModel:
    """`detector` is what runs, and `settings` what it was built from."""

    def __init__(
        self,
        node: Node,
        checkpoint: Checkpoint,
        settings: ModelSettings,
        selection: SelectionSettings,
        cameras: int,
    ) -> None:
        Selector(checkpoint, selection)  # refuses an unknown class before the slow part
        began = time.monotonic()
        self.detector = _build(checkpoint, settings, cameras).with_selection(selection)
        self.settings = settings
        self.first_load_seconds = time.monotonic() - began
        self.failure: str | None = None  # of the latest load
        self._node = node
        self._cameras = cameras
        self._selection = selection  # the one asked for, which may suit only the next checkpoint
        self._wanted: _Load | None = None
        self._started: _Load | None = None
        self._version = 0
        # No lifecycle publishers: what a configured node would report is of use before it does.
        self._label_info = node.create_publisher(LabelInfo, "label_info", LATCHED)
        self._vision_info = node.create_publisher(VisionInfo, "vision_info", LATCHED)
        self._announce()

    @property
    def loading(self) -> bool:
        return self._wanted is not None

    @property
    def next_checkpoint(self) -> Checkpoint:
        """The one that runs once any swap is through."""
        return self._wanted.checkpoint if self._wanted else self.detector.checkpoint

    def select(self, selection: SelectionSettings) -> None:
        """Takes effect at once, unless it names a class that only the next checkpoint has."""
        Selector(self.next_checkpoint, selection)
        self._adopt(selection)

    def swap(
        self, checkpoint: Checkpoint, settings: ModelSettings, selection: SelectionSettings
    ) -> None:
        """Load another model beside the running one. This outdates any earlier request."""
        Selector(checkpoint, selection)
        self._wanted = _Load(checkpoint, settings, self._cameras)
        self._adopt(selection)

    def reload(self) -> None:
        """Build the running model afresh, unless another is on its way."""
        self._node.get_logger().error("the detector hangs, so the model is loaded again")
        self._wanted = self._wanted or _Load(self.detector.checkpoint, self.settings, self._cameras)

    def advance(self) -> bool:
        """Start a load that is due, or put a loaded model to work. False if one has just failed."""
        load = self._wanted
        if load is None:
            return True
        if load is not self._started:
            self._start_when_due(load)
            return True
        if not load.result.done():
            return True
        self._wanted = self._started = None
        if error := load.result.exception():
            self.failure = one_line(error)
            self._selection = self.detector.selection
            return False
        self.detector = load.result.result().with_selection(self._selection)
        self.settings = load.settings
        self.failure = None
        self._announce()
        return True

    def report(self) -> Report:
        if self.loading:
            verdict = Verdict(DiagnosticStatus.OK, "loading a new model")
        elif self.failure:
            kept = f"kept the old model, as the new one failed: {self.failure}"
            verdict = Verdict(DiagnosticStatus.WARN, kept)
        else:
            verdict = Verdict(DiagnosticStatus.OK, "ready")
        return Report("model", self.detector.backend.name, verdict, self.figures)

    def figures(self) -> dict[str, str]:
        return {
            "backend": self.detector.backend.name,
            "model": self.settings.checkpoint,
            "dictionary": self.settings.dictionary,
        }

    def close(self) -> None:
        self._node.destroy_publisher(self._label_info)
        self._node.destroy_publisher(self._vision_info)

    def _adopt(self, selection: SelectionSettings) -> None:
        self._selection = selection
        if selection == self.detector.selection:
            return
        try:
            self.detector = self.detector.with_selection(selection)
        except InputError:
            return  # it suits the next checkpoint, and waits for that
        self._announce()

    def _start_when_due(self, load: _Load) -> None:
        busy = self._started is not None and not self._started.result.done()
        if time.monotonic() - load.asked > (_OUTDATED_LOAD_SECONDS if busy else _SETTLE_SECONDS):
            self._started = load
            # A daemon, so that a load that hangs cannot keep the process from exiting.
            threading.Thread(target=load.run, name="loading", daemon=True).start()

    def _announce(self) -> None:
        thresholds = self.detector.thresholds
        listed = ", ".join(f"{name} from {least:g}" for name, least in thresholds.items())
        self._node.get_logger().info(f"reporting {listed}")
        self._version += 1
        header = Header(stamp=self._node.get_clock().now().to_msg())
        labels_topic = self._label_info.topic_name
        self._label_info.publish(to_label_info(header, self.detector))
        self._vision_info.publish(
            to_vision_info(header, self.settings.checkpoint, labels_topic, self._version)
        )


def _build(checkpoint: Checkpoint, settings: ModelSettings, cameras: int) -> Detector:
    arguments: dict[str, Any] = asdict(settings) | {"checkpoint": checkpoint}
    detector = Detector(**arguments)
    detector.expect_cameras(cameras)
    return detector
