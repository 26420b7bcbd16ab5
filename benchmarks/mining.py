"""Mines labelled frames with their labels hidden, and counts the model's mistakes in the picks.

scripts/run python benchmarks/mining.py DATA [--video] [--frames N] [--labeller NAME]
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from yolo_cr_ros.cli.main import main as yolo_cr
from yolo_cr_ros.datasets.frames import Dataset
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.datasets.playback import Labelled
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.evaluation.records import Record, tally_of
from yolo_cr_ros.io.bags.writing import write_bag
from yolo_cr_ros.io.replay import replay
from yolo_cr_ros.pipeline.setup import CameraSetup

NEIGHBOURS = 8


def hide_labels(dataset: Dataset, video: bool, folder: Path) -> None:
    """As a bag or as stills, whose frames are numbered as the data set's are."""
    if video:
        with write_bag(folder) as bag:
            for frame in Labelled(dataset):
                bag.image(replace(frame, truth=None))
        return
    folder.mkdir()
    for number, labelled in enumerate(dataset.frames):
        (folder / f"{number:06}{labelled.path.suffix}").symlink_to(labelled.path.resolve())


def count_mistakes(dataset: Dataset, detector: Detector) -> tuple[np.ndarray, ...]:
    """Each frame's misses and false alarms together, its labelled objects and its detections."""
    tally = tally_of(
        Record("", None, frame.image.shape, frame.truth, seen.detections)
        for frame, seen in replay(Labelled(dataset), detector, CameraSetup())
        if frame.truth
    )
    truths = tally.truths[tally.labels_among(tally.truths, list(detector.thresholds))]
    truths = truths[~truths["crowd"]]
    published = tally.published
    missed, false, objects, detections = (
        np.bincount(rows["frame"], minlength=len(tally.frames))
        for rows in (truths[~truths["found"]], published[published["false"]], truths, published)
    )
    return missed + false, objects, detections


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="Its validation split is taken.")
    parser.add_argument("--video", action="store_true", help="Its frames follow each other.")
    parser.add_argument("--frames", type=int, default=16)
    parser.add_argument("--labeller", default="large")
    arguments = parser.parse_args()
    dataset = read_dataset([arguments.data], "val")
    # Only where a class is labelled can its mistakes be counted.
    classes = [name for name in Detector().thresholds if name in dataset.box_counts]
    mistakes, objects, detections = count_mistakes(dataset, Detector(classes=classes))

    with tempfile.TemporaryDirectory() as temporary:
        hidden = Path(temporary, "hidden")
        out = Path(temporary, "mined")
        hide_labels(dataset, arguments.video, hidden)
        words = ["mine", hidden, "--out", out, "--frames", arguments.frames]
        words += ["--labeller", arguments.labeller, "--classes", ",".join(classes)]
        yolo_cr(list(map(str, words)))
        images = json.loads((out / "coco.json").read_text())["images"]
    picks = np.array([int(Path(image["file_name"]).stem.rpartition("-")[2]) for image in images])

    # Evenly spaced frames, over all their possible starts, are all the frames.
    ways = {
        "evenly spaced": np.arange(len(mistakes)),
        "with the most detections": np.argsort(-detections, kind="stable")[: len(picks)],
        "mined": picks,
    }
    for name, frames in ways.items():
        each = mistakes[frames].mean()
        print(
            f"{name}: {each:.2f} mistakes a frame ({each / mistakes.mean():.2f}x), "
            f"{objects[frames].mean():.1f} objects, "
            f"{mistakes[frames].sum() / objects[frames].sum():.2f} mistakes an object"
        )
    others = np.setdiff1d(np.arange(len(mistakes)), picks)
    alike = []
    for pick in picks:
        gaps = np.abs(objects[others] - objects[pick])
        alike.append(mistakes[others[gaps <= np.sort(gaps)[:NEIGHBOURS].max()]].mean())
    ratio = mistakes[picks].mean() / np.mean(alike)
    print(f"{len(picks)} picks of {len(mistakes)}: {ratio:.2f}x the frames that are as crowded")


if __name__ == "__main__":
    main()
