"""COCO annotation files, FLIR's among them."""

import json
from pathlib import Path, PureWindowsPath
from typing import Any

from yolo_cr_ros.datasets.frames import Box
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.thermal.images import natural_order


def read_coco(file: Path) -> list[tuple[Path, list[Box]]]:
    """Each image's path and boxes, in video order."""
    try:
        document = json.loads(file.read_bytes())
        names = {str(entry["id"]): str(entry["name"]) for entry in document["categories"]}
        # A Windows path splits at either kind of slash.
        paths = {
            str(image["id"]): Path(PureWindowsPath(image["file_name"]).as_posix())
            for image in document["images"]
        }
        if len(paths) < len(document["images"]):
            raise ValueError("two images have the same id")
        boxes: dict[str, list[Box]] = {image_id: [] for image_id in paths}
        for annotation in document["annotations"]:
            image_id = str(annotation["image_id"])
            if image_id not in boxes:
                raise ValueError(f"an annotation is for image {image_id}, which is not listed")
            boxes[image_id].append(_box(annotation, names))
    except KeyError as error:
        raise InputError(f"{file} is not a COCO file: {error} is missing") from None
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is not a valid COCO file: {error}") from None

    folder = _image_folder(file, list(paths.values()))
    images = [(folder / path, boxes[image_id]) for image_id, path in paths.items()]
    return sorted(images, key=lambda image: natural_order(image[0]))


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
    places = [here / split, above / split, above / "images" / split, here]
    places += [here / "images", here / "data", above / "images", above]
    sample = paths[:: len(paths) // 20 + 1]
    return max(places, key=lambda place: sum((place / path).is_file() for path in sample))
