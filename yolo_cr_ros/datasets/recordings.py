"""Bags, videos and plain folders as frames of a data set."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from yolo_cr_ros.datasets.frames import LabelledImage, Place, clean_truth
from yolo_cr_ros.datasets.names import frame_name
from yolo_cr_ros.datasets.options import LabelOptions
from yolo_cr_ros.io.readers import require_bags
from yolo_cr_ros.io.source import Source, SourceFrame
from yolo_cr_ros.thermal.images import write_image


def open_labelled_bag(path: Path, options: LabelOptions) -> Source:
    """A bag's frames, each with the ground truth of its stamp where there is one."""
    require_bags()
    from yolo_cr_ros.io.bags.boxes import read_truths
    from yolo_cr_ros.io.bags.images import BagImages

    bag = BagImages(path, options.topic)
    for stamp, truth in read_truths(bag.recording, options.truth_topic, rename=str).items():
        bag.truths[stamp] = clean_truth(truth.boxes(), options.class_map, bag.problems)
    return bag


def unpack_labelled(source: Source, problems: Counter[str]) -> Iterator[LabelledImage]:
    """The frames that have ground truth, as files."""
    for frame in source.progress():
        if frame.truth is None:
            problems["frames without ground truth left out"] += 1
        else:
            yield _unpack(frame, source.name)._replace(boxes=frame.truth.boxes())


def unpack_spaced(source: Source, spacing_s: float) -> Iterator[LabelledImage]:
    """Every still, and a recording's frames at least `spacing_s` apart, as files."""
    last_ns = None
    for frame in source.progress():
        now_ns = frame.recorded_ns or frame.stamp_ns
        if now_ns is not None and last_ns is not None and 0 < now_ns - last_ns < spacing_s * 1e9:
            continue
        last_ns = now_ns
        yield _unpack(frame, source.name)


def _unpack(frame: SourceFrame, recording: str) -> LabelledImage:
    if frame.stamp_ns is None and frame.page is None:  # it is a file already
        return LabelledImage(Path(frame.source), [])
    path = Path(_scratch().name, f"{frame_name(recording, frame.number)}.tiff")
    write_image(path, frame.image)
    return LabelledImage(path, [], Place(frame.source, frame.number))


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    """Training draws frames in any order, so they are kept as files until the process ends."""
    return tempfile.TemporaryDirectory(prefix="yolo-cr-frames-")
