"""Keeps a fault that recurs with every frame from flooding the log."""

import time


class Throttle:
    """rclpy throttles by line of code, which would hide a second fault behind the first."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._said: dict[str, float] = {}

    def allows(self, text: str) -> bool:
        now = time.monotonic()
        self._said = {each: at for each, at in self._said.items() if now - at < self._seconds}
        fresh = text not in self._said
        self._said.setdefault(text, now)
        return fresh
