"""COCO annotation files, FLIR's among them."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from yolo_cr_ros.datasets.frames import LabelledImage
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.truth import Box
from yolo_cr_ros.thermal.images import image_size, natural_order


class _Listed(NamedTuple):
    path: Path
    size: tuple[int, int]
    boxes: list[Box]


def read_coco(file: Path, problems: Counter[str]) -> Iterator[LabelledImage]:
    """Each image's path and boxes, in video order."""
    entry: Any = None  # the one being read, for the error message
    names, images = {}, {}
    try:
        document = json.loads(file.read_bytes())
        for entry in document["categories"]:
            if not isinstance(entry["name"], str) or not entry["name"].strip():
                raise ValueError("a category has no name")
            names[str(entry["id"])] = entry["name"]
        for entry in document["images"]:
            if str(entry["id"]) in images:
                raise ValueError("two images have the same id")
            # A Windows path splits at either kind of slash.
            path = Path(PureWindowsPath(entry["file_name"]).as_posix())
            size = int(entry.get("height") or 0), int(entry.get("width") or 0)
            images[str(entry["id"])] = _Listed(path, size, [])
        for entry in document["annotations"]:
            if str(entry["image_id"]) not in images:
                raise ValueError("an annotation is for an image that is not listed")
            images[str(entry["image_id"])].boxes.append(_box(entry, names))
    except (KeyError, ValueError, TypeError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        where = f", at or after {str(entry)[:200]}" if entry else ""
        raise InputError(f"{file} is not a valid COCO file: {reason}{where}") from None

    folder = _image_folder(file, [image.path for image in images.values()])
    for path, size, boxes in sorted(images.values(), key=lambda image: natural_order(image.path)):
        try:
            resized = all(size) and image_size(folder / path) != size
        except InputError:  # it is counted where its pixels are needed
            resized = False
        if resized:
            problems["images of another size than their labels are for"] += 1
        else:
            yield LabelledImage(folder / path, boxes)


def _box(annotation: dict[str, Any], names: dict[str, str]) -> Box:
    category = str(annotation["category_id"])
    if category not in names:
        raise ValueError(f"an annotation has category {category}, which is not listed")
    x, y, width, height = map(float, annotation["bbox"])
    track = annotation.get("track_id")
    return Box(
        names[category],
        (x, y, x + width, y + height),
        bool(int(annotation.get("iscrowd") or 0)),
        -1 if track is None else int(track),
    )


def _image_folder(file: Path, paths: list[Path]) -> Path:
    """COCO does not say where the images are, so try the places that tools put them."""
    split = file.stem.rpartition("_")[2]  # instances_train2017 -> train2017
    here, above = file.parent, file.parent.parent
    places = [here / split, here / "images" / split, above / split, above / "images" / split, here]
    places += [here / "images", here / "data", above / "images", above]
    sample = paths[:: len(paths) // 20 + 1]
    return max(places, key=lambda place: sum((place / path).is_file() for path in sample))
