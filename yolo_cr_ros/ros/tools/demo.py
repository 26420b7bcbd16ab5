"""Plays frames through the real node over DDS, prints what it finds, and saves its overlays."""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from pathlib import Path

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, PointCloud2
from vision_msgs.msg import Detection2DArray

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.readers import open_source
from yolo_cr_ros.io.source import Source
from yolo_cr_ros.io.street import Crossing
from yolo_cr_ros.messages.spatial import OBSTACLE
from yolo_cr_ros.pipeline.captions import range_and_time
from yolo_cr_ros.ros.dds.profile import keep_on_this_machine
from yolo_cr_ros.ros.process import run_process
from yolo_cr_ros.ros.tools.player import Player

_FRAMES_LISTED = 10


def main() -> int:
    parser = argparse.ArgumentParser("scripts/demo", description=__doc__)
    parser.add_argument(
        "path", nargs="?", type=Path, help="Images, a video or a bag. Default: a drawn drive."
    )
    parser.add_argument(
        "--out", type=Path, default=Path("runs"), help="The overlays go into a new folder here."
    )
    parser.add_argument("--topic", help="The image topic, where a bag has several.")
    arguments = parser.parse_args()
    keep_on_this_machine()  # a demo's detections must never reach a real planner
    return run_process(lambda stop: _demonstrate(arguments, stop))


def _demonstrate(arguments: argparse.Namespace, stop: threading.Event) -> None:
    source = open_source(arguments.path, arguments.topic) if arguments.path else Crossing()
    if not arguments.path:
        print(
            "Playing a drive that our own code draws. The weights never trained on it.",
            flush=True,
        )
    arguments.out.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("demo-%Y%m%d-%H%M%S-"), dir=arguments.out))
    namespace = f"/demo_{os.getpid()}"
    command = [
        sys.executable,
        "-m",
        "yolo_cr_ros.ros.main",
        "--ros-args",
        "-r",
        f"__ns:={namespace}",
    ]
    with subprocess.Popen(command) as detector:
        try:
            node = Node("demo_player", namespace=namespace)
            _play(
                source,
                node,
                Player(node, lambda: stop.is_set() or detector.poll() is not None),
                folder,
            )
            if detector.poll():
                raise InputError("the node stopped; its reason is above")
        finally:
            detector.terminate()


def _play(source: Source, node: Node, player: Player, folder: Path) -> None:
    overlays: list[CompressedImage] = []
    node.create_subscription(CompressedImage, "overlay/compressed", overlays.append, 10)
    clouds: deque[PointCloud2] = deque(maxlen=1)
    # Jazzy inspects a callback, which fails on the methods of a deque.
    node.create_subscription(PointCloud2, "obstacles", lambda cloud: clouds.append(cloud), 10)
    totals: Counter[str] = Counter()
    latencies = []
    number = 0
    for number, _ in enumerate(player.play(source, lock_step=True, settle=0.7), 1):
        if player.spin_until(lambda: bool(overlays), 1.0):
            (folder / f"{number:06d}.jpg").write_bytes(overlays[-1].data)
            overlays.clear()
        if player.answer is None:
            source.problems["skipped by the node"] += 1
            continue
        found = Counter(each.results[0].hypothesis.class_id for each in player.answer.detections)
        totals += found
        latencies.append(player.latency)
        if (number - 1) % max((source.count or 0) // _FRAMES_LISTED, 1) == 0:
            nearest = _nearest(player, player.answer, clouds)
            print(f"frame {number}: {_listed(found)}{nearest}", flush=True)
    if not latencies:
        raise InputError(f"nothing usable in {source.summary(number)}")
    median = statistics.median(latencies)
    print(f"{source.summary(number)}\ndetected: {_listed(totals)}")
    print(f"image to detections, median: {median * 1000:.1f} ms ({1 / median:.0f} a second)")
    print(f"overlays: {folder}", flush=True)


def _nearest(player: Player, answer: Detection2DArray, clouds: deque[PointCloud2]) -> str:
    """Nothing for a source that has no calibration or mount."""
    stamp = answer.header.stamp
    if not (clouds and player.spin_until(lambda: clouds[-1].header.stamp == stamp, 1.0)):
        return ""
    labels = {each.id: each.results[0].hypothesis.class_id for each in answer.detections}
    in_view = [
        (math.hypot(point["x"], point["y"], point["z"]), point["time_to_collision"], label)
        for point in np.frombuffer(clouds[-1].data, OBSTACLE)
        if (label := labels.get(str(point["id"])))
    ]
    if not in_view:
        return ""
    metres, seconds, label = min(in_view)
    return f"; nearest: {label}, {range_and_time(metres, seconds)}"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {label}" for label, count in counts.most_common()) or "nothing"


if __name__ == "__main__":
    raise SystemExit(main())
