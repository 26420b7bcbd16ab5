"""Publishes /diagnostics: at once when a verdict changes, and every second otherwise."""

import logging
import time
from collections.abc import Callable
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from yolo_cr_ros.ros.monitor import Verdict
from yolo_cr_ros.ros.throttle import Throttle

log = logging.getLogger(__name__)

_PERIOD_SECONDS = 0.95  # so that the tick at one second is never just too early
_REMINDER_SECONDS = 10.0


class Report(NamedTuple):
    name: str
    hardware: str
    verdict: Verdict
    figures: Callable[[], dict[str, str]]


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._verdicts: list[Verdict] = []
        self._published = 0.0
        self._reminders = Throttle(_REMINDER_SECONDS)

    def update(self, reports: list[Report]) -> None:
        now, verdicts = time.monotonic(), [report.verdict for report in reports]
        if verdicts == self._verdicts and now - self._published < _PERIOD_SECONDS:
            return
        self._verdicts, self._published = verdicts, now
        message = DiagnosticArray(status=[self._status(report) for report in reports])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

        for report in reports:
            level, text = report.verdict[0], f"{report.name}: {report.verdict[1]}"
            if level != DiagnosticStatus.OK and self._reminders.allows(text):
                (log.error if level == DiagnosticStatus.ERROR else log.warning)("%s", text)

    def _status(self, report: Report) -> DiagnosticStatus:
        return DiagnosticStatus(
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: {report.name}",
            hardware_id=report.hardware,
            level=report.verdict[0],
            message=report.verdict[1],
            values=[KeyValue(key=key, value=value) for key, value in report.figures().items()],
        )
