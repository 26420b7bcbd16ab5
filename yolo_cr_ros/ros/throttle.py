"""Keeps a fault that recurs with every frame from flooding the log."""

import re
import time


class Throttle:
    """rclpy throttles by line of code, which would hide a second fault behind the first."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._said: dict[str, float] = {}

    def allows(self, text: str) -> bool:
        now = time.monotonic()
        # A copy, as the executor and a worker may both be here.
        said = {each: at for each, at in self._said.copy().items() if now - at < self._seconds}
        fresh = gist(text) not in said
        said.setdefault(gist(text), now)
        self._said = said
        return fresh


def gist(text: str) -> str:
    """The text without its measurements, which differ from frame to frame."""
    return re.sub(r"\b\d[\d.]*", "", text)
