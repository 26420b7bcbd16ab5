"""Lets threads share a backend."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from yolo_cr_ros.backends.base import Backend


class Lanes:
    """A frame that is alone gets all the cores, and frames that come together get half each.

    A small network keeps several cores only partly busy, so two frames side by side are done
    sooner than one after the other.
    """

    def __init__(self, backend: Backend) -> None:
        self._whole = backend
        self.halves = tuple(backend.halves())
        self._idle = list(self.halves) or [backend]
        self._whole_busy = False
        self._callers = 0
        self._changed = threading.Condition()

    @contextmanager
    def claim(self, share_cores: bool = False) -> Iterator[Backend]:
        """Waits for a backend that no other thread is using."""
        with self._changed:
            alone = not (self._callers or share_cores)
            self._callers += 1
            try:
                self._changed.wait_for(lambda: self._idle and not self._whole_busy)
            except BaseException:  # Ctrl-C
                self._callers -= 1
                raise
            backend = self._whole if alone else self._idle.pop()
            self._whole_busy = alone
        try:
            yield backend
        finally:
            with self._changed:
                self._callers -= 1
                self._whole_busy = False
                if not alone:
                    self._idle.append(backend)
                self._changed.notify_all()
