"""What can be said of a drive without labels: its length, detections, and the camera's health."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any

from yolo_cr_ros.io.source import SourceFrame
from yolo_cr_ros.pipeline.observation import Observation

_LONGEST_STEP_SECONDS = 1.0  # between frames; for longer, the camera was silent
_CAUSE = re.compile(r"(?:^|; )([^:;]+):")  # messages are like "cause: details; cause: details"

Observed = tuple[SourceFrame, Observation]


@dataclass
class DriveSummary:
    """Adding two pools them. Still images have frames, but last no time."""

    frames: int = 0
    blind_frames: int = 0  # with a fault: they were not searched
    impaired_frames: int = 0  # with a warning, and no fault
    seconds: float = 0.0
    blind_seconds: float = 0.0
    impaired_seconds: float = 0.0
    silent_seconds: float = 0.0  # in which a bag has no frames
    detections: Counter[str] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)  # frames with each fault or warning

    def __add__(self, other: "DriveSummary") -> "DriveSummary":
        names = [each.name for each in fields(self)]
        return DriveSummary(*(getattr(self, name) + getattr(other, name) for name in names))

    def figures(self) -> dict[str, Any]:
        return {
            "frames": self.frames,
            "hours": self.seconds / 3600,
            "detections": self.detections.total(),
            "by_class": dict(sorted(self.detections.items(), key=lambda item: (-item[1], item[0]))),
            "blind_frames": self.blind_frames,
            "blind_seconds": self.blind_seconds,
            "impaired_frames": self.impaired_frames,
            "impaired_seconds": self.impaired_seconds,
            "silent_seconds": self.silent_seconds,
            "causes": dict(sorted(self.causes.items())),
        }

    def __str__(self) -> str:
        found = f"{self.detections.total()} detections"
        if not self.seconds:
            return f"{found}; {self.blind_frames} frames blind, {self.impaired_frames} impaired"
        silent = f", silent for {self.silent_seconds:.1f} s" if self.silent_seconds else ""
        return (
            f"{self.seconds / 3600:.3g} hours, {found}; blind for {self.blind_seconds:.1f} s, "
            f"impaired for {self.impaired_seconds:.1f} s{silent}"
        )


class DriveWatch:
    """Is called with each frame of a recording. A frame lasts until the next one comes."""

    def __init__(self) -> None:
        self._summary = DriveSummary()
        self._last: tuple[int, Observation] | None = None
        self._step = 0.0

    def __call__(self, frame: SourceFrame, seen: Observation) -> None:
        summary = self._summary
        summary.frames += 1
        summary.detections.update(seen.detections.labels)
        if seen.fault:
            summary.blind_frames += 1
        elif seen.warning:
            summary.impaired_frames += 1
        if message := seen.fault or seen.warning:
            summary.causes.update(set(_CAUSE.findall(message)))

        # A bag's own clock goes on when a driver's stamps stand still or jump.
        now_ns = frame.recorded_ns or frame.stamp_ns
        if now_ns is None:
            return
        if self._last:
            gap = (now_ns - self._last[0]) / 1e9
            if 0 <= gap <= _LONGEST_STEP_SECONDS:
                self._step = gap
            elif gap > 0 and frame.recorded_ns:
                summary.silent_seconds += gap - self._step
                summary.seconds += gap - self._step
            self._spend(summary)
        self._last = now_ns, seen

    def passing(self, observed: Iterable[Observed]) -> Iterator[Observed]:
        for frame, seen in observed:
            self(frame, seen)
            yield frame, seen

    def summary(self) -> DriveSummary:
        summary = replace(self._summary)
        self._spend(summary)
        return summary

    def _spend(self, summary: DriveSummary) -> None:
        """Add the time of the last frame."""
        if not self._last:
            return
        _, seen = self._last
        summary.seconds += self._step
        if seen.fault:
            summary.blind_seconds += self._step
        elif seen.warning:
            summary.impaired_seconds += self._step
