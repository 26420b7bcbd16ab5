"""A run's folder: its lock, its resumable state and its result."""

from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model import storage
from yolo_cr_ros.model.checkpoint import Checkpoint, dictionary_beside

RESULT_NAME = "model.safetensors"
_KIND = "training state"


class Unfinished(NamedTuple):
    arrays: storage.Arrays
    position: dict[str, Any]
    latest: Checkpoint  # says what the run was asked for, and which network it has


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.result = path / RESULT_NAME
        self._lock = FileLock(path / ".lock")
        self._state = path / "state.safetensors"
        self._latest = path / "latest.safetensors"

    def claim(self) -> Unfinished | None:
        """Take the folder, and return the run to resume, if any."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"another run is using {self.path}; choose another --out") from None
        if self.result.exists():
            raise InputError(f"{self.path} holds a finished run; choose another --out")
        if not self._state.exists():
            return None
        arrays, fields = storage.read(self._state, _KIND)
        # A kill can fall between a checkpoint and its dictionary, and the state has its own.
        return Unfinished(arrays, fields["position"], Checkpoint.load_alone(self._latest))

    def save(self, arrays: storage.Arrays, position: dict[str, Any], latest: Checkpoint) -> None:
        latest.save(self._latest)
        storage.write(self._state, _KIND, arrays, {"position": position})

    def finish(self, result: Checkpoint) -> None:
        result.save(self.result)
        for leftover in (self._state, self._latest, dictionary_beside(self._latest)):
            leftover.unlink(missing_ok=True)

    def release(self) -> None:
        self._lock.release()
