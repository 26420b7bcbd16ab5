"""Keeps each finished recording's result on disk, so that a repeated command does not redo it."""

import hashlib
import logging
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from yolo_cr_ros.backends.cache import cache_folder
from yolo_cr_ros.files import staged
from yolo_cr_ros.fleet.jobs import Job, Task, code_digest

log = logging.getLogger(__name__)

_KEPT_SECONDS = 7 * 24 * 3600
_KEY_FILE = "key"
_LOCK_FILE = "lock"


class Journal:
    """A folder for each task, which counts while the job, the code and the files are the same."""

    def __init__(self, folder: Path, job: Job) -> None:
        self._folder = folder
        self._job = job
        self._job_key = _digest(job, code_digest(), Path.cwd())
        self._keys: dict[str, str] = {}

    def folder_of(self, task: Task) -> Path:
        return self._folder / _digest(task.name)

    def has(self, task: Task) -> bool:
        """Ask before the task is run, so that a file that changes meanwhile is read again."""
        key = self._keys[task.name] = _digest(self._job_key, task, self._job.version(task))
        folder = self.folder_of(task)
        stored = folder / _KEY_FILE
        return stored.is_file() and stored.read_text() == key and self._job.is_whole(task, folder)

    @contextmanager
    def writing(self, task: Task) -> Iterator[Path]:
        """Yields an empty folder, which takes the task's place once it is filled."""
        with staged(self.folder_of(task)) as draft:
            draft.mkdir()
            yield draft

    def confirm(self, task: Task) -> None:
        (self.folder_of(task) / _KEY_FILE).write_text(self._keys.get(task.name, ""))


@contextmanager
def journal_folder(command: object, keep: bool) -> Iterator[Path]:
    """The folder of the command whose `repr` this is. It outlives an interruption in any case."""
    root = cache_folder() / "results"
    try:
        root.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:  # as in a container with no home
        log.warning("finished recordings are not kept for a repeat: %s", error)
        with tempfile.TemporaryDirectory(prefix="yolo-cr-") as scratch:
            yield Path(scratch)
        return
    _expire(root)
    folder = root / _digest(command)
    with FileLock(folder / _LOCK_FILE):
        for draft in folder.glob(".partial-*"):  # of a run that was killed
            shutil.rmtree(draft)
        folder.touch()
        yield folder
        if not keep:
            shutil.rmtree(folder)


def _expire(root: Path) -> None:
    for folder in root.iterdir():
        with suppress(Timeout, FileNotFoundError):  # another command is using or removing it
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                with FileLock(folder / _LOCK_FILE, timeout=0):
                    shutil.rmtree(folder)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
