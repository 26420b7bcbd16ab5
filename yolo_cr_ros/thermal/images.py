"""Image files and arrays."""

import io
import itertools
import os
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
import PIL.ImageSequence
from numpy.typing import NDArray

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.thermal.radiometric import block_in_jpeg, decode_counts

Grey = NDArray[np.uint8]
Pixels = NDArray[Any]  # (rows, columns) of any depth, or (rows, columns, BGR or BGRA)

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".webp"}
MAX_SIDE = 4096
UNREADABLE = "the image is truncated, corrupt or of an unknown format"
_JPEG_START = b"\xff\xd8"
_JPEG_SCAN = b"\xff\xda"
_JPEG_END = b"\xff\xd9"
_UNREAD_TIFF = "the TIFF is truncated, or has 64-bit samples; save it as uint16 or float32"
_TIFF_STARTS = (b"II*\0", b"MM\0*")
_PAGED_FORMATS = ("TIFF", "PNG", "WEBP")  # a JPEG's further pictures are previews
_TIFF_SUBFILE_TYPE = 254
_TIFF_THUMBNAIL = 1


def check_size(rows: int, columns: int) -> None:
    if rows < 1 or columns < 1:
        raise InputError(f"the frame is empty ({columns}x{rows})")
    if max(rows, columns) > MAX_SIDE:
        raise InputError(f"the frame is {columns}x{rows}, over the limit of {MAX_SIDE} a side")


def read_image(path: Path) -> Pixels:
    """A file's one picture, at its own depth."""
    try:
        return decode_image(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def write_image(path: Path, image: Pixels) -> None:
    """Encode by the suffix. OpenCV's own writer does not always notice a full disk."""
    if image.dtype not in (np.uint8, np.uint16):
        image = image.astype(np.float32)  # the one other depth that every TIFF reader takes
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


@contextmanager
def open_header(file: Path | io.BytesIO) -> Iterator[PIL.Image.Image]:
    """The file in Pillow, which reads no pixels until asked. Its errors become InputError."""
    try:
        with PIL.Image.open(file) as header:
            yield header
    except InputError:
        raise
    except PIL.Image.DecompressionBombError:
        raise InputError(f"the frame is over the limit of {MAX_SIDE} pixels a side") from None
    except PIL.UnidentifiedImageError:
        start = file.getvalue()[:4] if isinstance(file, io.BytesIO) else b""
        raise InputError(_UNREAD_TIFF if start in _TIFF_STARTS else UNREADABLE) from None
    except (OSError, ValueError, TypeError, SyntaxError, EOFError):
        raise InputError(UNREADABLE) from None


def image_size(file: Path) -> tuple[int, int]:
    """Rows and columns, from the header alone."""
    with open_header(file) as header:
        return header.height, header.width


def pages(header: PIL.Image.Image) -> Iterator[PIL.Image.Image]:
    """The same object, turned to each page that is not a thumbnail."""
    if header.format not in _PAGED_FORMATS or not getattr(header, "is_animated", False):
        yield header
        return
    for page in PIL.ImageSequence.Iterator(header):
        if not getattr(page, "tag_v2", {}).get(_TIFF_SUBFILE_TYPE, 0) & _TIFF_THUMBNAIL:
            yield page


def has_several_pages(header: PIL.Image.Image) -> bool:
    return len(list(itertools.islice(pages(header), 2))) > 1


def decode_image(data: bytes, keep_size: bool = True) -> Pixels:
    """Decode a file's bytes. A radiometric JPEG gives its raw counts rather than its picture.

    Args:
        data: The whole file.
        keep_size: Take the picture after all if the counts are of another size, because labels
            that were drawn on it would not fit them.
    """
    with open_header(io.BytesIO(data)) as header:
        size = header.height, header.width
        check_size(*size)  # a small file can unpack to gigabytes
        if has_several_pages(header):
            raise InputError("the file has several pages, where one picture is needed")
    if data.startswith(_JPEG_START):
        if block := block_in_jpeg(data):
            counts = decode_counts(block.record, MAX_SIDE)
            if counts.shape == size or not keep_size:
                return counts
        # OpenCV 4.5 fills the lost part of a cut-off JPEG with grey, and reports success.
        if data.rfind(_JPEG_END) < data.rfind(_JPEG_SCAN):
            raise InputError(UNREADABLE)
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise InputError(UNREADABLE)
    return image


def scaled_shape(shape: Sequence[int], scale: float) -> list[int]:
    return [max(round(side * scale), 1) for side in shape]


def resize(grey: Grey, scale: float) -> Grey:
    if scale == 1:
        return grey
    size = scaled_shape(grey.shape, scale)[::-1]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def resize_quickly(grey: Grey, scale: float) -> Grey:
    """As `resize`, whose averaging is several times slower unless it shrinks by a whole number."""
    if scale >= 1:
        return resize(grey, scale)
    size = scaled_shape(grey.shape, scale)[::-1]
    while grey.shape[1] >= 2 * size[0] and grey.shape[0] >= 2 * size[1]:
        grey = resize(grey, 1 / 2)
    return cv2.resize(grey, size, interpolation=cv2.INTER_LINEAR)


def list_images(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Images at any depth, without hidden files such as macOS's ._ copies."""
    images = (
        path
        for path in walk_files(folder)
        if path.suffix.lower() in suffixes and not path.name.startswith(".")
    )
    return sorted(images, key=natural_order)


def walk_files(root: Path) -> Iterator[Path]:
    """The files at any depth, in linked folders too, but not in hidden ones.

    Links wait until last, so a folder that is reached twice is listed once, under its own name.
    """
    visited: set[Path] = set()
    tops = deque([root])
    while tops:
        for folder, subfolders, files in os.walk(tops.popleft()):
            real = Path(folder).resolve()
            if real in visited:
                subfolders.clear()
                continue
            visited.add(real)
            yield from (Path(folder, name) for name in files)
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            links = filter(Path.is_symlink, (Path(folder, name) for name in subfolders))
            # A link that leads upwards would take in the neighbours' files.
            above = {*real.parents, *root.resolve().parents}
            tops.extend(link for link in links if link.resolve() not in above)


def natural_order(path: Path) -> list[tuple[str, int]]:
    """A sort key that puts frame2 before frame10."""
    return [(text, int(n or -1)) for text, n in re.findall(r"(\D*)(\d*)", str(path), re.ASCII)]
