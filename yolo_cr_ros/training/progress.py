"""How far a run has come, and the losses on its way."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

_LOG_ROWS = 100


@dataclass
class Position:
    step: int = 0
    seconds: float = 0.0
    log: list[dict[str, float]] = field(default_factory=list)


class Progress:
    def __init__(self, position: Position, steps: float, minutes: float) -> None:
        """The run ends after `steps` or `minutes`, whichever comes first. One may be infinite."""
        self.position = position
        self._steps = steps
        self._minutes = minutes
        self._recent: list[dict[str, float]] = []

    @property
    def share(self) -> float:
        by_steps = self.position.step / self._steps
        by_time = self.position.seconds / 60 / self._minutes
        return min(max(by_steps, by_time), 1)

    def add_step(self, losses: dict[str, float], seconds: float) -> None:
        self.position.step += 1
        self.position.seconds += seconds
        self._recent.append(losses)
        if self.share * _LOG_ROWS >= len(self.position.log) + 1:
            row: dict[str, Any] = {"step": self.position.step}
            row |= {term: round(fmean(each[term] for each in self._recent), 4) for term in losses}
            self.position.log.append(row)
            self._recent.clear()
