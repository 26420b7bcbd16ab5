"""What has become of one camera's frames lately. The executor and the worker both report here."""

import statistics
import time
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus

from yolo_cr_ros.pipeline.stopwatch import StageTimes, Stopwatch
from yolo_cr_ros.ros.diagnostics import Verdict
from yolo_cr_ros.ros.throttle import gist

# A camera has stalled after the longer of these.
_STALL_SECONDS = 0.3
_STALL_INTERVALS = 2.5
_INTERVALS_KEPT = 8
_UNANSWERED_SECONDS = 2.0
_DISCOVERY_SECONDS = 1.5
_RECENT_SECONDS = 2.0
_WARNING_SECONDS = 0.5  # so that a warning on one frame outlasts the node's tick
_TOLERATED_LOSS = 0.03  # one stray frame in the recent ones is no alarm
_WINDOW = 128


class _Event(NamedTuple):
    text: str
    time: float


class Monitor:
    """A frame's health is known twice: on its arrival, and for good once the network has answered.

    The first counts too, so that a slow network does not delay an alarm.
    """

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._arrivals: deque[float] = deque(maxlen=_WINDOW)
        self._answers: deque[float] = deque(maxlen=_WINDOW)
        self._losses: deque[float] = deque(maxlen=_WINDOW)
        self._unanswered_since: float | None = None
        self._dropped = 0
        self._skipped = 0
        self._lost = 0
        self._times = StageTimes(_WINDOW)
        self._age: float | None = None
        self._on_arrival: Verdict | None = None  # what is amiss with the newest frame
        self._overruled: str | None = None  # a suspicion that the network has since lifted
        self._withholding = False
        self._fault: _Event | None = None
        self._warning: _Event | None = None

    def arrived(self, amiss: Verdict | None) -> bool:
        """True if this frame is worse than the one before it."""
        now = time.monotonic()
        self._arrivals.append(now)
        self._unanswered_since = self._unanswered_since or now
        before = self._on_arrival
        self._on_arrival = amiss
        return amiss is not None and (before is None or amiss.level > before.level)

    def dropped(self) -> None:
        self._dropped += 1

    def lost(self, count: int) -> None:
        self._lost += count
        self._losses.extend([time.monotonic()] * min(count, _WINDOW))

    def answered(
        self, stopwatch: Stopwatch, age: float | None, warning: str | None, suspicion: str | None
    ) -> None:
        now = time.monotonic()
        self._answers.append(now)
        self._times.add(stopwatch)
        self._age = age
        self._unanswered_since = None
        self._withholding = False
        self._overruled = suspicion and gist(suspicion)
        if warning:
            self._warning = _Event(warning, now)

    def skipped(self, reason: str) -> None:
        self._skipped += 1
        self._fault = _Event(reason, time.monotonic())
        self._unanswered_since = None
        self._withholding = True
        self._overruled = None

    @property
    def losing_frames(self) -> bool:
        return len(_recent(self._losses)) > _TOLERATED_LOSS * len(_recent(self._arrivals))

    @property
    def flowing(self) -> bool:
        """Frames arrive at about their usual rate."""
        arrivals = list(self._arrivals)[-_INTERVALS_KEPT - 1 :]
        if not arrivals:
            return False
        intervals = [later - earlier for earlier, later in pairwise(arrivals)]
        usual = statistics.median_low(intervals) if len(intervals) > 2 else 0
        return time.monotonic() - arrivals[-1] <= max(_STALL_SECONDS, _STALL_INTERVALS * usual)

    def error(self, explain_silence: Callable[[], str]) -> str | None:
        """Why the camera gives no detections, if it does not."""
        now = time.monotonic()
        if not self._arrivals:
            discovering = now - self._started < _DISCOVERY_SECONDS
            return None if discovering else f"no frames: {explain_silence()}"
        if not self.flowing:
            return f"stalled: {explain_silence()}"
        if self._on_arrival and self._on_arrival.level == DiagnosticStatus.ERROR:
            return self._on_arrival.message
        if now - (self._unanswered_since or now) > _UNANSWERED_SECONDS:
            return "the detector is stuck: frames arrive and get no answer"
        return self._fault.text if self._fault and self._withholding else None

    def warning(self) -> str | None:
        """Why to trust the detections less."""
        if not self._arrivals:
            return "waiting for the first frame"
        if self._on_arrival and gist(self._on_arrival.message) != self._overruled:
            return self._on_arrival.message
        warning = self._warning
        if not warning:
            return None
        on_latest_answer = warning.time >= self._answers[-1]
        if on_latest_answer or time.monotonic() - warning.time < _WARNING_SECONDS:
            return warning.text
        return None

    def recent_fault(self) -> str | None:
        if self._fault and time.monotonic() - self._fault.time < _RECENT_SECONDS:
            return f"recovered from: {self._fault.text}"
        return None

    def figures(self) -> dict[str, str]:
        figures = {
            "input_rate_hz": f"{_rate(self._arrivals):.1f}",
            "output_rate_hz": f"{_rate(self._answers):.1f}",
            "lost_frames": str(self._lost),
            "dropped_frames": str(self._dropped),
            "skipped_frames": str(self._skipped),
            "frame_age_ms": "unknown" if self._age is None else f"{self._age * 1000:.1f}",
        }
        for stage, percentiles in self._times.percentiles_ms().items():
            for rank, milliseconds in percentiles.items():
                figures[f"latency_{stage}_{rank}_ms"] = f"{milliseconds:.2f}"
        return figures


def _recent(events: deque[float]) -> list[float]:
    since = time.monotonic() - _RECENT_SECONDS
    return [event for event in list(events) if event > since]


def _rate(events: deque[float]) -> float:
    recent = _recent(events)
    return (len(recent) - 1) / (recent[-1] - recent[0]) if len(recent) > 1 else 0.0
