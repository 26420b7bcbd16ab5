"""Prints the tables of docs/cameras.md: what becomes of healthy frames, and of each fault.

    python benchmarks/faults.py FOLDER... [--frames 12] [--only blur] [--healthy]

Each folder holds one camera's healthy images. Their road users, as the detector finds them, are the
objects that a fault may cost, so no labels are needed.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from fault_cases import FILMS, SPOILT_FRAMES
from numpy.random import Generator

from yolo_cr_ros import Detections, Detector
from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.pipeline.inspection import road_users
from yolo_cr_ros.pipeline.stream import Stream
from yolo_cr_ros.thermal.images import Pixels, list_images, read_image
from yolo_cr_ros.thermal.rendering import single_channel

_FRAME_NS = 33_333_333
_MATCHING_IOU = 0.4
_LEAST_SHARE_LEFT = 0.7


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--frames", type=int, default=12, help="Frames of each folder to spoil.")
    parser.add_argument("--only", default="", help="Only the faults whose names have this.")
    parser.add_argument("--healthy", action="store_true", help="Count false alarms instead.")
    parser.add_argument("--checkpoint", default="edge")
    arguments = parser.parse_args()
    detector = Detector(arguments.checkpoint)
    if arguments.healthy:
        print_false_alarms(detector, arguments.folders)
        return
    cameras = [sample(folder, arguments.frames) for folder in arguments.folders]
    print_spoilt_frames(detector, cameras, arguments.folders, arguments.only)
    print_films(detector, cameras, arguments.only)


def sample(folder: Path, count: int) -> list[Pixels]:
    paths = list_images(folder)
    return [
        single_channel(read_image(path)) for path in paths[:: max(len(paths) // count, 1)][:count]
    ]


def print_false_alarms(detector: Detector, folders: list[Path]) -> None:
    """Each frame is judged alone, and as the next of a 30 Hz stream."""
    print("| Frames | Count | Flagged alone | Flagged in a stream | As |\n|---|---|---|---|---|")
    for folder in folders:
        paths, stream = list_images(folder), Stream()
        alone: list[str] = []
        streamed: list[str] = []
        for number, path in enumerate(paths):
            frame = read_image(path)
            alone += causes(detector(frame))[:1]
            streamed += causes(stream.observe(detector, frame, number * _FRAME_NS).detections)[:1]
        named = ", ".join(sorted({*alone, *streamed}))
        print(f"| {folder} | {len(paths)} | {len(alone)} | {len(streamed)} | {named} |", flush=True)


def print_spoilt_frames(
    detector: Detector, cameras: list[list[Pixels]], folders: list[Path], only: str
) -> None:
    print("| Fault | Usually | " + " | ".join(map(str, folders)) + " |")
    print("|---|---|" + "---|" * len(folders))
    objects = [[road_users(detector(frame), 0) for frame in frames] for frames in cameras]
    for name, spoil in SPOILT_FRAMES.items():
        if only not in name:
            continue
        named: Counter[str] = Counter()
        cells = []
        for frames, healthy in zip(cameras, objects, strict=True):
            rng = np.random.default_rng(0)
            results = [detector(spoil(frame, rng)) for frame in frames]
            named.update(outcome(found) for found in results)
            cells.append(summary(healthy, results))
        print(f"| {name} | {named.most_common(1)[0][0]} | {' | '.join(cells)} |", flush=True)


def summary(healthy: list[Detections], results: list[Detections]) -> str:
    """The share of frames flagged; and the share of objects that are found or in such a frame."""
    total = kept = invented = flagged = 0
    for before, after in zip(healthy, results, strict=True):
        total += len(before)
        if causes(after):
            flagged += 1
            kept += len(before)
            continue
        matches = box_iou(before.xyxy, road_users(after, 0).xyxy) >= _MATCHING_IOU
        kept += int(matches.any(1).sum())
        invented += int((~matches.any(0)).sum())
    share = kept / max(total, 1)
    text = f"{100 * flagged / len(results):.0f} / {100 * share:.0f}"
    if invented > total / 2:
        return f"**{text}, {invented} new boxes**"
    return text if share >= _LEAST_SHARE_LEFT else f"**{text}**"


def print_films(detector: Detector, cameras: list[list[Pixels]], only: str) -> None:
    print("\n| Fault in a 30 Hz stream | Usually | Flagged | After, at worst |\n|---|---|---|---|")
    for name, film in FILMS.items():
        if only not in name:
            continue
        pairs = [(frames[0], frames[len(frames) // 2]) for frames in cameras]
        alarms = [first_alarm(detector, film, *pair) for pair in pairs]
        raised = [alarm for alarm in alarms if alarm]
        usual = Counter(word for _, word in raised).most_common(1)[0][0] if raised else "no flag"
        worst = f"{max(seconds for seconds, _ in raised):.2f} s" if raised else ""
        print(f"| {name} | {usual} | {len(raised)} of {len(alarms)} | {worst} |", flush=True)


def first_alarm(
    detector: Detector,
    film: Callable[[Pixels, Pixels, Generator], Iterator[tuple[Pixels, int]]],
    frame: Pixels,
    other: Pixels,
) -> tuple[float, str] | None:
    stream = Stream()
    for number, (pixels, stamp_ns) in enumerate(film(frame, other, np.random.default_rng(0))):
        found = stream.observe(detector, pixels, stamp_ns).detections
        if causes(found):
            return number * _FRAME_NS / 1e9, outcome(found)
    return None


def causes(found: Detections) -> list[str]:
    return [
        part.partition(":")[0] for part in (found.fault or found.warning or "").split("; ") if part
    ]


def outcome(found: Detections) -> str:
    if not causes(found):
        return "no flag"
    return f"{'fault' if found.fault else 'warning'}: {causes(found)[0]}"


if __name__ == "__main__":
    main()
