"""Runs inference off the executor's thread, so that health is watched even if a backend hangs."""

import threading
from collections.abc import Callable, Hashable

_LONGEST_PAUSE_SECONDS = 0.012  # under a 60 Hz camera's interval, so that no frame goes uncounted


class Worker:
    """Keeps only each camera's newest job, and serves the cameras in turn."""

    def __init__(self, cameras: int) -> None:
        # With several cameras, a pause would leave the others' frames waiting unseen.
        self._pause = _LONGEST_PAUSE_SECONDS if cameras == 1 else 0
        self._jobs: dict[Hashable, Callable[[], None]] = {}
        self._changed, self._busy, self._stopping = threading.Condition(), False, False
        self._thread = threading.Thread(target=self._work, name="inference", daemon=True)
        self._thread.start()

    def submit(self, camera: Hashable, job: Callable[[], None]) -> bool:
        """True if this replaced a job. It keeps that job's place, so no camera starves."""
        with self._changed:
            replaced, self._jobs[camera] = camera in self._jobs, job
            if not self._busy:
                self._busy = True
                self._changed.notify()
                # Going back to the executor now would hold the GIL, and a core, against the job.
                self._changed.wait(self._pause)
        return replaced

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(timeout=5)

    def _work(self) -> None:
        while True:
            with self._changed:
                while not self._jobs and not self._stopping:
                    self._busy = False
                    self._changed.notify()
                    self._changed.wait()
                if self._stopping:
                    return
                job = self._jobs.pop(next(iter(self._jobs)))
            job()
