"""Image files, videos and labelled data sets as sources of frames."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from yolo_cr_ros.datasets.frames import Dataset
from yolo_cr_ros.errors import InputError, require
from yolo_cr_ros.io.source import Shot, Source
from yolo_cr_ros.thermal.images import IMAGE_SUFFIXES, list_images, read_image
from yolo_cr_ros.tracking.tracker import MEMORY_SECONDS

USUAL_RATE = 30.0
_BAG_ENDINGS = (".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd", ".db3.zstd")
_FIRST_STAMP_NS = 1_000_000_000  # zero would read as "no stamp"


def is_bag(path: Path) -> bool:
    files = path.iterdir() if path.is_dir() else [path]
    return any(file.name.lower().endswith(_BAG_ENDINGS) for file in files)


def open_source(path: Path, topic: str | None = None) -> Source:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if is_bag(path):
        require("reading a bag", "bags", "rosbags")
        from yolo_cr_ros.io.bags.images import BagImages

        return BagImages(path, topic)
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        return Stills(path)
    return Video(path)


class Stills(Source):
    def __init__(self, path: Path) -> None:
        self._files = list_images(path) if path.is_dir() else [path]
        if not self._files:
            raise InputError(f"{path} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
        super().__init__(str(path), len(self._files))

    def __iter__(self) -> Iterator[Shot]:
        for file in self._files:
            try:
                yield Shot(str(file), read_image(file))
            except InputError as error:
                self.skip(error)


class Video(Source):
    def __init__(self, path: Path) -> None:
        # Absolute, so that FFmpeg cannot take the name for a protocol.
        self._capture = cv2.VideoCapture(str(path.absolute()))
        if not self._capture.isOpened():
            raise InputError(f"{path} is not an image, a bag or a video that OpenCV can read")
        super().__init__(
            str(path), max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        )

    def __iter__(self) -> Iterator[Shot]:
        rate, number = self._capture.get(cv2.CAP_PROP_FPS) or USUAL_RATE, 0
        while (image := self._capture.read()[1]) is not None:
            yield Shot(self.name, image, round(number / rate * 1e9))
            number += 1
        self.problems["frames that its header lists are unreadable"] = max(
            (self.count or 0) - number, 0
        )


class Labelled(Source):
    """A data set played as a camera would send it, with a pause between sequences to end tracks."""

    def __init__(self, dataset: Dataset, raw: bool = False, rate: float = USUAL_RATE) -> None:
        self._frames = [(frame, frame.raw_path if raw else frame.path) for frame in dataset.frames]
        self._rate, name = rate, ", ".join(map(str, dataset.files))
        present = sum(path is not None for _, path in self._frames)
        if not present:
            raise InputError(f"{name} has no 16-bit originals in analyticsData/ or thermal_16_bit/")
        super().__init__(name, present, dataset.problems.copy())
        self.problems["frames without a 16-bit original left out"] = len(self._frames) - present

    def __iter__(self) -> Iterator[Shot]:
        seconds, sequence = 0.0, None
        for frame, path in self._frames:
            if path is None:
                continue
            if sequence is not None:
                seconds += 1 / self._rate + MEMORY_SECONDS * (frame.sequence != sequence)
            sequence = frame.sequence
            try:
                image = read_image(path)
            except InputError as error:
                self.skip(error)
            else:
                yield Shot(
                    str(path), image, _FIRST_STAMP_NS + round(seconds * 1e9), truth=frame.truth
                )
