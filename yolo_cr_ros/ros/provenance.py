"""Notices frames that come from the wrong time, or from more than one camera."""

from collections import deque
from collections.abc import Sequence
from itertools import groupby
from typing import Any

_LATE_SECONDS = 0.5
_AHEAD_SECONDS = 0.25
# Older stamps are by another clock: a recording's, a simulator's, or one that counts from boot.
_OTHER_CLOCK_SECONDS = 600.0
_AGES_KEPT = 3  # one frame that was held up is no alarm
_ORIGINS_KEPT = 32


class ProvenanceWatch:
    def __init__(self) -> None:
        self._ages: deque[float] = deque(maxlen=_AGES_KEPT)
        self._origins: deque[str] = deque(maxlen=_ORIGINS_KEPT)
        self._publishers: dict[tuple[int, ...], str] = {}  # node names, by DDS's id
        self._fell_silent: set[tuple[int, ...]] = set()
        self._flowing = False

    def arrived(self, frame_id: str, shape: tuple[int, ...], age: float | None) -> None:
        """`age` is the seconds from the frame's stamp to now, or None if it has no stamp."""
        self._origins.append(f"'{frame_id}' at {shape[1]}x{shape[0]}")
        if age is None:
            self._ages.clear()
        else:
            self._ages.append(age)

    def see_publishers(self, publishers: Sequence[Any], flowing: bool) -> None:
        """DDS lists a driver that crashed for many seconds more, beside its replacement."""
        if self._flowing and not flowing:
            self._fell_silent = set(self._publishers)
        self._flowing = flowing
        self._publishers = {tuple(each.endpoint_gid): each.node_name for each in publishers}

    def warning(self) -> str | None:
        return self._several_cameras() or self._wrong_time()

    def _several_cameras(self) -> str | None:
        # A camera may change its size or name once. Changing back and forth takes two.
        turns = [origin for origin, _ in groupby(self._origins)]
        if len(turns) > len(set(turns)) + 1:
            origins = " and ".join(sorted(set(turns)))
            return f"several cameras: frames of {origins} take turns on one topic"
        newer = [name for gid, name in self._publishers.items() if gid not in self._fell_silent]
        names = sorted(newer or self._publishers.values())
        if len(names) > 1:
            return f"several cameras: {len(names)} publishers share the topic ({', '.join(names)})"
        return None

    def _wrong_time(self) -> str | None:
        # rosbag2_player and our own player send the stamps as they were recorded.
        replayed = any(name.endswith("player") for name in self._publishers.values())
        if replayed or len(self._ages) < _AGES_KEPT:
            return None
        if _LATE_SECONDS < (age := min(self._ages)) < _OTHER_CLOCK_SECONDS:
            return f"late stamps: frames arrive {age:.1f} s after their stamps"
        if (lead := -max(self._ages)) > _AHEAD_SECONDS:
            return f"stamps ahead: frames are stamped {lead:.1f} s in the future"
        return None
