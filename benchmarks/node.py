"""Times the node over DDS: scripts/run python benchmarks/node.py FLIR_V2 [--soak FRAMES]"""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from frames import Frames
from rig import OUR_NODE, Rig, latencies, running
from sensor_msgs.msg import Image

from yolo_cr_ros.thermal import images

CAPPED_NODE = [sys.executable, str(Path(__file__).parents[1] / "test/support/capped_node.py")]


def latency(
    name: str,
    frames: Sequence[images.Image],
    *parameters: str,
    overlay: bool = False,
    cameras: Sequence[str] = ("",),
) -> None:
    with running(OUR_NODE, *parameters, cameras=cameras) as rig:
        if overlay:
            rig.node.create_subscription(Image, "overlay", lambda _: None, 1, raw=True)
        median, worst = np.percentile(latencies(rig, frames, 150), [50, 99]) * 1000
        stages = diagnostics(rig)
        network, total = (
            float(stages[f"latency_{stage}_p50_ms"]) for stage in ("network", "total")
        )
        inside = f"in the node {total:.1f}, of which {1 - network / total:.1%} is not the network"
        print(f"{name}: {median:.1f} ms, p99 {worst:.1f}; {inside}")


def diagnostics(rig: Rig) -> dict[str, str]:
    heard: list[DiagnosticArray] = []
    rig.node.create_subscription(DiagnosticArray, "/diagnostics", heard.append, 1)
    rig.spin(10, lambda: bool(heard))
    return {pair.key: pair.value for pair in heard[-1].status[0].values}


def start_and_idle(frames: Sequence[images.Image]) -> None:
    started = time.perf_counter()
    with running(OUR_NODE) as rig:
        rig.await_first_answer(rig.messages(frames))
        seconds, process = time.perf_counter() - started, psutil.Process(rig.process.pid)
        torch = any("libtorch" in mapped.path for mapped in process.memory_maps())
        megabytes = process.memory_info().rss / 1e6
        print(f"start to first detection: {seconds:.1f} s, {megabytes:.0f} MB, torch: {torch}")
        rig.spin(6)
        print(f"idle: {process.cpu_percent(10):.1f}% of a core")


def delivery(name: str, node: Sequence[str], frames: Sequence[images.Image]) -> None:
    count = 600
    with running(node, reliable=False) as rig:
        messages = rig.messages(frames)
        rig.await_first_answer(messages)
        rig.spin(0.5)
        rig.arrivals.clear()
        for number in range(count):
            rig.send(messages[number % len(messages)])
            rig.spin(1 / 30)
        print(f"best-effort mono16 at 30 Hz, {name}: {len(rig.arrivals)} of {count} answered")


def alarms(frames: Sequence[images.Image]) -> None:
    with running(OUR_NODE) as rig:
        heard: list[DiagnosticArray] = []
        rig.node.create_subscription(DiagnosticArray, "/diagnostics", heard.append, 10)
        healthy, blank = rig.messages(frames), rig.messages([frames[0] * 0])
        rig.await_first_answer(healthy)
        for fault, repeated in (("frozen", healthy[-1:]), ("blank", blank), ("stalled", [])):
            for message in healthy * 3:
                rig.send(message)
                rig.spin(1 / 30)
            heard.clear()
            began = time.perf_counter() - 1 / 30  # the last healthy frame
            while not any(each.status[0].message.startswith(fault) for each in heard):
                for message in repeated:
                    rig.send(message)
                rig.spin(1 / 30)
            print(f"{fault} camera on /diagnostics after {time.perf_counter() - began:.2f} s")


def soak(frames: Sequence[images.Image], count: int) -> None:
    with running(OUR_NODE) as rig:
        messages, process, sizes = rig.messages(frames), psutil.Process(rig.process.pid), []
        rig.await_first_answer(messages)
        for length in (1000, count):  # the first thousand fill the buffers
            lost = sum(rig.round_trip(messages[i % len(messages)]) is None for i in range(length))
            sizes.append(process.memory_info().rss / 1e6)
        print(f"soak: {count} frames, {lost} unanswered, {sizes[0]:.1f} MB to {sizes[1]:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flir", type=Path)
    parser.add_argument(
        "--soak", type=int, metavar="FRAMES", help="Run only a soak of this length."
    )
    arguments = parser.parse_args()
    frames = Frames(arguments.flir)
    if arguments.soak:
        soak(frames.raw, arguments.soak)
        return
    latency("640x512 mono8", frames.video)
    latency("640x512 mono16", frames.raw)
    for size in ((160, 120), (1280, 1024)):
        latency(f"{size[0]}x{size[1]} mono16", [cv2.resize(frame, size) for frame in frames.raw])
    latency("crowded mono8", frames.crowded)
    latency("mono8 with the overlay", frames.video, overlay=True)
    latency("mono8 on one thread", frames.video, "threads:=1")
    latency(
        "four mono8 cameras", frames.video, "cameras:=a,b,c,d", cameras=("a/", "b/", "c/", "d/")
    )
    start_and_idle(frames.raw)
    delivery("this system's socket cap", OUR_NODE, frames.raw)
    delivery("the common cap", CAPPED_NODE, frames.raw)
    alarms(frames.raw)


if __name__ == "__main__":
    main()
