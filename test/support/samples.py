"""Frames, data sets and networks that the tests make for themselves."""

import json
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from yolo_cr_ros.cli.main import main
from yolo_cr_ros.detections import Detections, box_iou
from yolo_cr_ros.io.street import Street
from yolo_cr_ros.model.architecture import Architecture
from yolo_cr_ros.model.checkpoint import Checkpoint

ROOT = Path(__file__).resolve().parents[2]
SHARED_DATA = Path(os.environ.get("FLIR_DATA", ROOT.parent / "shared/data/flir_v2"))
TINY = Architecture(8, (8, 8, 8, 8), (8, 8, 8), (8, 8, 8), 8, 8)


@cache
def street_frames(count):
    return list(Street(count))


def cli(*words):
    return main([str(word) for word in words])


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def detections(boxes, labels=None, scores=None, tracks=None):
    return Detections(
        np.array(boxes, np.float32).reshape(-1, 4),
        np.array(scores or [0.9] * len(boxes), np.float32),
        list(labels or ["person"] * len(boxes)),
        None if tracks is None else np.array(tracks),
    )


def recall(found, truth, scale=1.0, iou=0.5):
    """The share of the true boxes that a detection of their class overlaps."""
    same = np.array(truth.labels)[:, None] == np.array(found.labels, object)
    return ((box_iou(truth.xyxy * scale, found.xyxy) * same) > iou).any(1).mean()


def other_dictionary(path):
    """A dictionary that fits the shipped checkpoint, with other entries."""
    shipped = Checkpoint.load("edge").dictionary
    replace(shipped, entries=-2 * shipped.entries).save(path)
    return path


def write_coco(folder, shots, file="coco.json", images="data", prefix="data/"):
    (folder / images).mkdir(parents=True, exist_ok=True)
    ids = {"car": 3, "person": 1, "never used": 9}
    document = {
        "categories": [{"id": number, "name": name} for name, number in ids.items()],
        "images": [],
        "annotations": [],
    }
    for number, shot in enumerate(shots):
        cv2.imwrite(str(folder / images / f"frame{number}.png"), shot.image)
        document["images"].append({"id": number, "file_name": f"{prefix}frame{number}.png"})
        for track, (box, label) in enumerate(zip(shot.truth.xyxy, shot.truth.labels, strict=True)):
            bbox = [*box[:2], *(box[2:] - box[:2])]
            document["annotations"].append(
                {"image_id": number, "category_id": ids[label], "bbox": bbox, "track_id": track}
            )
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    (folder / file).write_text(json.dumps(document))
    return folder


def write_yolo(folder, shots):
    for part in ("images", "labels"):
        (folder / part / "train").mkdir(parents=True)
    (folder / "data.yaml").write_text("train: images/train\nnames: [person, car]\n")
    for number, shot in enumerate(shots):
        cv2.imwrite(str(folder / f"images/train/frame{number}.png"), shot.image)
        lines = []
        for box, label in zip(shot.truth.xyxy / ([640, 512] * 2), shot.truth.labels, strict=True):
            numbers = [int(label == "car"), *(box[:2] + box[2:]) / 2, *(box[2:] - box[:2])]
            lines.append(" ".join(map(str, numbers)) + "\n")
        (folder / f"labels/train/frame{number}.txt").write_text("".join(lines))
    return folder
