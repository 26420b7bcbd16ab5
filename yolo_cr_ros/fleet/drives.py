"""What can be said of a drive without labels: its length, detections, and the camera's health."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any

from yolo_cr_ros.io.source import SourceFrame
from yolo_cr_ros.pipeline.observation import Observation

_LONGEST_STEP_SECONDS = 1.0  # between frames; for longer, the camera was silent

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

    def watch(self, observed: Iterable[Observed]) -> Iterator[Observed]:
        """Count a recording's frames as they pass. Each lasts until the next one comes."""
        last: Observation | None = None
        last_ns = None
        step = 0.0
        for frame, seen in observed:
            # A bag's own clock goes on when a driver's stamps stand still or jump.
            now_ns = frame.recorded_ns or frame.stamp_ns
            if last is not None and last_ns is not None and now_ns is not None:
                gap = (now_ns - last_ns) / 1e9
                if 0 <= gap <= _LONGEST_STEP_SECONDS:
                    step = gap
                elif gap > 0 and frame.recorded_ns:
                    self.silent_seconds += gap - step
                    self.seconds += gap - step
                self._spend(last, step)
            self._count(seen)
            last = seen
            last_ns = now_ns
            yield frame, seen
        if last is not None and last_ns is not None:
            self._spend(last, step)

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

    def _count(self, seen: Observation) -> None:
        self.frames += 1
        self.detections.update(seen.detections.labels)
        if seen.fault:
            self.blind_frames += 1
        elif seen.warning:
            self.impaired_frames += 1
        if message := seen.fault or seen.warning:
            self.causes.update(
                {part.partition(":")[0] for part in message.split("; ") if ":" in part}
            )

    def _spend(self, seen: Observation, seconds: float) -> None:
        self.seconds += seconds
        if seen.fault:
            self.blind_seconds += seconds
        elif seen.warning:
            self.impaired_seconds += seconds
