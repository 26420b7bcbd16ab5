"""COCO annotation files: FLIR's, CVAT's, Label Studio's, Roboflow's and the like."""

import json
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from yolo_cr_ros.datasets.formats.parsing import bounds, parsing, turned
from yolo_cr_ros.datasets.frames import LabelledImage, Labels, Place
from yolo_cr_ros.datasets.locating import listed_path, locate_images, usual_folders
from yolo_cr_ros.datasets.options import Split
from yolo_cr_ros.io.truth import NO_TRACK, Box

# An annotation's image and category, by their place among the ids met, its box, whether it is a
# crowd, whether a model made it, and its track.
_ROW = struct.Struct("=II4d??q")
_FAULTS = (KeyError, ValueError, TypeError, struct.error)


class _Annotations:
    """Packs each annotation as it is parsed. As dicts, an hour's drive would take gigabytes."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}

    def pack(self, annotation: dict[str, Any]) -> bytes:
        image, category = (
            self._ids.setdefault(str(annotation[key]), len(self._ids))
            for key in ("image_id", "category_id")
        )
        _, xyxy, crowd, track = _box(annotation)
        by_model = bool(annotation.get("model_labelled"))
        return _ROW.pack(image, category, *xyxy, crowd, by_model, track)

    def pack_if_one(self, entry: dict[str, Any]) -> dict[str, Any] | bytes:
        """For `json`, which gives it every object. A faulty annotation is left for `by_image`."""
        if "image_id" in entry:
            with suppress(*_FAULTS):
                return self.pack(entry)
        return entry

    def by_image(
        self,
        annotations: list[Any],
        images: set[str],
        names: dict[str, str],
        problems: Counter[str],
    ) -> dict[str, "_Boxes"]:
        ids = list(self._ids)
        labels = {self._ids[key]: name for key, name in names.items() if key in self._ids}
        boxes = {image: _Boxes(labels) for image in images}
        for row in annotations:
            try:
                row = row if isinstance(row, bytes) else self.pack(row)
            except _FAULTS as error:
                reason = f"{error} is missing" if isinstance(error, KeyError) else error
                raise ValueError(f"{reason}, in the annotation {str(row)[:200]}") from None
            image, category, *_, by_model, _ = _ROW.unpack(row)
            if ids[image] not in boxes:
                raise ValueError(f"an annotation is for image {ids[image]}, which is not listed")
            if category not in labels:
                raise ValueError(
                    f"category {ids[category]} is not listed, but image {ids[image]} has it"
                )
            boxes[ids[image]].rows += row
            problems["boxes marked as model-labelled"] += by_model
        return boxes


class _Boxes:
    """One image's packed annotations."""

    def __init__(self, labels: dict[int, str]) -> None:
        self.rows = bytearray()
        self._labels = labels

    def __iter__(self) -> Iterator[Box]:
        for _, category, left, top, right, bottom, crowd, _, track in _ROW.iter_unpack(self.rows):
            yield Box(self._labels[category], (left, top, right, bottom), crowd, track)


def read_coco(file: Path, _: Split, problems: Counter[str]) -> Labels:
    with parsing(file, "COCO"):
        annotations = _Annotations()
        document = json.loads(file.read_bytes(), object_hook=annotations.pack_if_one)
        if not isinstance(document, dict):
            raise ValueError("it is a list, as CreateML's files are; export the labels as COCO")
        names = _category_names(document["categories"])
        entries = document["images"]
        image_ids = {str(entry["id"]) for entry in entries}
        if len(image_ids) < len(entries):
            raise ValueError("two images have the same id")
        boxes = annotations.by_image(document.pop("annotations"), image_ids, names, problems)

        # As in instances_train2017.json, instances_night_drive.json or val.json.
        subsets = (file.stem.rpartition("_")[2], file.stem.partition("_")[2])
        listed = [listed_path(entry["file_name"]) for entry in entries]
        for name, count in Counter(listed).items():
            if count > 1:
                raise ValueError(
                    f"{name} is listed twice; list it once or, if its Label Studio task has "
                    "several annotations, export as JSON"
                )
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


def _box(annotation: dict[str, Any]) -> Box:
    """Without its label, as the categories may come later in the file."""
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
    return Box("", xyxy, bool(crowd or ignored), track)


def _place(file: Path, image: dict[str, Any]) -> Place | None:
    """Tracking data sets add these two keys."""
    if image.get("video_id") is None or not isinstance(image.get("frame_id"), int):
        return None
    return Place(f"{file}/{image['video_id']}", image["frame_id"])


def _size(image: dict[str, Any]) -> tuple[int, int]:
    return int(float(image.get("height") or 0)), int(float(image.get("width") or 0))
