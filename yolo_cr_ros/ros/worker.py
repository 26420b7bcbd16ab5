"""Runs inference off the executor's thread, so that health is watched even if a backend hangs."""

import threading
from collections.abc import Callable, Hashable


class Worker:
    """Keeps only each camera's newest job, and serves the cameras in turn."""

    def __init__(self) -> None:
        self._jobs: dict[Hashable, Callable[[], None]] = {}
        self._changed, self._stopping = threading.Condition(), False
        self._thread = threading.Thread(target=self._work, name="inference", daemon=True)
        self._thread.start()

    def submit(self, camera: Hashable, job: Callable[[], None]) -> bool:
        """True if this replaced a job. It keeps that job's place, so no camera starves."""
        with self._changed:
            replaced, self._jobs[camera] = camera in self._jobs, job
            self._changed.notify()
        return replaced

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(timeout=5)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._stopping)
                if self._stopping:
                    return
                job = self._jobs.pop(next(iter(self._jobs)))
            job()
