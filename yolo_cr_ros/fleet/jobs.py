"""What a fleet runs: one job, with its models, over a task for each recording."""

import hashlib
import pickle
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.files import DiskFullError, blame_full_disk
from yolo_cr_ros.model.checkpoint import Checkpoint, dictionary_beside, locate
from yolo_cr_ros.pipeline.selection import Selector
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.settings import CameraSettings, ModelSettings, MountSettings, SelectionSettings
from yolo_cr_ros.thermal.images import walk_files
from yolo_cr_ros.thermal.view import FieldOfView

RESULT_FILE = "result.pickle"


@dataclass(frozen=True)
class Model:
    """All that a worker needs to make a `Detector`. The weights travel with it."""

    settings: ModelSettings
    selection: SelectionSettings
    sha256: str
    dictionary_sha256: str | None
    checkpoint: Checkpoint = field(repr=False)

    @classmethod
    def load(cls, settings: ModelSettings, selection: SelectionSettings) -> "Model":
        checkpoint = Checkpoint.load(settings.checkpoint, settings.dictionary or None)
        Selector(checkpoint, selection)  # refuses an unknown class before any worker starts
        path = locate(settings.checkpoint)
        dictionary = Path(settings.dictionary or dictionary_beside(path)).expanduser()
        dictionary_sha256 = _sha256(dictionary) if checkpoint.dictionary else None
        return cls(settings, selection, _sha256(path), dictionary_sha256, checkpoint)

    def open(self, threads: int = 0) -> Detector:
        """`threads` counts unless the settings name a number."""
        settings = replace(self.settings, threads=self.settings.threads or threads)
        arguments = asdict(settings) | asdict(self.selection)
        arguments.update(checkpoint=self.checkpoint, dictionary=None)
        return Detector(**arguments)

    def thresholds(self) -> dict[str, float]:
        """Of the classes that it reports."""
        return Selector(self.checkpoint, self.selection).thresholds

    def describe(self) -> dict[str, Any]:
        """For reports. The hashes are those that `sha256sum` gives for the files."""
        return {
            "checkpoint": self.settings.checkpoint,
            "sha256": self.sha256,
            "dictionary_sha256": self.dictionary_sha256,
            "thresholds": self.thresholds(),
        }


class Task(NamedTuple):
    path: Path
    name: str  # relative, and unlike every other task's
    details: Any = None  # the job's own


@dataclass(frozen=True)
class Job:
    """Is sent to each worker. Its `repr` must hold all that decides a result, but for files."""

    models: tuple[Model, ...]
    camera: CameraSettings
    mount: MountSettings

    def setup(self) -> CameraSetup:
        return CameraSetup(FieldOfView(self.camera), self.mount)

    def run(self, detectors: Sequence[Detector], task: Task, folder: Path) -> Any:
        """Return one recording's result. What is too large for memory goes in files in `folder`."""
        raise NotImplementedError

    def version(self, task: Task) -> Any:
        """What changes when the files that a task reads do."""
        mask = self.camera.mask and file_versions(Path(self.camera.mask).expanduser())
        return file_versions(task.path), mask

    def is_whole(self, task: Task, folder: Path) -> bool:
        """Whether an earlier run's files for the task are all still there."""
        return True


def file_versions(path: Path) -> list[tuple[str, int, int, int]]:
    """The name, size and times of change of each file of a recording.

    `cp -p` and `rsync -a` set the first time as they please, but cannot set the second.
    """
    files = sorted(walk_files(path)) if path.is_dir() else [path]
    stats = ((file, file.stat()) for file in files if file.is_file())
    # Reading an SQLite bag can touch its shared-memory file.
    return [
        (str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for file, stat in stats
        if not file.name.endswith("-shm") and stat.st_size
    ]


def perform(job: Job, detectors: Sequence[Detector], task: Task, folder: Path) -> str | None:
    """Leave the task's result in `folder`, or return why there is none."""
    try:
        with blame_full_disk(folder):
            result = job.run(detectors, task, folder)
    except DiskFullError:
        raise
    except Exception as error:  # damaged files raise anything, and must not cost the others
        reason = str(error) if isinstance(error, InputError | OSError) else repr(error)
        return reason if str(task.path) in reason else f"{task.path}: {reason}"
    with (folder / RESULT_FILE).open("wb") as file:
        pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
    return None


@cache
def code_digest() -> str:
    """Results are only reused, or pooled across machines, where the code is the same."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
