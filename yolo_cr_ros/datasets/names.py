"""What an image's file name says about where the frame came from."""

import hashlib
import re
from pathlib import Path

FLIR_NAME = re.compile(r"video-([A-Za-z0-9]+)-frame-(\d+)")
_OUR_NAME = re.compile(r"[A-Za-z0-9]+(?:_[A-Za-z0-9]+)*-([0-9a-f]{8})-frame-(\d+)$")
_CVAT_VIDEO_FRAME = re.compile(r"frame_(\d{6})")
_LABEL_STUDIO_PREFIX = re.compile(r"^(?!20\d\d[01]\d[0-3]\d)[0-9a-f]{8}(-|__)(?=.)")  # not a date
_LONGEST_TITLE = 40


def frame_name(recording: str, number: int) -> str:
    """Name a recording's frame. A hash of the whole path keeps same-named recordings apart."""
    title = "_".join(re.findall("[A-Za-z0-9]+", Path(recording).stem[:_LONGEST_TITLE]))
    digest = hashlib.blake2b(bytes(Path(recording).resolve()), digest_size=4).hexdigest()
    return f"{title or 'recording'}-{digest}-frame-{number:06d}"


def our_name(image: Path) -> str | None:
    """The name that `frame_name` gave this image, whatever a tool has put before it."""
    match = _OUR_NAME.search(image.stem)
    return match[0] if match else None


def as_uploaded(image: Path) -> Path:
    """The path without the random prefix that Label Studio gives every file."""
    return image.parent / _LABEL_STUDIO_PREFIX.sub("", image.name)


def named_position(image: Path) -> tuple[str, int] | None:
    """The video and the frame's number in it, where FLIR, CVAT or `frame_name` named the file."""
    if match := FLIR_NAME.search(image.name):
        return match[1], int(match[2])
    if match := _OUR_NAME.search(image.stem):
        return match[1], int(match[2])
    if match := _CVAT_VIDEO_FRAME.fullmatch(as_uploaded(image).stem):
        return str(image.parent), int(match[1])
    return None
