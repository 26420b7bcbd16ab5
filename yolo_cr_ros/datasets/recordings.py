"""Bags, videos and plain folders as frames of a data set."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from yolo_cr_ros.datasets.frames import LabelledImage, Labels, Place, clean_truth
from yolo_cr_ros.datasets.names import frame_name
from yolo_cr_ros.datasets.options import LabelOptions
from yolo_cr_ros.io.readers import require_bags
from yolo_cr_ros.io.source import Source, SourceFrame
from yolo_cr_ros.thermal.images import write_image

if TYPE_CHECKING:
    from yolo_cr_ros.io.bags.images import BagImages

_LONGEST_GAP_NS = 1_000_000_000


def has_ground_truth(path: Path, options: LabelOptions) -> bool:
    require_bags()
    from yolo_cr_ros.io.bags.boxes import truth_topics
    from yolo_cr_ros.io.bags.recording import Recording

    return bool(options.truth_topic or truth_topics(Recording(path)))


def open_labelled_bag(path: Path, options: LabelOptions) -> Source:
    """A bag's frames, each with the ground truth of its stamp where there is one."""
    bag = _open_with_truth(path, options)
    for stamp, truth in bag.truths.items():
        bag.truths[stamp] = clean_truth(truth.boxes(), options.class_map, bag.problems)
    return bag


def unpack_labelled_bag(path: Path, options: LabelOptions, problems: Counter[str]) -> Labels:
    """The frames that have ground truth, as files. A pause in the bag starts a new sequence."""
    bag = _open_with_truth(path, options)
    images = []
    pauses = 0
    last_ns: int | None = None
    last_gap_ns: int | None = None
    for frame in bag.progress():
        gap_ns = None if last_ns is None else abs((frame.stamp_ns or 0) - last_ns)
        # A slow camera's every gap is long, so a pause must be long for this camera too.
        if gap_ns and last_gap_ns and gap_ns > max(_LONGEST_GAP_NS, 3 * last_gap_ns):
            pauses += 1
        last_ns = frame.stamp_ns or 0
        last_gap_ns = gap_ns
        if frame.truth is None:
            problems["frames without ground truth left out"] += 1
            continue
        place = Place(f"{path}, part {pauses + 1}", frame.number)
        images.append(LabelledImage(_write(frame, bag.name), frame.truth.boxes(), place))
    problems.update(bag.problems)
    return Labels(images)


def unpack_spaced(source: Source, spacing_s: float) -> Iterator[LabelledImage]:
    """Every still, and a recording's frames at least `spacing_s` apart, as files."""
    last_ns = None
    for frame in source.progress():
        now_ns = frame.recorded_ns or frame.stamp_ns
        if now_ns is not None and last_ns is not None and 0 < now_ns - last_ns < spacing_s * 1e9:
            continue
        last_ns = now_ns
        if frame.stamp_ns is None and frame.page is None:  # it is a file already
            yield LabelledImage(Path(frame.source), [])
        else:
            yield LabelledImage(_write(frame, source.name), [], Place(frame.source, frame.number))


def _open_with_truth(path: Path, options: LabelOptions) -> "BagImages":
    """The classes are named as the bag has them."""
    require_bags()
    from yolo_cr_ros.io.bags.boxes import read_truths
    from yolo_cr_ros.io.bags.images import BagImages

    bag = BagImages(path, options.topic)
    bag.truths = read_truths(bag.recording, options.truth_topic)
    return bag


def _write(frame: SourceFrame, recording: str) -> Path:
    path = Path(_scratch().name, f"{frame_name(recording, frame.number)}.tiff")
    write_image(path, frame.image)
    return path


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    """Training draws frames in any order, so they are kept as files until the process ends."""
    return tempfile.TemporaryDirectory(prefix="yolo-cr-frames-")
