"""FLIR's .seq and .csq recordings, and single .fff frames."""

import mmap
from collections.abc import Iterator
from pathlib import Path

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.source import USUAL_RATE, Source, SourceFrame
from yolo_cr_ros.thermal.images import MAX_SIDE
from yolo_cr_ros.thermal.radiometric import FFF_START, blocks, decode_counts

FLIR_SUFFIXES = (".seq", ".csq", ".fff")


class FlirSequence(Source):
    """Raw counts, stamped by the camera's clock."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            if FFF_START not in file.read(1 << 16):
                raise InputError(
                    f"{path} does not hold FLIR's FFF frames; convert it to 16-bit TIFFs with the "
                    "program that recorded it, such as FLIR Research Studio"
                )
        super().__init__(str(path))

    def __iter__(self) -> Iterator[SourceFrame]:
        stamp_ns = 0
        with (
            self._path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            for number, block in enumerate(blocks(content)):
                stamp_ns = block.taken_ns or stamp_ns + round(1e9 / USUAL_RATE)
                try:
                    counts = decode_counts(block.record, MAX_SIDE)
                except InputError as error:
                    self.skip(f"{self.name}, frame {number}: {error}")
                    continue
                yield SourceFrame(self.name, counts, stamp_ns, number=number)
