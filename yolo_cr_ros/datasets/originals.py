"""Finds the 16-bit original of an 8-bit image."""

import os
from pathlib import Path

from yolo_cr_ros.datasets.names import our_name

# In the folder that `yolo-cr mine` writes.
IMAGE_FOLDER = "images"
RAW_FOLDER = "raw"
_FLIR_RAW_FOLDERS = {"data": "analyticsData", "thermal_8_bit": "thermal_16_bit"}
# An export's images lie at most two folders down, and it may be unpacked beside the mined folder.
_LEVELS_SEARCHED = 4


def find_original(image: Path) -> Path | None:
    if name := our_name(image):
        return find_mined(RAW_FOLDER, f"{name}.tiff", image.parent)
    if folder := _FLIR_RAW_FOLDERS.get(image.parent.name):
        raw = image.parent.parent / folder / f"{image.stem}.tiff"
        return raw if raw.is_file() else None
    return None


def find_mined(folder: str, name: str, near: Path) -> Path | None:
    """A file that `yolo-cr mine` wrote, from an export that lies in or beside its folder.

    Labelling tools never see the raw frames, and may leave the images out of an export. The names
    are unique, so a file of the right name is the right file.
    """
    near = near.resolve()
    for above in [near, *near.parents][:_LEVELS_SEARCHED]:
        if os.path.isfile(above / folder / name):
            return above / folder / name
    for above in near.parents[: _LEVELS_SEARCHED - 1]:
        if found := next(above.glob(f"*/{folder}/{name}"), None):
            return found
    return None
