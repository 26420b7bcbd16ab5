"""The model card's figures: what each checkpoint finds on three cameras, at its own thresholds.

scripts/run python benchmarks/accuracy.py FLIR MSRS CAMEL_CLIPS --checkpoints edge large
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from yolo_cr_ros import Detections, Detector
from yolo_cr_ros.class_names import FAMILIES
from yolo_cr_ros.datasets.frames import Frame
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.evaluation.matching import claims
from yolo_cr_ros.evaluation.scoring import score_frames
from yolo_cr_ros.io.truth import Box, Truth
from yolo_cr_ros.thermal.images import Grey, read_image
from yolo_cr_ros.thermal.rendering import single_channel

Rows = Iterator[tuple[str, str]]
Results = list[tuple[Truth, Detections]]

VEHICLES = {kind for kinds in FAMILIES.values() for kind in kinds}
RARE_VEHICLES = ("bus", "truck", "bike", "motor")
NEAR_HEIGHT = 48  # pixels; about 27 m
PATCH = 96  # pixels a side, around a person who is moved
HEIGHTS = (0, 16, 32, 64, 128, np.inf)
# Training draws OpenCV's faces only.
FACES = ("DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif", "cmtt10")
CAPTIONS = ("2026-11-14 Sat 18:11:47", "CAM 01 North Gate", "Max 38.1C Min 11.0C")


def flir_rows(detector: Detector, frames: list[Frame]) -> Rows:
    scores = score_frames(detector, frames)
    yield "FLIR core AP50", f"{scores['core_ap50']:.1f}"
    yield from class_rows("FLIR", scores, ("person", "car", "sign", "light"))
    results = [(frame.truth, detector(grey_of(frame))) for frame in frames]
    for name in ("person", "car"):
        bands = pairwise(HEIGHTS)
        counts = ["{} of {}".format(*found_of(results, name, *band)) for band in bands]
        yield f"{name} found, by height", ", ".join(counts)
    yield "People of 48 px or more found", share(*found_of(results, "person", NEAR_HEIGHT))
    yield "The precision of such boxes", share(*right_of(results, "person", NEAR_HEIGHT))
    yield "Rare vehicles of 32 px or more boxed", share(*rare_vehicles_boxed(results))
    for height in (430, 650):
        near = [(truth, detector(grey)) for truth, grey in enlarged_people(frames, height)]
        yield f"People enlarged to {height} px found", share(*found_of(near, "person"))
    moved = [(truth, detector(grey)) for truth, grey in moved_people(frames)]
    yield "People moved to any row found", share(*found_of(moved, "person"))

    squeezed = [(frame.truth, detector(grey_of(frame) // 8 + np.uint8(100))) for frame in frames]
    yield "People found at an eighth of the contrast", share(*found_of(squeezed, "person"))
    yield "Boxes on burnt-in text", str(boxes_on_text(detector, frames[::4]))

    with_raw = [frame for frame in frames if frame.raw_path]
    if with_raw:
        raw = [replace(frame, path=frame.raw_path or frame.path) for frame in with_raw]
        both = [score_frames(detector, each)["core_ap50"] for each in (raw, with_raw)]
        yield "Core AP50, raw and rendered", "{:.1f}, {:.1f}".format(*both)


def msrs_rows(detector: Detector, frames: list[Frame]) -> Rows:
    yield from class_rows("MSRS", score_frames(detector, frames), ("person", "bike", "car"))


def camel_rows(detector: Detector, clip: Path) -> Rows:
    frames = read_dataset([clip], "val").frames[::2]
    yield from class_rows(clip.name, score_frames(detector, frames), ("person",))
    if not any(VEHICLES & set(frame.truth.labels) for frame in frames):
        phantoms = [bool(VEHICLES & set(detector(grey_of(frame)).labels)) for frame in frames]
        yield f"{clip.name} frames with a vehicle", share(sum(phantoms), len(phantoms))


def class_rows(camera: str, scores: dict, names: Iterable[str]) -> Rows:
    for name in names:
        figures = [scores["classes"][name][key] or 0 for key in ("ap50", "precision", "recall")]
        yield f"{camera} {name}: AP50, precision, recall", "{:.1f}, {:.0f}, {:.0f}".format(*figures)


def found_of(
    results: Results, name: str, least: float = 0, most: float = np.inf
) -> tuple[int, int]:
    """How many of the labelled objects of this class and height were found, and their number."""
    hits = total = 0
    for truth, found in results:
        height = heights(truth.xyxy)
        wanted = named(truth.labels, [name]) & (height >= least) & (height < most)
        hits += int(np.isin(np.flatnonzero(wanted), match(truth, found)).sum())
        total += int(wanted.sum())
    return hits, total


def right_of(results: Results, name: str, least: float) -> tuple[int, int]:
    """How many of the reported boxes of this class and height were right, and their number."""
    hits = total = 0
    for truth, found in results:
        wanted = named(found.labels, [name]) & (heights(found.xyxy) >= least)
        hits += int((match(truth, found)[wanted] >= 0).sum())
        total += int(wanted.sum())
    return hits, total


def rare_vehicles_boxed(results: Results) -> tuple[int, int]:
    hits = total = 0
    for truth, found in results:
        rare = truth.xyxy[named(truth.labels, RARE_VEHICLES) & (heights(truth.xyxy) >= 32)]
        vehicles = found.xyxy[named(found.labels, VEHICLES)]
        hits += int((box_iou(rare, vehicles) >= 0.5).any(1).sum())
        total += len(rare)
    return hits, total


def enlarged_people(frames: list[Frame], height: int) -> Iterator[tuple[Truth, Grey]]:
    """Each person of 64 px or more, zoomed to `height` in the middle of a frame."""
    for frame in frames:
        truth = frame.truth
        for box in truth.xyxy[named(truth.labels, ["person"]) & (heights(truth.xyxy) >= 64)]:
            grey = grey_of(frame)
            size = np.array(grey.shape[::-1])
            zoom = height / (box[3] - box[1])
            shift = (size / 2 - (box[:2] + box[2:]) / 2 * zoom).clip(size * (1 - zoom), 0)
            transform = np.column_stack([np.eye(2) * zoom, shift + (zoom - 1) / 2])
            visible = (box.reshape(2, 2) * zoom + shift).clip(0, size).ravel()
            zoomed = cv2.warpAffine(grey, transform, size.tolist(), flags=cv2.INTER_CUBIC)
            yield Truth.of([Box("person", tuple(visible))]), zoomed


def moved_people(frames: list[Frame]) -> Iterator[tuple[Truth, Grey]]:
    """Each person of 16 to 80 px, with their surroundings, anywhere in another frame."""
    rng = np.random.default_rng(0)
    for frame in frames:
        truth = frame.truth
        fitting = (heights(truth.xyxy) >= 16) & (heights(truth.xyxy) < 80)
        for box in truth.xyxy[named(truth.labels, ["person"]) & fitting]:
            corner = np.rint((box[:2] + box[2:] - PATCH) / 2)
            centre = (corner + (PATCH - 1) / 2).tolist()
            grey = grey_of(frames[rng.integers(len(frames))]).copy()
            left = rng.integers(grey.shape[1] - PATCH)
            top = rng.integers(len(grey) - PATCH)
            patch = cv2.getRectSubPix(grey_of(frame), (PATCH, PATCH), centre)
            grey[top : top + PATCH, left : left + PATCH] = patch
            yield Truth.of([Box("person", tuple(box + np.tile([left, top] - corner, 2)))]), grey


def boxes_on_text(detector: Detector, frames: list[Frame]) -> int:
    """Boxes that lie mostly on one of three white captions, and on no labelled object."""
    count = 0
    for number, frame in enumerate(frames):
        picture = Image.fromarray(grey_of(frame))
        draw = ImageDraw.Draw(picture)
        file = Path(matplotlib.get_data_path(), f"fonts/ttf/{FACES[number % len(FACES)]}.ttf")
        font = ImageFont.truetype(file, 14 + 6 * (number % 3))
        inked = np.zeros(picture.size[::-1], bool)
        for caption, place in zip(CAPTIONS, [(12, 10), (330, 470), (20, 400)], strict=True):
            draw.text(place, caption, 255, font)
            left, top, right, bottom = map(int, draw.textbbox(place, caption, font))
            inked[top - 3 : bottom + 3, left - 3 : right + 3] = True
        found = detector(np.array(picture))
        unmatched = found.xyxy[match(frame.truth, found, same_class=False) < 0]
        for left, top, right, bottom in unmatched.astype(int):
            count += bool(inked[top : bottom + 1, left : right + 1].mean() > 0.5)
    return count


def match(truth: Truth, found: Detections, same_class: bool = True) -> np.ndarray:
    """For each detection, the labelled box that it takes, or -1."""
    overlap = box_iou(found.xyxy, truth.xyxy)
    if same_class:
        overlap *= np.array(found.labels, object)[:, None] == np.array(truth.labels, object)
    return claims(overlap, truth.crowd)


def grey_of(frame: Frame) -> Grey:
    return single_channel(read_image(frame.path))


def heights(xyxy: np.ndarray) -> np.ndarray:
    return xyxy[:, 3] - xyxy[:, 1]


def named(labels: Iterable[str], names: Iterable[str]) -> np.ndarray:
    return np.array([label in names for label in labels], bool)


def share(count: int, total: int) -> str:
    return f"{count / max(total, 1):.0%} ({count} of {total})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flir", type=Path)
    parser.add_argument("msrs", type=Path)
    parser.add_argument("camel_clips", type=Path)
    parser.add_argument("--checkpoints", nargs="+", default=["edge"])
    parser.add_argument("--input-size", type=int, default=0)
    arguments = parser.parse_args()
    for checkpoint in arguments.checkpoints:
        detector = Detector(checkpoint, input_size=arguments.input_size)
        print(f"{checkpoint} at {detector.input_size}, on {detector.backend.name}")
        print(dict(detector.thresholds))
        tables = [
            flir_rows(detector, read_dataset([arguments.flir], "val").frames),
            msrs_rows(detector, read_dataset([arguments.msrs], "val").frames),
            *(camel_rows(detector, clip) for clip in sorted(arguments.camel_clips.iterdir())),
        ]
        for rows in tables:
            for title, figure in rows:
                print(f"  {title}: {figure}", flush=True)


if __name__ == "__main__":
    main()
