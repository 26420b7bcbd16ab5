"""Times us and Ultralytics side by side. Start it with benchmarks/peers."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from peer_setup import YOLO

# isort: split
import cv2
import numpy as np
from frames import Frames
from rig import OUR_NODE, Rig, latencies, running
from ultralytics.nn.tasks import DetectionModel

from yolo_cr_ros import Detector
from yolo_cr_ros.datasets.frames import Dataset
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.model.architecture import ARCHITECTURES
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.training.learner import Learner
from yolo_cr_ros.training.recipe import Recipe
from yolo_cr_ros.training.run import Plan, Run

PEERS = ("yolov8n", "yolo11n", "yolo26n")
SIZE = (512, 640)
ROUNDS, CLOSE_ROUNDS, TRAINING_FRAMES = 3, 15, 64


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


def prepare_peers(data: Path, classes: int) -> dict[str, Any]:
    """Untrained, with our classes. They find nothing, which spares them NMS and favours them."""
    models = {}
    for name in PEERS:
        untrained, weights = YOLO(f"{name}.yaml"), data.with_name(f"{name}.pt")
        untrained.model = DetectionModel(f"{name}.yaml", nc=classes, verbose=False)
        untrained.model.args = {"task": "detect"}
        untrained.save(weights)
        models[f"{name}, torch"] = YOLO(weights)
        for runtime, int8 in (("openvino", False), ("openvino int8", True)):
            with redirect_stdout(sys.stderr):
                exported = YOLO(weights).export(
                    format="openvino", imgsz=SIZE, int8=int8, data=data, fraction=0.25
                )
            models[f"{name}, {runtime}"] = YOLO(exported, task="detect")
    return models


def median_times(
    contenders: dict[str, tuple[Callable[[Any], Any], Sequence[Any]]], rounds: int
) -> dict[str, float]:
    """In turns, so that a change in the machine's speed falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, (detect, frames) in contenders.items():
            for number, frame in enumerate(frames):
                started = time.perf_counter()
                detect(frame)
                times[name] += [time.perf_counter() - started] * (number >= 5)
    return {name: 1000 * float(np.median(seconds)) for name, seconds in times.items()}


def compare_detectors(frames: Frames, peers: dict[str, Any]) -> None:
    bgr = [cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) for frame in frames.stills]
    contenders: dict[str, Any] = {
        name: (partial(model.predict, imgsz=SIZE, verbose=False), bgr)
        for name, model in peers.items()
    }
    # Every OpenVINO peer is in the close race, of many short turns.
    close = {name: contenders.pop(name) for name in peers if "openvino" in name}
    race = median_times(close | {"edge, auto": (Detector(), frames.stills)}, CLOSE_ROUNDS)
    times = median_times(contenders, 1) | race
    for name, milliseconds in times.items():
        print(f"{name:<26}{milliseconds:7.2f} ms")
    fastest = min(times[name] for name in peers)
    print(f"edge against the fastest peer: {fastest / times['edge, auto']:.2f}x")


def compare_backends(frames: Frames) -> None:
    for shape in ARCHITECTURES:
        contenders: dict[str, Any] = {
            backend: (Detector(shape, backend=backend), frames.stills[:15])
            for backend in ("auto", "onnxruntime", "torch")
        }
        times = median_times(contenders, ROUNDS)
        listed = ", ".join(f"{name} {milliseconds:.1f} ms" for name, milliseconds in times.items())
        print(f"{shape}: {listed}; {times['torch'] / times['auto']:.2f}x eager torch")


def compare_nodes(frames: Frames, weights: Path) -> None:
    """In turns, like the detectors. Each node idles while the other is timed."""
    peer_node = [sys.executable, str(Path(__file__).with_name("peer_node.py"))]
    with running(OUR_NODE) as ours, running(peer_node, f"model:={weights}") as peer:
        seconds: dict[Rig, list[float]] = {ours: [], peer: []}
        for rig in seconds:
            rig.await_first_answer(rig.messages(frames.video))
        for _ in range(CLOSE_ROUNDS):
            for rig, times in seconds.items():
                times += latencies(rig, frames.video, 40)
    results = [np.percentile(times, [50, 99]) * 1000 for times in seconds.values()]
    for name, result in zip(("ours", "peer"), results, strict=True):
        print(f"node, {name}: {result.round(1)} ms at the median and p99")
    print(f"node against the peer: {(results[1] / results[0]).round(2)}x")


def compare_training(dataset: Dataset, data: Path) -> None:
    """The peer is YOLOv8 narrowed to edge's FLOPs. Both take 640x640 canvases, four at a time."""
    from ultralytics.nn.tasks import yaml_model_load
    from ultralytics.utils import YAML
    from ultralytics.utils.torch_utils import get_flops

    layout = yaml_model_load("yolov8n.yaml") | {
        "scales": {"n": [0.33, 0.15625, 1024]},
        "nc": len(dataset.box_counts),
    }
    YAML.save(data.with_name("narrow.yaml"), layout)
    peer, ends = YOLO(data.with_name("narrow.yaml")), []
    gflops = get_flops(peer.model)
    peer.add_callback("on_train_batch_end", lambda _: ends.append(time.perf_counter()))
    with redirect_stdout(sys.stderr):
        peer.train(
            data=data,
            epochs=2,
            batch=4,
            val=False,
            plots=False,
            project=data.parent,
            cache=True,
            close_mosaic=0,
        )
    rate = 4 / np.median(np.diff(ends))
    print(f"training, Ultralytics at {gflops:.1f} GFLOPs: {rate:.1f} frames a second")
    plan = Plan(Recipe(canvas=(640, 640)), ARCHITECTURES["edge"], steps=len(ends), held_out_share=0)
    ends.clear()
    learn = Learner.learn

    def timed(*arguments: Any) -> dict[str, float]:
        ends.append(time.perf_counter())
        return learn(*arguments)

    with patch.object(Learner, "learn", timed):
        Run(dataset, plan, data.parent / "ours").complete()
    print(f"training, ours: {4 / np.median(np.diff(ends)):.1f} frames a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flir", type=Path)
    parser.add_argument("--no-training", action="store_true")
    arguments = parser.parse_args()
    flir = arguments.flir
    frames, dataset = Frames(flir), read_dataset([flir], "train")
    dataset.frames = dataset.frames[:: len(dataset.frames) // TRAINING_FRAMES][:TRAINING_FRAMES]
    with tempfile.TemporaryDirectory() as scratch:
        data = as_yolo_folder(dataset, Path(scratch))
        peers = prepare_peers(data, len(Checkpoint.load("edge").classes))
        compare_detectors(frames, peers)
        compare_backends(frames)
        compare_nodes(frames, data.with_name("yolov8n.pt"))
        if not arguments.no_training:
            compare_training(dataset, data)


if __name__ == "__main__":
    main()
