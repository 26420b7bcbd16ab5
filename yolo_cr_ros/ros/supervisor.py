"""Gets the node out of a network that hangs.

A thread cannot be ended from outside. So the model is loaded afresh, a new worker takes over, and
the stuck one is left behind. Where that does not help, only a new process can.
"""

import time
from collections.abc import Hashable

from yolo_cr_ros.ros.model import SharedModel
from yolo_cr_ros.ros.worker import Job, Turn, Worker

_PATIENCE_SECONDS = 3.0
_PATIENCE_IN_TURNS = 8  # times what the turn before took, for slow machines
_ENGINE_BUILD_SECONDS = 1800.0  # TensorRT builds an engine for each new size of frame
_RELOAD_SECONDS = 15.0
_RELOAD_IN_LOADS = 3  # times what the first load took
_STUCK_WORKERS_KEPT = 2  # each holds a model's memory


class Supervisor:
    def __init__(self, model: SharedModel, cameras: int) -> None:
        self.given_up: str | None = None  # why no recovery is left
        self._model = model
        self._cameras = cameras
        self._worker = Worker(cameras)
        self._retired: list[Worker] = []
        self._reload_began: float | None = None

    def submit(self, camera: Hashable, job: Job) -> bool:
        return self._worker.submit(camera, job)

    def discard(self) -> None:
        self._worker.discard()

    def stop(self, seconds: float) -> None:
        self._worker.stop()
        self._worker.join(seconds)

    def check(self) -> None:
        """Call this from time to time."""
        turn = self._worker.turn
        if turn is None or time.monotonic() - turn.began < self._patience(turn):
            self._reload_began = None
            self.given_up = None
        elif turn.frame.detector.backend is not self._model.detector.backend:
            self._replace_worker()
        elif self._reload_began is None:
            self._reload_began = time.monotonic()
            self._reload()
        elif self.given_up:
            return
        elif self._model.failure and not self._model.loading:
            self.given_up = f"the detector hangs, and cannot be loaded again: {self._model.failure}"
        elif time.monotonic() - self._reload_began > self._reload_patience():
            self.given_up = "the detector hangs, and so does loading it again"

    def _patience(self, turn: Turn) -> float:
        canvas = turn.frame.canvas
        new_size = canvas is not None and canvas.pixels.shape not in self._worker.canvas_shapes
        if new_size and "tensorrt" in turn.frame.detector.backend.name.lower():
            return _ENGINE_BUILD_SECONDS
        usual = max(worker.latest_seconds for worker in (self._worker, *self._retired))
        return max(_PATIENCE_SECONDS, _PATIENCE_IN_TURNS * usual)

    def _reload_patience(self) -> float:
        return max(_RELOAD_SECONDS, _RELOAD_IN_LOADS * self._model.first_load_seconds)

    def _reload(self) -> None:
        self._retired = [worker for worker in self._retired if worker.turn]
        if len(self._retired) >= _STUCK_WORKERS_KEPT:
            self.given_up = f"the detector has hung {len(self._retired) + 1} times"
        else:
            self._model.reload()

    def _replace_worker(self) -> None:
        self._worker.stop()
        self._retired.append(self._worker)
        self._worker = Worker(self._cameras)
        self._reload_began = None
