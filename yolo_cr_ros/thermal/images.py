"""Image files and arrays."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from yolo_cr_ros.errors import InputError

Grey = NDArray[np.uint8]
Pixels = NDArray[Any]  # (rows, columns) of any depth, or (rows, columns, BGR or BGRA)
Image = Pixels

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".webp"}
MAX_SIDE = 4096
_UNREADABLE = "the image is truncated, corrupt or of an unknown format"
_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"


# Pillow only reads headers here, and what it would warn of becomes an InputError.
warnings.filterwarnings("ignore", module=r"PIL\.")


def check_size(rows: int, columns: int) -> None:
    if rows < 1 or columns < 1:
        raise InputError(f"the frame is empty ({columns}x{rows})")
    if max(rows, columns) > MAX_SIDE:
        raise InputError(f"the frame is {columns}x{rows}, over the limit of {MAX_SIDE} a side")


def read_image(path: Path) -> Pixels:
    try:
        return decode_image(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def write_image(path: Path, image: Pixels) -> None:
    """Encode by the suffix. OpenCV's own writer does not always notice a full disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def image_size(file: Path | io.BytesIO) -> tuple[int, int]:
    """Rows and columns, from the header alone."""
    try:
        with PIL.Image.open(file) as header:
            return header.height, header.width
    except PIL.Image.DecompressionBombError:
        raise InputError(f"the frame is over the limit of {MAX_SIDE} pixels a side") from None
    except (OSError, ValueError):
        raise InputError(_UNREADABLE) from None


def decode_image(data: bytes) -> Pixels:
    check_size(*image_size(io.BytesIO(data)))  # a small file can unpack to gigabytes
    # OpenCV 4.5 fills the lost part of a cut-off JPEG with grey, and reports success.
    cut_off = data.startswith(_JPEG_START) and data.rfind(_JPEG_END) < data.rfind(_JPEG_SCAN)
    image = None if cut_off else cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise InputError(_UNREADABLE)
    return image


def resize(grey: Grey, scale: float) -> Grey:
    if scale == 1:
        return grey
    size = [max(round(side * scale), 1) for side in grey.shape[::-1]]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def list_images(folder: Path) -> list[Path]:
    """Images at any depth, without hidden files such as macOS's ._ copies."""
    images = (
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    return sorted(images, key=natural_order)


def natural_order(path: Path) -> list[tuple[str, int]]:
    """A sort key that puts frame2 before frame10."""
    return [(text, int(n or -1)) for text, n in re.findall(r"(\D*)(\d*)", str(path), re.ASCII)]
