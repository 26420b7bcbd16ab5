"""Times us and Ultralytics side by side. Start it with benchmarks/peers."""

import os
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from peer_setup import YOLO

# isort: split
import cv2
import numpy as np
from frames import Frames
from rig import OUR_NODE, Rig, latencies, running
from timing import median_milliseconds, options
from ultralytics.nn.tasks import DetectionModel

from yolo_cr_ros import Detector
from yolo_cr_ros.datasets.frames import Dataset
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.files import staged
from yolo_cr_ros.model.checkpoint import Checkpoint

PEERS = ("yolov8n", "yolo11n", "yolo26n")
SIZE = (512, 640)
RUNTIMES = {"torch": ".pt", "openvino": "_openvino_model", "openvino int8": "_int8_openvino_model"}
CALIBRATION_FRAMES = 16
MODELS = Path(os.environ["YOLO_CONFIG_DIR"], "peer-models")  # kept, as exporting takes minutes


def as_yolo_folder(dataset: Dataset, folder: Path) -> Path:
    classes = list(dataset.box_counts)
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for frame in dataset.frames:
        (folder / "images" / frame.path.name).symlink_to(frame.path.resolve())
        boxes = frame.truth.xyxy / (SIZE[::-1] * 2)
        rows = np.column_stack(
            [
                [classes.index(label) for label in frame.truth.labels],
                (boxes[:, :2] + boxes[:, 2:]) / 2,
                boxes[:, 2:] - boxes[:, :2],
            ]
        )
        np.savetxt(folder / "labels" / f"{frame.path.stem}.txt", rows, "%g")
    (folder / "data.yaml").write_text(
        f"path: {folder}\ntrain: images\nval: images\nnames: {classes}\n"
    )
    return folder / "data.yaml"


def export_peers(flir: Path) -> None:
    """Untrained, with our classes. They find nothing, which spares them NMS and favours them."""
    dataset = read_dataset([flir], "train")
    some = dataset.frames[:: len(dataset.frames) // CALIBRATION_FRAMES]
    classes = len(Checkpoint.load("edge").classes)
    with staged(MODELS) as folder, redirect_stdout(sys.stderr):
        data = as_yolo_folder(replace(dataset, frames=some), folder)
        for name in PEERS:
            untrained = YOLO(f"{name}.yaml")
            untrained.model = DetectionModel(f"{name}.yaml", nc=classes, verbose=False)
            untrained.model.args = {"task": "detect"}
            weights = folder / f"{name}.pt"
            untrained.save(weights)
            for int8 in (False, True):
                YOLO(weights).export(format="openvino", imgsz=SIZE, int8=int8, data=data)


def compare_detectors(frames: Frames, turns: int) -> None:
    peers = {
        f"{name}, {runtime}": YOLO(MODELS / f"{name}{suffix}", task="detect")
        for name in PEERS
        for runtime, suffix in RUNTIMES.items()
    }
    bgr = [cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) for frame in frames.stills]
    contenders: dict[str, Any] = {
        name: (partial(model.predict, imgsz=SIZE, verbose=False), bgr)
        for name, model in peers.items()
    }
    # Every OpenVINO peer is in the close race, of many short turns.
    close = {name: contenders.pop(name) for name in peers if "openvino" in name}
    race = median_milliseconds(close | {"edge, auto": (Detector(), frames.stills)}, turns)
    times = median_milliseconds(contenders, 1) | race
    for name, milliseconds in times.items():
        print(f"{name:<26}{milliseconds:7.2f} ms")
    fastest = min(times[name] for name in peers)
    print(f"edge against the fastest peer: {fastest / times['edge, auto']:.2f}x")


def compare_nodes(frames: Frames, turns: int) -> None:
    """In turns, like the detectors. Each node idles while the other is timed."""
    peer_node = [sys.executable, str(Path(__file__).with_name("peer_node.py"))]
    model = f"model:={MODELS / 'yolov8n.pt'}"
    with running(OUR_NODE) as ours, running(peer_node, model, topic="detections") as peer:
        seconds: dict[Rig, list[float]] = {ours: [], peer: []}
        for rig in seconds:
            rig.await_first_answer(rig.messages(frames.video))
        for _ in range(turns):
            for rig, times in seconds.items():
                times += latencies(rig, frames.video, 40)
    results = [np.percentile(times, [50, 99]) * 1000 for times in seconds.values()]
    for name, result in zip(("ours", "peer"), results, strict=True):
        print(f"node, {name}: {result.round(1)} ms at the median and p99")
    print(f"node against the peer: {(results[1] / results[0]).round(2)}x")


def main() -> None:
    arguments = options(__doc__, ["detector", "node"]).parse_args()
    turns = 5 if arguments.quick else 15
    frames = Frames(arguments.flir)
    if not MODELS.exists():
        export_peers(arguments.flir)
    if "detector" in arguments.only:
        compare_detectors(frames, turns)
    if "node" in arguments.only:
        compare_nodes(frames, turns)


if __name__ == "__main__":
    main()
