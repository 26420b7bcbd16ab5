"""Times a fleet in one process and on Ray: scripts/run python benchmarks/fleet.py"""

import argparse
import filecmp
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from yolo_cr_ros.detector import Detector
from yolo_cr_ros.fleet.jobs import Job, Task
from yolo_cr_ros.fleet.runner import Fleet
from yolo_cr_ros.io.bags.writing import write_bag
from yolo_cr_ros.io.street import Street
from yolo_cr_ros.settings import CameraSettings, MountSettings


class NoWork(Job):
    def run(self, detectors: Sequence[Detector], task: Task, folder: Path) -> None:
        (folder / "lines.jsonl").write_bytes(bytes(task.details))


def write_fleet(root: Path, bags: int, frames: int) -> None:
    """The bags are links to one file, so that the disk is not what is timed."""
    with write_bag(root / "car0/drive") as bag:
        for frame in Street(frames):
            bag.image(frame)
            bag.truth(frame, frame.truth)  # type: ignore[arg-type]
    for number in range(1, bags):
        shutil.copytree(root / "car0", root / f"car{number}", copy_function=os.link)


def measure(*words: object) -> str:
    """Start-up is included. The driver's memory is given as its run goes on."""
    line = [sys.executable, "-m", "yolo_cr_ros", *map(str, words)]
    memory = []
    started = time.perf_counter()
    process = psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        memory.append(process.memory_info().rss / 1e6)
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"failed: {' '.join(line)}")
    peaks = [f"{max(memory[: len(memory) * part // 4]):.0f}" for part in range(1, 5)]
    return f"{time.perf_counter() - started:.1f} s; peak MB by each quarter: {', '.join(peaks)}"


def cost_of_a_task(scratch: Path, result_bytes: int, count: int) -> str:
    """What the driver spends on a recording, which is what bounds a cluster's size."""
    job = NoWork((), CameraSettings(), MountSettings())
    tasks = [Task(scratch / "none", str(number), result_bytes) for number in range(count + 1)]
    with Fleet("local") as fleet:
        results = fleet.run(job, tasks)
        next(results)
        started = time.process_time()
        for _ in results:
            pass
        return f"{1000 * (time.process_time() - started) / count:.1f} ms of the driver's CPU"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bags", type=int, default=200)
    parser.add_argument("--frames", type=int, default=90, help="In each bag.")
    parser.add_argument("--command", choices=["detect", "eval"], default="detect")
    arguments = parser.parse_args()
    Detector()  # so that neither side pays for the model's conversion

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        write_fleet(scratch / "fleet", arguments.bags, arguments.frames)
        outputs = [scratch / "alone.json", scratch / "ray.json"]
        for output, options in zip(outputs, ([], ["--ray"]), strict=True):
            figures = measure(arguments.command, scratch / "fleet", "--json", output, *options)
            print(f"{arguments.bags} bags, {output.stem}: {figures}", flush=True)
        same = filecmp.cmp(outputs[0], outputs[1], shallow=False)
        size = outputs[0].stat().st_size / arguments.bags / arguments.frames
        print(f"results are {'equal' if same else 'DIFFERENT'}: {size:.0f} bytes a frame")
        print(f"a task with no result: {cost_of_a_task(scratch, 0, 200)}")
        print(f"a task with 20 MB of results: {cost_of_a_task(scratch, 20_000_000, 10)}")


if __name__ == "__main__":
    main()
