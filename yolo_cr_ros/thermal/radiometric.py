"""The raw counts in FLIR's radiometric JPEG, .fff, .seq and .csq files.

All four hold FFF blocks, one for each frame: a header, a directory, and the records that it lists.
The layout is the one that ExifTool documents. Of the libraries that read it, flyr is copyleft and
flirpy would replace a ROS distribution's numpy and OpenCV.
"""

import mmap
import struct
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.errors import InputError

FFF_START = b"FFF\0"
_FLIR_SEGMENT = b"FLIR\0"
_APP1 = 0xE1
_JPEG_SCAN = 0xDA
_RAW_RECORD = 0x01
_CAMERA_RECORD = 0x20
_ENTRY_BYTES = _RAW_HEADER_BYTES = 32
_MOST_RECORDS = 256
_TIME_OFFSET = 0x384  # in the camera record


class Block(NamedTuple):
    """One frame, not yet decoded."""

    record: bytes  # for `decode_counts`
    taken_ns: int | None


def block_in_jpeg(jpeg: bytes) -> Block | None:
    """The frame that a radiometric JPEG carries in its APP1 segments. None for any other JPEG."""
    pieces = []
    at = 2
    while jpeg[at : at + 1] == b"\xff" and at + 4 <= len(jpeg) and jpeg[at + 1] != _JPEG_SCAN:
        end = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
        if jpeg[at + 1] == _APP1 and jpeg.startswith(_FLIR_SEGMENT, at + 4):
            pieces.append(jpeg[at + 12 : end])
        at = end
    return next(blocks(b"".join(pieces)), None)


def blocks(content: bytes | mmap.mmap) -> Iterator[Block]:
    """Each frame in turn. Searching for the next start steps over padding and damage alike."""
    start = content.find(FFF_START, 0)
    while start >= 0:
        records = _directory(content, start)
        if _RAW_RECORD in records:
            camera = content[records[_CAMERA_RECORD]] if _CAMERA_RECORD in records else b""
            yield Block(content[records[_RAW_RECORD]], _taken_ns(camera))
        start = content.find(FFF_START, start + len(FFF_START))


def decode_counts(record: bytes, max_side: int) -> NDArray[np.uint16]:
    """The pixels of a raw record, which holds them plainly, as a PNG or as JPEG-LS."""
    order = _byte_order(record)
    pixels = record[_RAW_HEADER_BYTES:]
    columns, rows = struct.unpack_from(f"{order}HH", record, 2) if pixels else (0, 0)
    counts = None
    if not 0 < min(rows, columns) <= max(rows, columns) <= max_side:
        raise InputError(f"its radiometric frame claims to be {columns}x{rows}")
    if pixels.startswith(b"\x89PNG"):
        if pixels[16:24] == struct.pack(">II", columns, rows):
            counts = _decode_png(pixels)
    elif pixels.startswith(b"\xff\xd8\xff"):
        counts = _decode_jpeg_ls(pixels, rows * columns)
    elif len(pixels) >= 2 * rows * columns:
        stored = np.frombuffer(pixels, f"{order}u2", rows * columns)
        counts = stored.astype(np.uint16).reshape(rows, columns)
    if counts is None or counts.shape != (rows, columns):
        raise InputError("its radiometric frame is truncated or corrupt")
    return counts


def _directory(content: bytes | mmap.mmap, start: int) -> dict[int, slice]:
    """Where each type of record lies. Empty if the block's mark was only some pixels' values."""
    for order in "<>":
        try:
            version, offset, count = struct.unpack_from(f"{order}III", content, start + 20)
            if not 100 <= version < 200 or count > _MOST_RECORDS:
                continue
            entries = [
                struct.unpack_from(f"{order}H10xII", content, start + offset + n * _ENTRY_BYTES)
                for n in range(count)
            ]
        except struct.error:
            break
        return {kind: slice(start + at, start + at + size) for kind, at, size in reversed(entries)}
    return {}


def _byte_order(record: bytes) -> str:
    """Each record starts with the number 2, in a byte order of its own."""
    return ">" if record.startswith(b"\0\2") else "<"


def _taken_ns(camera: bytes) -> int | None:
    if len(camera) < _TIME_OFFSET + 8:
        return None
    seconds, fraction = struct.unpack_from(f"{_byte_order(camera)}II", camera, _TIME_OFFSET)
    return seconds * 10**9 + (fraction & 0xFFFF) * 10**6 or None


def _decode_png(png: bytes) -> NDArray[np.uint16] | None:
    """Most cameras write the PNG's bytes in the wrong order. The right one is the smoother."""
    counts = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    if counts is None or counts.dtype != np.uint16:
        return None
    return min(counts, counts.byteswap(), key=lambda c: np.abs(np.diff(c.astype(int))).sum())


def _decode_jpeg_ls(data: bytes, pixel_count: int) -> NDArray[np.uint16] | None:
    import av

    decoder = av.VideoCodecContext.create("jpegls", "r")
    decoder.options = {"max_pixels": str(2 * pixel_count)}  # FFmpeg counts its padding too
    try:
        frames = decoder.decode(av.Packet(data))
    except av.FFmpegError:
        return None
    return np.asarray(frames[0].to_ndarray(format="gray16le"), np.uint16) if frames else None
