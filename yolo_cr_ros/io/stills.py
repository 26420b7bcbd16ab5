"""Image files, folders of them, and stacks: TIFFs of several pages and .npy arrays."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.io.source import Source, SourceFrame
from yolo_cr_ros.thermal.images import (
    IMAGE_SUFFIXES,
    UNREADABLE,
    Pixels,
    check_size,
    decode_image,
    has_several_pages,
    list_images,
    open_header,
    pages,
)

STILL_SUFFIXES = {*IMAGE_SUFFIXES, ".npy"}
_CHANNEL_COUNTS = (1, 3, 4)
# An array of another shape is a calibration matrix, say, or has its frames along the last axis.
_LEAST_ARRAY_SIDE = 16
_MOST_ARRAY_ASPECT = 4


class Stills(Source):
    """Frames without times. A stack's frames are stills too, as it does not give its rate."""

    def __init__(self, path: Path) -> None:
        self._files = list_images(path, STILL_SUFFIXES) if path.is_dir() else [path]
        if not self._files:
            raise InputError(f"{path} holds no images ({', '.join(sorted(STILL_SUFFIXES))})")
        super().__init__(str(path), len(self._files))

    def __iter__(self) -> Iterator[SourceFrame]:
        number = 0
        for file in self._files:
            for page, image in self._read(file):
                if image is not None:
                    yield SourceFrame(str(file), image, number=number, page=page)
                number += 1

    def _read(self, file: Path) -> Iterator[tuple[int | None, Pixels | None]]:
        """Each page's number and pixels. A lone picture has no number, and a bad one no pixels."""
        try:
            if file.suffix.lower() == ".npy":
                yield from enumerate(_array_frames(file))
            elif is_stack(file):
                yield from enumerate(self._pages(file))
            else:
                yield None, decode_image(file.read_bytes(), keep_size=False)
        except (InputError, OSError) as error:
            self.skip(f"{file}: {getattr(error, 'strerror', error)}")
            yield None, None

    def _pages(self, file: Path) -> Iterator[Pixels | None]:
        with open_header(file) as header:
            for number, page in enumerate(pages(header)):
                try:
                    yield _page_pixels(file, page)
                except (OSError, ValueError) as error:
                    reason = error if isinstance(error, InputError) else UNREADABLE
                    self.skip(f"{file}, page {number}: {reason}")
                    yield None


def is_stack(file: Path) -> bool:
    """Whether the file's frames have page numbers."""
    if file.suffix.lower() == ".npy":
        return True
    if file.suffix.lower() in (".jpg", ".jpeg"):  # the commonest case saves opening it twice
        return False
    try:
        with open_header(file) as header:
            return has_several_pages(header)
    except InputError:  # reading it will say why
        return False


def _page_pixels(file: Path, page: PIL.Image.Image) -> Pixels:
    check_size(page.height, page.width)
    if page.mode in ("L", "F") or page.mode.startswith("I"):
        return _native(np.asarray(page))
    if page.format != "TIFF":
        return _native(np.asarray(page.convert("RGB"))[..., ::-1])
    # Pillow would cut colour to 8 bits. OpenCV seeks from the first page, so it is slower.
    _, images = cv2.imreadmulti(str(file), page.tell(), 1, flags=cv2.IMREAD_UNCHANGED)
    if not images:
        raise InputError(UNREADABLE)
    return images[0]


def _array_frames(file: Path) -> Iterator[Pixels]:
    try:
        array = np.lib.format.open_memmap(file, "r")  # never unpickles, and reads as it goes
    except ValueError as error:
        raise InputError(f"it is not a whole array of numbers: {one_line(error)}") from None
    stack: Pixels = array
    if stack.ndim == 2 or (stack.ndim == 3 and stack.shape[2] in _CHANNEL_COUNTS):
        stack = stack[None]
    if stack.ndim == 4 and stack.shape[1] in _CHANNEL_COUNTS:  # torch's order
        stack = np.moveaxis(stack, 1, 3)
    sides = stack.shape[1:3]
    if (
        stack.ndim not in (3, 4)
        or stack.dtype.kind not in "uif"
        or min(sides) < max(_LEAST_ARRAY_SIDE, max(sides) / _MOST_ARRAY_ASPECT)
    ):
        raise InputError(
            f"an array of {array.dtype} in the shape {array.shape} is not frames; "
            "save numbers as (rows, columns) or (frames, rows, columns)"
        )
    check_size(*sides)
    return map(_native, stack)


def _native(pixels: Pixels) -> Pixels:
    return np.array(pixels, pixels.dtype.newbyteorder("="), order="C")
