"""Times the command line: scripts/run python benchmarks/offline.py FLIR_V2"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
from frames import Frames

from yolo_cr_ros import Detector
from yolo_cr_ros.bags.writing import write_bag
from yolo_cr_ros.media.source import Shot
from yolo_cr_ros.thermal.images import Image


def command(*words: object) -> tuple[float, float]:
    """Seconds and peak megabytes, start-up included."""
    started = time.perf_counter()
    line = [sys.executable, "-m", "yolo_cr_ros", *map(str, words)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(line)}")
    return time.perf_counter() - started, usage.ru_maxrss / 1000


def bare_rate(detector: Detector, frames: Sequence[Image], count: int = 600) -> float:
    started = time.perf_counter()
    for frame in itertools.islice(itertools.cycle(frames), count):
        detector(frame)
    return count / (time.perf_counter() - started)


def replay(name: str, frames: Sequence[Image], counts: tuple[int, int], detector: Detector) -> None:
    results = []
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            with write_bag(Path(scratch, "bag")) as bag:
                for number in range(count):
                    bag.image(Shot("", frames[number % len(frames)], (number + 1) * 33_333_333))
            os.sync()
            results.append(command("detect", Path(scratch, "bag")))
        print(f"{name} bag of {count}: {results[-1][0]:.1f} s, {results[-1][1]:.0f} MB")
    rate, bare = (
        (counts[1] - counts[0]) / (results[1][0] - results[0][0]),
        bare_rate(detector, frames),
    )
    print(
        f"{name} replay: {rate:.0f} a second, {rate / bare:.0%} of the bare Detector's {bare:.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flir", type=Path)
    flir = parser.parse_args().flir
    frames, detector = Frames(flir), Detector()
    replay("mono8", frames.video, (1000, 10_000), detector)
    replay("mono16", frames.raw, (300, 2300), detector)
    with tempfile.TemporaryDirectory() as scratch:
        video = cv2.VideoWriter(
            f"{scratch}/a.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 512), False
        )
        for frame in frames.video * 30:
            video.write(frame)
        video.release()
        for name, words in {
            "detect, one image": ["detect", next((flir / "video_thermal_test/data").iterdir())],
            "detect, the training folder": ["detect", flir / "images_thermal_train/data"],
            "detect, 900 frames of MP4": ["detect", f"{scratch}/a.mp4"],
            "the same with overlays": ["detect", f"{scratch}/a.mp4", "--out", f"{scratch}/out"],
            "eval": ["eval", flir],
            "eval with the report": ["eval", flir, "--out", f"{scratch}/report"],
        }.items():
            print("{}: {:.1f} s, {:.0f} MB".format(name, *command(*words)))


if __name__ == "__main__":
    main()
