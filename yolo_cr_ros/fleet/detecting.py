"""`yolo-cr detect` over many recordings, whose results are joined in order."""

import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TextIO

from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.files import staged
from yolo_cr_ros.fleet.drives import DriveSummary, DriveWatch
from yolo_cr_ros.fleet.jobs import Job, Task, file_versions
from yolo_cr_ros.fleet.runner import Finished, Fleet
from yolo_cr_ros.io.detecting import ResultFiles, detect_recording, open_sinks
from yolo_cr_ros.io.readers import is_stills
from yolo_cr_ros.io.writers import Sink, json_lines, overlay_name

_LINES = "lines.jsonl"
_BAG = "bag"
_RECEIPT = "overlay.txt"  # in place of an overlay that was moved out: its files' versions


class Searched(NamedTuple):
    note: str
    drive: DriveSummary
    backend: str
    rate: float  # frames a second


@dataclass(frozen=True)
class DetectJob(Job):
    """The paths are the command's outputs. Without `json` or `bag`, the lines are printed."""

    topic: str | None
    json: Path | None
    bag: Path | None
    overlays: Path | None

    @property
    def has_lines(self) -> bool:
        return bool(self.json) or not self.bag

    def overlay_of(self, task: Task) -> Path | None:
        """Mirrors the inputs' tree, so that recordings with the same name do not collide."""
        if not self.overlays:
            return None
        return self.overlays / Path(task.name).parent / self._overlay_name(task)

    def run(self, detectors: Sequence[Detector], task: Task, folder: Path) -> Searched:
        files = ResultFiles(
            folder / _LINES if self.has_lines else None,
            folder / _BAG if self.bag else None,
            folder / self._overlay_name(task) if self.overlays else None,
        )
        return self.detect(detectors[0], task, files)

    def detect(
        self, detector: Detector, task: Task, files: ResultFiles, sinks: Sequence[Sink] = ()
    ) -> Searched:
        watch = DriveWatch()
        started = time.perf_counter()
        done = detect_recording(
            task.path, detector, self.setup(), files, self.topic, [*sinks, watch]
        )
        rate = done.frames / (time.perf_counter() - started)
        return Searched(done.summary, watch.summary(), detector.backend.name, rate)

    def is_whole(self, task: Task, folder: Path) -> bool:
        target = self.overlay_of(task)
        if not target or (folder / target.name).exists():
            return True
        receipt = folder / _RECEIPT
        return receipt.exists() and receipt.read_text() == ascii(file_versions(target))

    def _overlay_name(self, task: Task) -> str:
        ending = overlay_name(task.path).rpartition(".overlay")[2]
        return f"{Path(task.name).name}.overlay{ending}"


def detect_all(
    job: DetectJob, tasks: Sequence[Task], fleet: Fleet
) -> Iterator[tuple[Task, Searched]]:
    """Each good recording, in order. The outputs get their names once all have been yielded."""
    lone_images = all(task.path.is_file() and is_stills(task.path) for task in tasks)
    if fleet.ray_address is None and (len(tasks) == 1 or lone_images):
        return _straight(job, tasks, fleet)
    return _joined(job, tasks, fleet, sys.stdout)


def _straight(
    job: DetectJob, tasks: Sequence[Task], fleet: Fleet
) -> Iterator[tuple[Task, Searched]]:
    """With no finished work worth keeping, each frame goes to the outputs as it comes."""
    detector = job.models[0].open()
    with open_sinks(ResultFiles(job.json, job.bag)) as files:
        sinks = files or [json_lines(sys.stdout)]
        for task in tasks:
            overlay = ResultFiles(overlay=job.overlay_of(task))
            try:
                yield task, job.detect(detector, task, overlay, sinks)
            except InputError as error:
                if len(tasks) == 1:
                    raise
                fleet.skip(task, str(error))
        if len(fleet.skipped) == len(tasks):  # raised in here, so that no empty result is left
            fleet.raise_if_skipped()


def _joined(
    job: DetectJob, tasks: Sequence[Task], fleet: Fleet, stdout: TextIO
) -> Iterator[tuple[Task, Searched]]:
    finished: list[Finished] = []
    for each in fleet.run(job, tasks):
        finished.append(each)
        if job.has_lines and not job.json:
            _copy_lines(each, stdout)
        yield each.task, each.result

    # Nothing is written before this, so that an interrupted command can be repeated as it is.
    if job.json:
        with staged(job.json) as draft, draft.open("w") as lines:
            for each in finished:
                _copy_lines(each, lines)
    if job.bag:
        from yolo_cr_ros.io.bags.writing import join_bags

        join_bags([each.folder / _BAG for each in finished], job.bag)
    for each in finished:
        target = job.overlay_of(each.task)
        if target and (each.folder / target.name).exists():
            with staged(target) as draft:
                shutil.move(each.folder / target.name, draft)
            (each.folder / _RECEIPT).write_text(ascii(file_versions(target)))


def _copy_lines(finished: Finished, target: TextIO) -> None:
    with (finished.folder / _LINES).open() as lines:
        shutil.copyfileobj(lines, target)
