"""COCO annotation files: FLIR's, CVAT's, Label Studio's, Roboflow's and the like."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from yolo_cr_ros.datasets.formats.parsing import bounds, parsing, turned
from yolo_cr_ros.datasets.frames import LabelledImage, Labels, Place
from yolo_cr_ros.datasets.locating import listed_path, locate_images, usual_folders
from yolo_cr_ros.datasets.options import Split
from yolo_cr_ros.io.truth import NO_TRACK, Box


def read_coco(file: Path, _: Split, problems: Counter[str]) -> Labels:
    with parsing(file, "COCO"):
        document = json.loads(file.read_bytes())
        names = _category_names(document["categories"])
        entries = document["images"]
        boxes: dict[str, list[Box]] = {str(entry["id"]): [] for entry in entries}
        if len(boxes) < len(entries):
            raise ValueError("two images have the same id")
        for annotation in document["annotations"]:
            try:
                if str(annotation["image_id"]) not in boxes:
                    raise ValueError("it is for an image that is not listed")
                boxes[str(annotation["image_id"])].append(_box(annotation, names))
            except (KeyError, ValueError, TypeError) as error:
                reason = f"{error} is missing" if isinstance(error, KeyError) else error
                raise ValueError(f"{reason}, in the annotation {str(annotation)[:200]}") from None
            problems["boxes marked as model-labelled"] += bool(annotation.get("model_labelled"))

        # As in instances_train2017.json, instances_night_drive.json or val.json.
        subsets = (file.stem.rpartition("_")[2], file.stem.partition("_")[2])
        listed = [listed_path(entry["file_name"]) for entry in entries]
        paths = locate_images(listed, usual_folders(file.parent, *subsets))
        images = [
            LabelledImage(path, boxes[str(entry["id"])], _place(file, entry), _size(entry))
            for entry, path in zip(entries, paths, strict=True)
        ]
    return Labels(images, list(names.values()))


def _category_names(categories: list[dict[str, Any]]) -> dict[str, str]:
    for category in categories:
        if not isinstance(category["name"], str) or not category["name"].strip():
            raise ValueError(f"category {category['id']} has no name")
    return {str(category["id"]): category["name"] for category in categories}


def _box(annotation: dict[str, Any], names: dict[str, str]) -> Box:
    category = str(annotation["category_id"])
    if category not in names:
        raise ValueError(f"category {category} is not listed")
    outline = annotation.get("segmentation")
    if not annotation.get("bbox") and outline and isinstance(outline, list):
        xyxy = bounds([float(value) for polygon in outline for value in polygon])
    else:
        x, y, width, height = map(float, annotation["bbox"])
        xyxy = (x, y, x + width, y + height)

    cvat = annotation.get("attributes")
    cvat = cvat if isinstance(cvat, dict) else {}
    # CVAT calls every painted mask a crowd, as COCO has no other way to store one.
    painted = "occluded" in cvat and isinstance(outline, dict)
    crowd = int(annotation.get("iscrowd") or 0) and not painted
    ignored = int(annotation.get("ignore") or 0)
    tracks = (annotation.get("track_id"), cvat.get("track_id"))
    track = next((int(each) for each in tracks if each not in (None, "")), NO_TRACK)
    xyxy = turned(xyxy, float(cvat.get("rotation") or 0))
    return Box(names[category], xyxy, bool(crowd or ignored), track)


def _place(file: Path, image: dict[str, Any]) -> Place | None:
    """Tracking data sets add these two keys."""
    if image.get("video_id") is None or not isinstance(image.get("frame_id"), int):
        return None
    return Place(f"{file}/{image['video_id']}", image["frame_id"])


def _size(image: dict[str, Any]) -> tuple[int, int]:
    return int(float(image.get("height") or 0)), int(float(image.get("width") or 0))
