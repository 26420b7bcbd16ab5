"""A camera's time, from its frames alone, so that a replay gives what the vehicle saw."""

_USUAL_INTERVAL_NS = 33_333_333
_LEAST_INTERVAL_NS = 1_000


class FrameClock:
    """Follows the stamps. Some drivers never fill them, and then it goes on by arrival times."""

    def __init__(self) -> None:
        self._stamp_ns: int | None = None
        self._received_ns: int | None = None
        self._time_ns = 0

    def tick(self, stamp_ns: int, received_ns: int | None) -> int:
        """The time of a new frame. It runs backwards only where the stamps do, as a bag loops."""
        if self._stamp_ns is None or stamp_ns < self._stamp_ns:
            self._time_ns = stamp_ns
        elif stamp_ns > self._stamp_ns:
            self._time_ns = max(stamp_ns, self._time_ns + _LEAST_INTERVAL_NS)
        elif received_ns is None or self._received_ns is None:
            self._time_ns += _USUAL_INTERVAL_NS
        else:
            self._time_ns += max(received_ns - self._received_ns, _LEAST_INTERVAL_NS)
        self._stamp_ns = stamp_ns
        self._received_ns = received_ns
        return self._time_ns
