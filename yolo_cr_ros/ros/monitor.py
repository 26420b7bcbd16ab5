"""What has become of one camera's frames lately. The executor and the worker both report here."""

import statistics
import time
from collections import deque
from collections.abc import Callable
from itertools import pairwise

from diagnostic_msgs.msg import DiagnosticStatus

from yolo_cr_ros.pipeline.stopwatch import StageTimes, Stopwatch

Verdict = tuple[bytes, str]  # a DiagnosticStatus level, and why

_STALL_SECONDS, _STALL_INTERVALS = 0.3, 2.5  # whichever is longer
_UNANSWERED_SECONDS = 2.0
_DISCOVERY_SECONDS = 1.5
_RECENT_SECONDS = 2.0
_IDLE_SECONDS = 5.0
_TOLERATED_LOSS = 0.03  # one stray frame in the recent ones is no alarm
_WINDOW = 128


class Monitor:
    def __init__(self) -> None:
        self.dropped = 0
        self._skipped = self._lost = 0
        self._losses: deque[float] = deque(maxlen=_WINDOW)
        self._started = self._finished = time.monotonic()
        self._waiting_since = self._started
        self._arrivals: deque[float] = deque(maxlen=_WINDOW)
        self._answers: deque[float] = deque(maxlen=_WINDOW)
        self._times = StageTimes(_WINDOW)
        self._age: float | None = None
        self._fault, self._fault_time = "", -_RECENT_SECONDS

    def arrived(self) -> None:
        now = time.monotonic()
        if not self._arrivals or self._finished >= self._arrivals[-1]:
            self._waiting_since = now
        self._arrivals.append(now)

    def lost(self, count: int) -> None:
        self._lost += count
        self._losses.extend([time.monotonic()] * min(count, _WINDOW))

    @property
    def losing_frames(self) -> bool:
        return len(_recent(self._losses)) > _TOLERATED_LOSS * len(_recent(self._arrivals))

    @property
    def idle(self) -> bool:
        """The silence has been reported, so there is no fault left to be quick about."""
        last_sign = self._arrivals[-1] if self._arrivals else self._started
        return time.monotonic() - last_sign > _IDLE_SECONDS

    def answered(self, stopwatch: Stopwatch, age: float | None) -> None:
        self._finished = self._waiting_since = time.monotonic()
        self._answers.append(self._finished)
        self._times.add(stopwatch)
        self._age = age

    def skipped(self, reason: str) -> None:
        self._finished = self._waiting_since = time.monotonic()
        self._fault, self._fault_time = reason, self._finished
        self._skipped += 1

    def verdict(self, explain_silence: Callable[[], str]) -> Verdict:
        now, arrivals = time.monotonic(), list(self._arrivals)[-9:]
        if not arrivals:
            if now - self._started < _DISCOVERY_SECONDS:
                return DiagnosticStatus.WARN, "waiting for the first frame"
            return DiagnosticStatus.ERROR, f"no frames: {explain_silence()}"
        intervals = [later - earlier for earlier, later in pairwise(arrivals)]
        usual = statistics.median_low(intervals) if len(intervals) > 2 else 0
        if now - arrivals[-1] > max(_STALL_SECONDS, _STALL_INTERVALS * usual):
            return DiagnosticStatus.ERROR, f"stalled: {explain_silence()}"
        if now - self._waiting_since > _UNANSWERED_SECONDS:
            return DiagnosticStatus.ERROR, "the detector is stuck: frames arrive and get no answer"
        if self._fault_time == self._finished:
            return DiagnosticStatus.ERROR, self._fault
        if now - self._fault_time < _RECENT_SECONDS:
            return DiagnosticStatus.WARN, f"recovered from: {self._fault}"
        return DiagnosticStatus.OK, "detecting"

    def figures(self) -> dict[str, str]:
        return {
            "input_rate_hz": f"{_rate(self._arrivals):.1f}",
            "output_rate_hz": f"{_rate(self._answers):.1f}",
            "lost_frames": str(self._lost),
            "dropped_frames": str(self.dropped),
            "skipped_frames": str(self._skipped),
            "frame_age_ms": "unknown" if self._age is None else f"{self._age * 1000:.1f}",
            **{
                f"latency_{stage}_{rank}_ms": f"{ms:.2f}"
                for stage, ranks in self._times.percentiles_ms().items()
                for rank, ms in ranks.items()
            },
        }


def _recent(events: deque[float]) -> list[float]:
    since = time.monotonic() - _RECENT_SECONDS
    return [event for event in list(events) if event > since]


def _rate(events: deque[float]) -> float:
    recent = _recent(events)
    return (len(recent) - 1) / (recent[-1] - recent[0]) if len(recent) > 1 else 0.0
