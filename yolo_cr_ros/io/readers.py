"""Opens any input as a source of frames."""

from pathlib import Path

from yolo_cr_ros.errors import InputError, require
from yolo_cr_ros.io.flir_sequence import FLIR_SUFFIXES, FlirSequence
from yolo_cr_ros.io.source import Source
from yolo_cr_ros.io.stills import STILL_SUFFIXES, Stills

_BAG_ENDINGS = (".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd", ".db3.zstd")


def is_bag(path: Path) -> bool:
    """Whether this is a bag's file, or a folder with one directly in it."""
    files = path.glob("*") if path.is_dir() else [path]
    return any(file.name.lower().endswith(_BAG_ENDINGS) for file in files)


def is_stills(path: Path) -> bool:
    """Whether this is an image, a stack or a folder of them, whose frames have no times."""
    return not is_bag(path) and (path.is_dir() or path.suffix.lower() in STILL_SUFFIXES)


def require_bags() -> None:
    require("reading or writing a bag", "bags", "rosbags", "mcap")


def open_source(path: Path, topic: str | None = None) -> Source:
    """Open an image, a stack, a folder of those, a video, a FLIR sequence or a bag.

    Args:
        path: The file or folder.
        topic: A bag's image topic, where it has several.
    """
    try:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if is_stills(path):
            return Stills(path)
        if is_bag(path):
            require_bags()
            from yolo_cr_ros.io.bags.images import BagImages

            return BagImages(path, topic)
        if path.suffix.lower() in FLIR_SUFFIXES:
            return FlirSequence(path)
        from yolo_cr_ros.io.video import Video  # FFmpeg takes a while to load

        return Video(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
