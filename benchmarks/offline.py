"""Times the command line: scripts/run python benchmarks/offline.py FLIR_V2"""

import io
import itertools
import json
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import av
import cv2
import psutil
from timing import options

from yolo_cr_ros import Detector
from yolo_cr_ros.cli.main import main as yolo_cr
from yolo_cr_ros.datasets.frames import Frame
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.thermal.images import Pixels, read_image

FEW = 30


class Inputs:
    """The same labelled frames, `count` of them, as a folder of images, a video and a bag."""

    def __init__(self, frames: Sequence[Frame], raw: bool, count: int, folder: Path) -> None:
        paths = [frame.raw_path if raw and frame.raw_path else frame.path for frame in frames]
        self.arrays = [read_image(path) for path in paths]
        self.images = folder / "images"
        self.video = folder / ("video.mkv" if raw else "video.mp4")
        self.bag = folder / "bag"
        order = list(itertools.islice(itertools.cycle(range(len(frames))), count))
        self.images.mkdir(parents=True)
        _write_coco([(paths[index], frames[index]) for index in order], self.images)
        _write_video([self.arrays[index] for index in order], self.video)
        seconds_in_process("bag", self.images, self.bag)
        os.sync()


def _write_coco(frames: Sequence[tuple[Path, Frame]], folder: Path) -> None:
    names = sorted({label for _, frame in frames for label in frame.truth.labels})
    images, boxes = [], []
    for number, (path, frame) in enumerate(frames):
        link = folder / f"{number:06}{path.suffix}"
        link.symlink_to(path.resolve())
        images.append({"id": number, "file_name": link.name})
        for xyxy, label in zip(frame.truth.xyxy, frame.truth.labels, strict=True):
            bbox = [*xyxy[:2].tolist(), *(xyxy[2:] - xyxy[:2]).tolist()]
            boxes.append({"image_id": number, "category_id": names.index(label), "bbox": bbox})
    categories = [{"id": number, "name": name} for number, name in enumerate(names)]
    document = {"images": images, "annotations": boxes, "categories": categories}
    (folder / "coco.json").write_text(json.dumps(document))


def _write_video(frames: Sequence[Pixels], path: Path) -> None:
    """8 bits as MPEG-4, and 16 as lossless FFV1."""
    size = frames[0].shape[::-1]
    if frames[0].itemsize == 1:
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, size, False)
        for frame in frames:
            writer.write(frame)
        writer.release()
        return
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", 30)
        stream.width, stream.height = size
        stream.pix_fmt = "gray16le"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray16le")))
        container.mux(stream.encode())


def seconds_in_process(*words: object) -> float:
    started = time.perf_counter()
    logging.disable(logging.INFO)
    with redirect_stdout(io.StringIO()):
        if yolo_cr(list(map(str, words))):
            sys.exit(f"failed: {words}")
    return time.perf_counter() - started


def whole_command(*words: object, **variables: str) -> str:
    """Time and peak memory, start-up included."""
    line = [sys.executable, "-m", "yolo_cr_ros", *map(str, words)]
    quiet = subprocess.DEVNULL
    peak = 0
    started = time.perf_counter()
    process = psutil.Popen(line, stdout=quiet, stderr=quiet, env=os.environ | variables)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"failed: {' '.join(line)}")
    return f"{time.perf_counter() - started:.2f} s, {peak / 1e6:.0f} MB"


def compare_rates(name: str, few: Inputs, many: Inputs, extra_frames: int, turns: int) -> None:
    """A command's rate is that of the frames that `many` has more, which leaves out its start."""
    detector = Detector()
    for command, form in itertools.product(("detect", "eval"), ("images", "video", "bag")):
        if (command, form) == ("eval", "video"):  # a video has no labels
            continue
        seconds_in_process(command, getattr(few, form))
        ratios, rates = [], []
        for _ in range(turns):
            started = time.perf_counter()
            for frame in many.arrays * 3:
                detector(frame)
            bare_rate = 3 * len(many.arrays) / (time.perf_counter() - started)
            short, long = (seconds_in_process(command, getattr(each, form)) for each in (few, many))
            rates.append(extra_frames / (long - short))
            ratios.append(rates[-1] / bare_rate)
        rate, ratio = statistics.median(rates), statistics.median(ratios)
        print(f"{command}, {name} {form}: {rate:.0f} a second, {ratio:.2f}x the bare Detector")


def time_commands(inputs: Inputs, count: int, out: Path) -> None:
    for name, words in {
        "detect": ["detect", inputs.bag],
        "detect with an overlay video": ["detect", inputs.bag, "--out", out / "overlay"],
        "eval": ["eval", inputs.bag],
        "eval with the report": ["eval", inputs.bag, "--out", out / "report"],
        "mine 10": ["mine", inputs.bag, "--out", out / "mined", "--frames", 10],
    }.items():
        print(f"{name}, a bag of {count}: {whole_command(*words)}", flush=True)


def main() -> None:
    arguments = options(__doc__, ["rates", "commands", "start"]).parse_args()
    count, turns = (330, 1) if arguments.quick else (1000, 3)
    video = read_dataset([arguments.flir / "video_thermal_test"], "val").frames[:FEW]
    raw = [frame for frame in read_dataset([arguments.flir], "val").frames if frame.raw_path][:FEW]
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        if "start" in arguments.only:
            for name in ("first start", "later starts"):
                result = whole_command("detect", video[0].path, XDG_CACHE_HOME=f"{scratch}/cache")
                print(f"detect, one image, {name}: {result}")
        for name, frames in (("8-bit", video), ("16-bit", raw)):
            wants_commands = "commands" in arguments.only and frames is video
            if not ("rates" in arguments.only or wants_commands):
                continue
            few, many = (
                Inputs(frames, frames is raw, size, scratch / f"{name}-{size}")
                for size in (FEW, count)
            )
            if "rates" in arguments.only:
                compare_rates(name, few, many, count - FEW, turns)
            if wants_commands:
                time_commands(few, FEW, scratch / "few")
                time_commands(many, count, scratch / "many")


if __name__ == "__main__":
    main()
