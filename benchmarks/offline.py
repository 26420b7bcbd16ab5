"""Times the command line: scripts/run python benchmarks/offline.py FLIR_V2"""

import argparse
import io
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import psutil
from frames import Frames

from yolo_cr_ros import Detector
from yolo_cr_ros.io.bags.writing import write_bag
from yolo_cr_ros.io.readers import open_source
from yolo_cr_ros.io.replay import replay
from yolo_cr_ros.io.source import Shot
from yolo_cr_ros.io.writers import json_lines
from yolo_cr_ros.settings import CameraSettings
from yolo_cr_ros.thermal.images import Image
from yolo_cr_ros.thermal.optics import Optics


def command(*words: object) -> str:
    """Time and peak memory, start-up included."""
    started, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", "yolo_cr_ros", *map(str, words)]
    process = psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"failed: {' '.join(line)}")
    return f"{time.perf_counter() - started:.1f} s, {peak / 1e6:.0f} MB"


@contextmanager
def bag_of(frames: Sequence[Image], count: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        with write_bag(Path(scratch, "bag")) as bag:
            for number in range(count):
                bag.image(Shot("", frames[number % len(frames)], (number + 1) * 33_333_333))
        os.sync()
        yield Path(scratch, "bag")


def replay_share(frames: Sequence[Image], detector: Detector) -> float:
    """Replay's rate over the bare Detector's, in short turns, as a machine's speed drifts."""
    shares, write = [], json_lines(io.StringIO())
    with bag_of(frames, 15 * len(frames)) as bag:
        results = replay(open_source(bag), detector, Optics(CameraSettings()))
        for _ in range(15):
            started = time.perf_counter()
            for frame in frames:
                detector(frame)
            middle = time.perf_counter()
            for result in itertools.islice(results, len(frames)):
                write(*result)
            shares.append((middle - started) / (time.perf_counter() - middle))
    return statistics.median(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flir", type=Path)
    flir = parser.parse_args().flir
    frames, detector = Frames(flir), Detector()
    for name, images in (("mono8", frames.video), ("mono16", frames.raw)):
        print(f"{name} replay: {replay_share(images, detector):.0%} of the bare Detector's rate")
    for count in (1000, 10_000):
        with bag_of(frames.video, count) as bag:
            print(f"detect, a bag of {count}: {command('detect', bag)}")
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
            print(f"{name}: {command(*words)}")


if __name__ == "__main__":
    main()
