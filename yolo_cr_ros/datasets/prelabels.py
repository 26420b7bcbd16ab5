"""Writes frames with a model's boxes, for people to correct in CVAT or Label Studio."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from yolo_cr_ros.datasets.names import frame_name
from yolo_cr_ros.datasets.originals import IMAGE_FOLDER, RAW_FOLDER
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.files import staged
from yolo_cr_ros.thermal.images import Grey, Pixels, write_image

COCO_FILE = "coco.json"
_CVAT_LABELS = "cvat_labels.json"
_STUDIO_TASKS = "label_studio.json"
_STUDIO_INTERFACE = "label_studio.xml"
TOOL_FILES = (_CVAT_LABELS, _STUDIO_TASKS, _STUDIO_INTERFACE)


@dataclass(frozen=True, eq=False)
class Prelabelled:
    """A frame to be labelled, with what a model found in it."""

    recording: str  # the path of its bag, video or folder
    number: int  # its place there
    grey: Grey  # the whole frame's rendering
    raw: Pixels  # as the camera sent it
    detections: Detections
    details: Mapping[str, Any] = field(default_factory=dict)  # more keys for its entry in coco.json


def write_prelabels(
    folder: Path, frames: Iterable[Prelabelled], classes: Sequence[str], model: str
) -> int:
    """Write a folder to be labelled, and return its number of frames.

    Args:
        folder: Gets its name only when it is complete. docs/labels.md lists what it holds.
        frames: Read one at a time, so they need not fit in memory.
        classes: The labels to offer, which include those of all the detections.
        model: The name of the model that made the boxes.
    """
    entries: list[tuple[dict[str, Any], Detections]] = []
    with staged(folder) as draft:
        (draft / IMAGE_FOLDER).mkdir(parents=True)
        for frame in frames:
            name = frame_name(frame.recording, frame.number)
            write_image(draft / IMAGE_FOLDER / f"{name}.png", frame.grey)
            if frame.raw.dtype != np.uint8:
                write_image(draft / RAW_FOLDER / f"{name}.tiff", frame.raw)
            rows, columns = frame.grey.shape
            image = {"id": len(entries) + 1, "file_name": f"{name}.png"}
            image |= {"width": columns, "height": rows}
            entries.append(({**frame.details, **image}, frame.detections))
        documents = {
            COCO_FILE: _coco(entries, classes, model),
            _CVAT_LABELS: [{"name": name, "type": "any", "attributes": []} for name in classes],
            _STUDIO_TASKS: [_label_studio_task(*entry, model) for entry in entries],
        }
        for name, document in documents.items():
            (draft / name).write_text(json.dumps(document, indent=1) + "\n")
        (draft / _STUDIO_INTERFACE).write_text(_label_studio_interface(classes), "utf-8")
    return len(entries)


def _coco(
    entries: list[tuple[dict[str, Any], Detections]], classes: Sequence[str], model: str
) -> dict[str, Any]:
    category_ids = {name: number for number, name in enumerate(classes, 1)}  # to CVAT, 0 is "none"
    annotations: list[dict[str, Any]] = []
    for image, found in entries:
        for bbox, score, label in _rows(found):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image["id"],
                    "category_id": category_ids[label],
                    "bbox": bbox,
                    "area": round(bbox[2] * bbox[3], 2),
                    "segmentation": [],
                    "iscrowd": 0,
                    "score": score,
                    "model_labelled": True,
                }
            )
    return {
        "info": {"description": f"Model-labelled by {model}; no person has checked these boxes."},
        "licenses": [],
        "categories": [
            {"id": number, "name": name, "supercategory": ""}
            for name, number in category_ids.items()
        ],
        "images": [image for image, _ in entries],
        "annotations": annotations,
    }


def _label_studio_task(image: dict[str, Any], found: Detections, model: str) -> dict[str, Any]:
    """Label Studio imports no COCO. Its own boxes are in percent, and a model's are predictions."""
    columns = image["width"]
    rows = image["height"]
    regions = [
        {
            "id": f"{image['id']}_{number}",
            "type": "rectanglelabels",
            "from_name": "label",
            "to_name": "image",
            "original_width": columns,
            "original_height": rows,
            "score": score,
            "value": {
                "x": 100 * x / columns,
                "y": 100 * y / rows,
                "width": 100 * width / columns,
                "height": 100 * height / rows,
                "rotation": 0,
                "rectanglelabels": [label],
            },
        }
        for number, ((x, y, width, height), score, label) in enumerate(_rows(found))
    ]
    return {
        "data": {"image": f"/data/local-files/?d={IMAGE_FOLDER}/{image['file_name']}"},
        "predictions": [{"model_version": f"model-labelled by {model}", "result": regions}],
    }


def _label_studio_interface(classes: Sequence[str]) -> str:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image", zoomControl="true")
    labels = ElementTree.SubElement(view, "RectangleLabels", name="label", toName="image")
    for name in classes:
        ElementTree.SubElement(labels, "Label", value=name)
    ElementTree.indent(view)
    return ElementTree.tostring(view, "unicode") + "\n"


def _rows(found: Detections) -> list[tuple[list[float], float, str]]:
    """Each box as left, top, width and height, with its score and label."""
    xywh = found.xyxy.astype(float).round(2)
    xywh[:, 2:] -= xywh[:, :2]
    scores = found.scores.astype(float).round(4)
    return list(zip(xywh.round(2).tolist(), scores.tolist(), found.labels, strict=True))
