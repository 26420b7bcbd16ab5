"""Runs a job over recordings, in this process or on Ray, with the same results either way."""

import logging
import pickle
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from yolo_cr_ros.errors import InputError, require
from yolo_cr_ros.fleet.jobs import RESULT_FILE, Job, Task, perform
from yolo_cr_ros.fleet.journal import Journal, journal_folder

log = logging.getLogger(__name__)


class Finished(NamedTuple):
    task: Task
    result: Any  # what the job returned
    folder: Path  # holds the files that it wrote, until the fleet is closed


class Fleet(ExitStack):
    """A context in which jobs run. A bad recording is named, noted in `skipped`, and left out.

    Args:
        ray_address: None for this process, "local" for a Ray of its own, or a cluster's address.
        outputs: What the command writes. Results are kept for the next command that writes there.
    """

    def __init__(self, ray_address: str | None = None, outputs: Sequence[Path | None] = ()) -> None:
        super().__init__()
        if ray_address is not None:
            require("--ray", "ray", "ray")
        self.skipped: dict[str, str] = {}  # each recording's path, and why
        self.ray_address = ray_address
        self._ray = self.enter_context(ExitStack())  # first, so that it outlasts its workers
        self._connected = False
        self._outputs = [path.resolve() for path in outputs if path]

    def run(self, job: Job, tasks: Sequence[Task], keep: bool = True) -> Iterator[Finished]:
        """In the tasks' order, one in memory at a time. Without `keep`, only until all is done."""
        if len(tasks) == 1 and self.ray_address is None:
            yield self._run_alone(job, tasks[0])
            return
        command = (type(job).__name__, self._outputs or (job, tasks))
        folder = self.enter_context(journal_folder(command, keep and bool(self._outputs)))
        journal = Journal(folder, job)
        to_do = [task for task in tasks if not journal.has(task)]
        if len(to_do) < len(tasks):
            log.info("%d of %d recordings are done already", len(tasks) - len(to_do), len(tasks))

        waiting = {task.name for task in to_do}
        failed = set()
        outcomes = self._perform(job, to_do, journal)
        self.callback(outcomes.close)
        for task in tasks:
            while task.name in waiting:
                done, error = next(outcomes)
                waiting.remove(done.name)
                if error:
                    self.skip(done, error)
                    failed.add(done.name)
                else:
                    journal.confirm(done)
            if task.name not in failed:
                with (journal.folder_of(task) / RESULT_FILE).open("rb") as file:
                    yield Finished(task, pickle.load(file), journal.folder_of(task))
        outcomes.close()
        if len(failed) == len(tasks):
            self.raise_if_skipped()

    def skip(self, task: Task, reason: str) -> None:
        log.warning("skipping a recording: %s", reason)
        self.skipped[str(task.path)] = reason

    def raise_if_skipped(self) -> None:
        """Call it once the others' results are written, so that the exit status tells."""
        reasons = list(self.skipped.values())
        if reasons:
            more = f"; and {len(reasons) - 5} more, named above" if len(reasons) > 5 else ""
            raise InputError("; ".join(reasons[:5]) + more)

    def _run_alone(self, job: Job, task: Task) -> Finished:
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="yolo-cr-")))
        detectors = [model.open() for model in job.models]
        return Finished(task, job.run(detectors, task, folder), folder)

    def _perform(
        self, job: Job, tasks: Sequence[Task], journal: Journal
    ) -> Generator[tuple[Task, str | None], None, None]:
        """Each task as it ends, with why it failed. Nothing starts until one is asked for."""
        if self.ray_address is None:
            detectors = [model.open() for model in job.models]
            for task in tasks:
                with journal.writing(task) as folder:
                    error = perform(job, detectors, task, folder)
                yield task, error
            return

        from yolo_cr_ros.fleet.ray_pool import perform_on_ray
        from yolo_cr_ros.fleet.ray_start import connected

        if not self._connected:
            self._ray.enter_context(connected(self.ray_address))
            self._connected = True
        yield from perform_on_ray(job, tasks, journal)
