"""Image files, videos and labelled data sets as sources of frames."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from yolo_cr_ros.errors import InputError, require
from yolo_cr_ros.io.source import USUAL_RATE, Source, SourceFrame
from yolo_cr_ros.thermal.images import IMAGE_SUFFIXES, list_images, read_image

_BAG_ENDINGS = (".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd", ".db3.zstd")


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

    def __iter__(self) -> Iterator[SourceFrame]:
        for number, file in enumerate(self._files):
            try:
                yield SourceFrame(str(file), read_image(file), number=number, is_whole_file=True)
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

    def __iter__(self) -> Iterator[SourceFrame]:
        rate, number = self._capture.get(cv2.CAP_PROP_FPS) or USUAL_RATE, 0
        while (image := self._capture.read()[1]) is not None:
            yield SourceFrame(self.name, image, round(number / rate * 1e9), number=number)
            number += 1
        self.problems["frames that its header lists are unreadable"] = max(
            (self.count or 0) - number, 0
        )
