"""Times the node over DDS: scripts/run python benchmarks/node.py FLIR_V2 [--soak FRAMES]"""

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
from timing import options

from yolo_cr_ros.thermal import images

CAPPED_NODE = [sys.executable, str(Path(__file__).parents[1] / "test/support/capped_node.py")]


def latency(
    name: str, frames: Sequence[images.Pixels], count: int, *parameters: str, overlay: bool = False
) -> None:
    with running(OUR_NODE, *parameters) as rig:
        if overlay:
            rig.node.create_subscription(Image, "overlay", lambda _: None, 1, raw=True)
        median, worst = np.percentile(latencies(rig, frames, count), [50, 99]) * 1000
        network = float(diagnostics(rig)["latency_network_p50_ms"])
        print(f"{name}: {median:.1f} ms, p99 {worst:.1f}; the network takes {network:.1f}")


def four_cameras(frames: Sequence[images.Pixels], turns: int) -> None:
    """In turns. Each node idles while the other is timed."""
    with (
        running(OUR_NODE) as one,
        running(OUR_NODE, "cameras:=a,b,c,d", cameras=("a/", "b/", "c/", "d/")) as four,
    ):
        messages = one.messages(frames)
        for rig in (one, four):
            rig.await_first_answer(messages)
            rig.spin(1)
        rates = [[rig.frames_a_second(messages, 1) for rig in (one, four)] for _ in range(turns)]
    alone, together = np.median(rates, 0)
    print(f"frames a second: one camera {alone:.0f}, four {together:.0f}, {together / alone:.2f}x")


def diagnostics(rig: Rig) -> dict[str, str]:
    heard: list[DiagnosticArray] = []
    rig.node.create_subscription(DiagnosticArray, "/diagnostics", heard.append, 1)
    rig.spin(10, lambda: bool(heard))
    return {pair.key: pair.value for pair in heard[-1].status[0].values}


def start_and_idle(frames: Sequence[images.Pixels]) -> None:
    started = time.perf_counter()
    with running(OUR_NODE) as rig:
        rig.await_first_answer(rig.messages(frames))
        seconds, process = time.perf_counter() - started, psutil.Process(rig.process.pid)
        torch = any("libtorch" in mapped.path for mapped in process.memory_maps())
        megabytes = process.memory_info().rss / 1e6
        print(f"start to first detection: {seconds:.1f} s, {megabytes:.0f} MB, torch: {torch}")
        rig.spin(6)
        print(f"idle: {process.cpu_percent(10):.1f}% of a core")


def delivery(name: str, node: Sequence[str], frames: Sequence[images.Pixels], count: int) -> None:
    with running(node, reliable=False) as rig:
        messages = rig.messages(frames)
        rig.await_first_answer(messages)
        rig.spin(0.5)
        rig.arrivals.clear()
        for number in range(count):
            rig.send(messages[number % len(messages)])
            rig.spin(1 / 30)
        print(f"best-effort mono16 at 30 Hz, {name}: {len(rig.arrivals)} of {count} answered")


def alarms(frames: Sequence[images.Pixels]) -> None:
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


def soak(frames: Sequence[images.Pixels], count: int) -> None:
    with running(OUR_NODE) as rig:
        messages, process, sizes = rig.messages(frames), psutil.Process(rig.process.pid), []
        rig.await_first_answer(messages)
        for length in (1000, count):  # the first thousand fill the buffers
            lost = sum(rig.round_trip(messages[i % len(messages)]) is None for i in range(length))
            sizes.append(process.memory_info().rss / 1e6)
        print(f"soak: {count} frames, {lost} unanswered, {sizes[0]:.1f} MB to {sizes[1]:.1f} MB")


def main() -> None:
    parser = options(__doc__, ["latency", "cameras", "start", "delivery", "alarms"])
    parser.add_argument(
        "--soak", type=int, metavar="FRAMES", help="Run only a soak of this length."
    )
    arguments = parser.parse_args()
    frames = Frames(arguments.flir)
    if arguments.soak:
        soak(frames.raw, arguments.soak)
        return
    count = 60 if arguments.quick else 600
    if "latency" in arguments.only:
        latency("640x512 mono8", frames.video, count)
        latency("640x512 mono16", frames.raw, count)
        for size in ((160, 120), (1280, 1024)):
            scaled = [cv2.resize(frame, size) for frame in frames.raw]
            latency(f"{size[0]}x{size[1]} mono16", scaled, count)
        latency("crowded mono8", frames.crowded, count)
        latency("mono8 with the overlay", frames.video, count, overlay=True)
        latency("mono8 on one thread", frames.video, count, "threads:=1")
    if "cameras" in arguments.only:
        four_cameras(frames.video, 3 if arguments.quick else 15)
    if "start" in arguments.only:
        start_and_idle(frames.raw)
    if "delivery" in arguments.only:
        delivery("this system's socket cap", OUR_NODE, frames.raw, count)
        delivery("the common cap", CAPPED_NODE, frames.raw, count)
    if "alarms" in arguments.only:
        alarms(frames.raw)


if __name__ == "__main__":
    main()
