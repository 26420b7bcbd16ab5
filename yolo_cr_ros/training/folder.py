"""A run's folder: its lock, its resumable state and its result."""

from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model import storage
from yolo_cr_ros.model.checkpoint import Checkpoint, dictionary_beside

RESULT_NAME = "model.safetensors"
_KIND = "training state"

State = tuple[storage.Arrays, dict[str, Any]]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, FileLock(path / ".lock")
        self._state, self._latest = path / "state.safetensors", path / "latest.safetensors"
        self.result = path / RESULT_NAME

    def claim(self, identity: str) -> State | None:
        """Take the folder for this run, and return the state to resume from, if any."""
        self._path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"another run is using {self._path}; choose another --out") from None
        if self.result.exists():
            raise InputError(f"{self._path} holds a finished run; choose another --out")
        state = storage.read(self._state, _KIND) if self._state.exists() else None
        if state and state[1]["identity"] != identity:
            raise InputError(
                f"{self._path} holds an unfinished run with other data or settings: "
                "repeat its command to resume it, or choose another --out"
            )
        return state

    def save(self, state: State, latest: Checkpoint) -> None:
        storage.write(self._state, _KIND, *state)
        latest.save(self._latest)

    def finish(self, result: Checkpoint) -> None:
        result.save(self.result)
        for leftover in (self._state, self._latest, dictionary_beside(self._latest)):
            leftover.unlink(missing_ok=True)

    def release(self) -> None:
        self._lock.release()
