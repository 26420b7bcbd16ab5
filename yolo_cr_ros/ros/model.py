"""The detector that the cameras share, and its replacement while they run."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import LabelInfo, VisionClass, VisionInfo

from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import one_line
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.pipeline.selection import Selector
from yolo_cr_ros.ros.diagnostics import Report
from yolo_cr_ros.ros.messages import LATCHED
from yolo_cr_ros.settings import ModelSettings, SelectionSettings

log = logging.getLogger(__name__)


class SharedModel:
    def __init__(
        self,
        node: Node,
        checkpoint: Checkpoint,
        settings: ModelSettings,
        selection: SelectionSettings,
    ) -> None:
        arguments: dict[str, Any] = asdict(settings) | {"checkpoint": checkpoint}
        self.detector = Detector(**arguments, **asdict(selection))
        self.settings, self._selection = settings, selection
        self._node, self._version, self._failure = node, 0, ""
        self._loader = ThreadPoolExecutor(1)
        self._loading: tuple[ModelSettings, Future[Detector]] | None = None
        self._label_info = node.create_publisher(LabelInfo, "label_info", LATCHED)
        self._vision_info = node.create_publisher(VisionInfo, "vision_info", LATCHED)
        self._announce()

    def select(self, selection: SelectionSettings) -> None:
        self.detector = self.detector.with_selection(selection)
        self._selection = selection
        self._announce()

    def begin_swap(self, settings: ModelSettings, selection: SelectionSettings) -> None:
        """Bad files are refused now. The slow conversion runs beside the old model."""
        checkpoint = Checkpoint.load(settings.checkpoint, settings.dictionary)
        Selector(checkpoint, selection)
        arguments: dict[str, Any] = asdict(settings) | {"checkpoint": checkpoint}
        self._selection, self._loading = (
            selection,
            (settings, self._loader.submit(Detector, **arguments)),
        )

    def finish_swap(self) -> bool:
        """Put a loaded model to work. False if it failed to load, and the old one goes on."""
        if not self._loading or not self._loading[1].done():
            return True
        (settings, future), self._loading = self._loading, None
        try:
            detector = future.result().with_selection(self._selection)
        except Exception as error:  # whatever went wrong, the vehicle keeps its detector
            self._failure = f"kept the old model, as the new one failed: {one_line(error)}"
            return False
        self.detector, self.settings, self._failure = detector, settings, ""
        self._announce()
        return True

    def report(self) -> Report:
        verdict = (DiagnosticStatus.OK, "loading a new model" if self._loading else "ready")
        if self._failure and not self._loading:
            verdict = (DiagnosticStatus.WARN, self._failure)
        return Report("model", self.detector.backend.name, verdict, self.figures)

    def figures(self) -> dict[str, str]:
        return {
            "backend": self.detector.backend.name,
            "model": self.settings.checkpoint,
            "dictionary": self.settings.dictionary,
        }

    def close(self) -> None:
        self._loader.shutdown(cancel_futures=True)
        self._node.destroy_publisher(self._label_info)
        self._node.destroy_publisher(self._vision_info)

    def _announce(self) -> None:
        thresholds, classes = self.detector.thresholds, self.detector.checkpoint.classes
        log.info(
            "reporting %s",
            ", ".join(f"{name} from {least:g}" for name, least in thresholds.items()),
        )
        self._version += 1
        header = Header(stamp=self._node.get_clock().now().to_msg())
        class_map = [
            VisionClass(class_id=classes.index(name), class_name=name) for name in thresholds
        ]
        self._label_info.publish(
            LabelInfo(header=header, class_map=class_map, threshold=min(thresholds.values()))
        )
        self._vision_info.publish(
            VisionInfo(
                header=header,
                method=f"YOLOv7-tiny-CR, checkpoint {self.settings.checkpoint}",
                database_location=self._label_info.topic_name,
                database_version=self._version,
            )
        )
