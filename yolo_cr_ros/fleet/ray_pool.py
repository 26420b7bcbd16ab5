"""Workers on Ray, each with one copy of the models, which take recordings as they come free."""

import logging
import os
import tempfile
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import ray
from ray.exceptions import OutOfMemoryError, RayActorError, RayTaskError

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.fleet.jobs import Job, Task, code_digest, perform
from yolo_cr_ros.fleet.journal import Journal
from yolo_cr_ros.settings import ModelSettings

log = logging.getLogger(__name__)

_ATTEMPTS = 3  # a recording that kills so many workers is a bad one
_CHUNK_BYTES = 4_000_000
_DEATHS = (RayActorError, OutOfMemoryError)


class Parcel(NamedTuple):
    """Part of a task's folder. Workers need share no disk with the driver for their results."""

    chunks: list[tuple[str, bytes]]  # a file's relative path, and more of its bytes
    is_last: bool
    error: str | None = None


class Worker:
    """The actor. It holds its GPU for life, which a Ray task would not."""

    def start(self, job: Job, threads: int, directory: str, digest: str) -> None:
        if digest != code_digest():
            raise InputError("a node of the cluster has another version of yolo_cr_ros")
        with suppress(FileNotFoundError):  # only relative paths need it
            os.chdir(directory)
        if threads:
            cv2.setNumThreads(threads)
        self._job = job
        self._detectors = [model.open(threads) for model in job.models]

    def run(self, task: Task) -> Parcel:
        self._parcels = self._perform(task)
        return self.more()

    def more(self) -> Parcel:
        return next(self._parcels)

    def _perform(self, task: Task) -> Iterator[Parcel]:
        chunks: list[tuple[str, bytes]] = []
        with tempfile.TemporaryDirectory(prefix="yolo-cr-") as name:
            folder = Path(name)
            error = perform(self._job, self._detectors, task, folder)
            size = 0
            for chunk in () if error else _chunks(folder):
                chunks.append(chunk)
                size += len(chunk[1])
                if size >= _CHUNK_BYTES:
                    yield Parcel(chunks, is_last=False)
                    chunks = []
                    size = 0
        yield Parcel(chunks, is_last=True, error=error)


def perform_on_ray(
    job: Job, tasks: Sequence[Task], journal: Journal
) -> Iterator[tuple[Task, str | None]]:
    """Each task as it ends, with why it failed. A dead worker's task goes to another."""
    count, threads, resources = _plan(job, len(tasks))
    actor_class: Any = ray.remote(**resources)(Worker)
    shared_job = ray.put(job)
    queue = deque(tasks)
    deaths: Counter[str | None] = Counter()  # by task, and under None those while starting
    calls: dict[Any, tuple[Any, Task | None]] = {}
    workers = []

    def hire() -> None:
        worker = actor_class.remote()
        workers.append(worker)
        calls[worker.start.remote(shared_job, threads, os.getcwd(), code_digest())] = worker, None

    try:
        for _ in range(count):
            hire()
        log.info("%d recordings, on %d workers", len(tasks), count)
        while calls:
            [call], _ = ray.wait(list(calls))
            worker, task = calls.pop(call)
            try:
                error = _receive(worker, ray.get(call), task, journal)
            except _DEATHS as death:
                ray.kill(worker)
                name = task.name if task else None
                deaths[name] += 1
                if task is None and deaths[name] >= _ATTEMPTS * count:
                    raise InputError(f"Ray's workers do not start: {str(death)[-400:]}") from None
                hire()
                if task and deaths[name] < _ATTEMPTS:
                    log.warning("a worker died in %s, which starts again", task.path)
                    queue.appendleft(task)
                elif task:
                    yield task, f"{task.path}: {_ATTEMPTS} workers died in it"
                continue
            except RayTaskError as failure:
                raise failure.cause from None
            if queue:
                following = queue.popleft()
                calls[worker.run.remote(following)] = worker, following
            else:
                ray.kill(worker)  # its place may be what a replacement is waiting for
            if task:
                yield task, error
    finally:
        for worker in workers:
            ray.kill(worker)


def _plan(job: Job, tasks: int) -> tuple[int, int, dict[str, float]]:
    """How many workers, each one's threads, and the resources that it holds."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    settings = job.models[0].settings if job.models else ModelSettings()
    gpus = sum(int(node.get("GPU", 0)) for node in nodes)
    if gpus and job.models and settings.backend != "openvino":
        return min(gpus, tasks), 0, {"num_gpus": 1, "num_cpus": 1}
    # An autoscaling cluster may have no cores until some are asked for.
    cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [1]
    # One thread a worker does the most with a core. More only use those that would be idle.
    threads = settings.threads or int(min(max(sum(cores) // tasks, 1), min(cores)))
    threads = min(threads, max(cores))
    return min(sum(each // threads for each in cores), tasks), threads, {"num_cpus": threads}


def _receive(worker: Any, parcel: Parcel, task: Task | None, journal: Journal) -> str | None:
    if task is None:  # the worker has only just started
        return None
    with journal.writing(task) as folder:
        while True:
            for name, data in parcel.chunks:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("ab") as file:
                    file.write(data)
            if parcel.is_last:
                return parcel.error
            parcel = ray.get(worker.more.remote())


def _chunks(folder: Path) -> Iterator[tuple[str, bytes]]:
    for path in filter(Path.is_file, folder.rglob("*")):
        name = str(path.relative_to(folder))
        yield name, b""  # an empty file is one too
        with path.open("rb") as file:
            while data := file.read(_CHUNK_BYTES):
                yield name, data
