"""Publishes /diagnostics: at once when a verdict changes, and every second otherwise."""

import time
from collections.abc import Callable
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from yolo_cr_ros.ros.throttle import Throttle, gist

_PERIOD_SECONDS = 0.95  # so that the tick at one second is never just too early
_REMINDER_SECONDS = 10.0


class Verdict(NamedTuple):
    level: bytes  # DiagnosticStatus.OK, WARN or ERROR
    message: str


class Report(NamedTuple):
    name: str
    hardware: str
    verdict: Verdict
    figures: Callable[[], dict[str, str]] = dict  # called only when they are published


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._gists: list[tuple[bytes, str]] = []
        self._published = 0.0
        self._reminders = Throttle(_REMINDER_SECONDS)

    def update(self, reports: list[Report]) -> None:
        now = time.monotonic()
        gists = [(report.verdict.level, gist(report.verdict.message)) for report in reports]
        if gists == self._gists and now - self._published < _PERIOD_SECONDS:
            return
        self._gists = gists
        self._published = now
        message = DiagnosticArray(status=[self._status(report) for report in reports])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
        for report in reports:
            self._log(report)

    def _log(self, report: Report) -> None:
        text = f"{report.name}: {report.verdict.message}"
        if report.verdict.level == DiagnosticStatus.OK or not self._reminders.allows(text):
            return
        if report.verdict.level == DiagnosticStatus.ERROR:
            self._node.get_logger().error(text)
        else:
            self._node.get_logger().warning(text)

    def _status(self, report: Report) -> DiagnosticStatus:
        return DiagnosticStatus(
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: {report.name}",
            hardware_id=report.hardware,
            level=report.verdict.level,
            message=report.verdict.message,
            values=[KeyValue(key=key, value=value) for key, value in report.figures().items()],
        )
