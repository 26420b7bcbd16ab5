"""Times each way of running on the GPU: python benchmarks/gpu.py edge paper large"""

import argparse
import itertools
import logging
import time
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from yolo_cr_ros import Detections, Detector
from yolo_cr_ros.backends.base import Backend, trial_canvas
from yolo_cr_ros.backends.cuda.backend import FULL, FUSED, HALF, CudaBackend
from yolo_cr_ros.backends.eager import EagerBackend
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.evaluation.scoring import score_frames
from yolo_cr_ros.io.street import Street
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.pipeline.agreement import agreement, search_deeply
from yolo_cr_ros.pipeline.bands import band_shape
from yolo_cr_ros.thermal.images import IMAGE_SUFFIXES, Grey, read_image
from yolo_cr_ros.thermal.rendering import to_grey

VARIANTS = {
    "fused": FUSED,
    "unbranched": FUSED._replace(name="fp16 fused, in one line", branched=False),
    "half": HALF,
    "full": FULL,
}
CAMERAS = 4
SECONDS_A_FIGURE = 0.15
HEADINGS = ("ms", "p99", "network", "+ health", "x eager", "4 cameras", "network", "start s")


def milliseconds(work: Callable[[Grey], object], frames: Sequence[Grey]) -> list[float]:
    """The median and the 99th percentile."""
    times: list[float] = []
    for frame in itertools.cycle(frames):
        started = time.perf_counter()
        work(frame)
        times.append(time.perf_counter() - started)
        if len(times) >= 20 and sum(times) > SECONDS_A_FIGURE:
            break
    return (np.percentile(times[5:], [50, 99]) * 1000).tolist()


def detect(detector: Detector, cameras: int, grey: Grey) -> list[Detections]:
    """From grey pictures to boxes: upload, network, download and NMS."""
    canvases = [detector.prepare(grey) for _ in range(cameras)]
    return list(map(detector.finish, canvases, detector.infer(canvases)))


def batch_milliseconds(detector: Detector, frames: Sequence[Grey]) -> list[float]:
    """Several cameras' frames at once: from arrays to boxes, and the backend's part alone."""
    detector.expect_cameras(CAMERAS)
    whole = milliseconds(partial(detect, detector, CAMERAS), frames)[0]
    return [whole, network_milliseconds(detector, frames[0], CAMERAS)]


def network_milliseconds(detector: Detector, grey: Grey, cameras: int) -> float:
    """The backend's part alone, for the canvas and for one band if it has any."""
    canvas = detector.prepare(grey)
    looks = [canvas.pixels]
    if canvas.picture is not None:
        looks.append(trial_canvas(band_shape(detector.input_size), seed=0))

    def predict(look: Grey) -> None:
        list(detector.backend.predict_all([look] * cameras))

    return sum(milliseconds(predict, [look])[0] for look in looks)


def score(detector: Detector, data: Path | None) -> str:
    if data is None:
        return ""
    frames = read_dataset([data], "val").frames
    return f"  core AP50 {score_frames(detector, frames)['core_ap50']:.2f} on {len(frames)} frames"


def print_kernels(backend: Backend, canvas: Grey) -> None:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        backend.predict(canvas)
    events = [event for event in profile.events() if event.device_type.name == "CUDA"]
    events.sort(key=lambda event: event.time_range.start)
    print("    microseconds, as kernel@start+length:", end="")
    for event in events:
        name = event.name.replace("void at::native::", "").strip("_(")[:8]
        start = event.time_range.start - events[0].time_range.start
        print(f" {name}@{start:.0f}+{event.time_range.elapsed_us():.0f}", end="")
    print()


def compare(checkpoint: Checkpoint, frames: Sequence[Grey], arguments: argparse.Namespace) -> None:
    def detector_on(backend: Backend) -> Detector:
        return Detector(checkpoint, backend=backend, input_size=arguments.input_size)

    eager = detector_on(EagerBackend(checkpoint, 0, "cuda"))
    expected = search_deeply(eager, frames)
    eager_ms = milliseconds(partial(detect, eager, 1), frames)[0]
    print(f"{'eager float32':<14}{eager_ms:10.3f}{score(eager, arguments.score)}")
    for name in arguments.variants:
        try:
            started = time.perf_counter()
            detector = detector_on(CudaBackend(checkpoint, [VARIANTS[name]]))
            start_seconds = time.perf_counter() - started
            canvas = detector.prepare(frames[0]).pixels
            median, worst = milliseconds(partial(detect, detector, 1), frames)
            whole = milliseconds(detector, frames)[0]
            network = network_milliseconds(detector, frames[0], 1)
            batch = batch_milliseconds(detector, frames) if name == "fused" else [np.nan] * 2
            figures = (median, worst, network, whole, eager_ms / median, *batch, start_seconds)
            verdict = agreement(detector, search_deeply(detector, frames), expected).verdict
            print(f"{name:<14}{''.join(f'{each:10.3f}' for each in figures)}  {verdict}")
            if arguments.score:
                print(" " * 24 + score(detector, arguments.score))
            if arguments.kernels and name == "fused":
                print_kernels(detector.backend, canvas)
        except Exception:  # the other variants still have something to tell
            print(f"{name} failed:\n{traceback.format_exc()[-1500:]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", nargs="+", help="Shipped names, or paths.")
    parser.add_argument("--frames", type=Path, help="A folder of images. Default: a drawn street.")
    parser.add_argument("--score", type=Path, metavar="DATA", help="Give core AP50 on this too.")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=["fused"])
    parser.add_argument("--input-size", type=int, default=640)
    parser.add_argument("--kernels", action="store_true", help="List each kernel's time too.")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")

    if arguments.frames:
        paths = sorted(p for p in arguments.frames.rglob("*") if p.suffix in IMAGE_SUFFIXES)
        frames = [to_grey(read_image(path)) for path in paths[:: len(paths) // 40 + 1]]
    else:
        frames = [to_grey(frame.image) for frame in Street(20)]
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {len(frames)} 8-bit frames")
    for name in arguments.checkpoints:
        print(f"\n{Path(name).stem[:14]:<14}" + "".join(f"{heading:>10}" for heading in HEADINGS))
        compare(Checkpoint.load(name), frames, arguments)


if __name__ == "__main__":
    main()
