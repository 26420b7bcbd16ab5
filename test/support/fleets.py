"""Small fleets of bags, and a job that tells what was run."""

import bz2
import os
import signal
from dataclasses import dataclass
from pathlib import Path

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.fleet.jobs import Job, Task
from yolo_cr_ros.io.bags.writing import write_bag
from yolo_cr_ros.settings import CameraSettings, MountSettings


def write_drive(path, frames, labelled=True):
    with write_bag(path) as bag:
        for frame in frames:
            bag.image(frame)
            if labelled:
                bag.truth(frame, frame.truth)
    return path


def write_fleet(root, street):
    """Two labelled drives with the same name, a bad bag between them, and an unlabelled one."""
    write_drive(root / "car1/drive", street[:5])
    (root / "car1/ruined.mcap").write_text("rubbish")
    write_drive(root / "car2/drive", street[10:16])
    write_drive(root / "car2/night/late", street[20:24], labelled=False)
    return root


@dataclass(frozen=True)
class EchoJob(Job):
    """Each task is a text file that says what to do. Every start is added to `diary`."""

    diary: Path

    @classmethod
    def with_tasks(cls, folder, *texts):
        tasks = [Task(folder / f"{number}.txt", str(number)) for number in range(len(texts))]
        for task, text in zip(tasks, texts, strict=True):
            task.path.write_text(text)
        return cls((), CameraSettings(), MountSettings(), folder / "diary"), tasks

    def starts(self):
        return sorted(self.diary.read_text().split())

    def run(self, detectors, task, folder):
        with self.diary.open("a") as diary:
            diary.write(f"{task.name}\n")
        text = task.path.read_text()
        is_first = self.starts().count(task.name) == 1
        if text == "bad":
            raise InputError("it is bad")
        if text == "undecodable":
            bz2.decompress(b"rubbish")
        if text == "full":
            Path("/dev/full").write_text(text)
        if text == "interrupt" and is_first:
            raise KeyboardInterrupt
        if text == "always die" or (text == "die" and is_first):
            os.kill(os.getpid(), signal.SIGKILL)
        if text == "large":
            (folder / "large").write_bytes(bytes(range(256)) * 40_000)
        return text
