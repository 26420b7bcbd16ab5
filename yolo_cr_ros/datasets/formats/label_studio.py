"""Label Studio's own "JSON" and "JSON-MIN" exports: a list of tasks, with boxes in percent."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from yolo_cr_ros.datasets.formats.parsing import bounds, parsing, turned
from yolo_cr_ros.datasets.frames import LabelledImage, Labels
from yolo_cr_ros.datasets.locating import listed_path, locate_images, usual_folders
from yolo_cr_ros.datasets.options import Split
from yolo_cr_ros.io.truth import Box
from yolo_cr_ros.thermal.images import IMAGE_SUFFIXES

_LABEL_KEYS = ("rectanglelabels", "polygonlabels", "labels")


def read_label_studio(file: Path, _: Split, problems: Counter[str]) -> Labels:
    listed = []
    boxes = []
    with parsing(file, "Label Studio"):
        for task in json.loads(file.read_bytes()):
            regions = _regions(task)
            if regions is None:
                problems["tasks that nobody has labelled left out"] += 1
                continue
            listed.append(listed_path(_image_url(task.get("data", task))))
            boxes.append([box for box in map(_box, regions) if box])
    paths = locate_images(listed, usual_folders(file.parent))
    return Labels([LabelledImage(*pair) for pair in zip(paths, boxes, strict=True)])


def _image_url(data: dict[str, Any]) -> str:
    """The user chooses the key, so it is known by its value."""
    for value in data.values():
        if isinstance(value, str) and listed_path(value).suffix.lower() in IMAGE_SUFFIXES:
            return value
    raise ValueError(f"a task has no image: {str(data)[:200]}")


def _regions(task: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The shapes of the task's last annotation. A model's predictions are not labels."""
    if "data" not in task:  # JSON-MIN puts them under the name of the labelling control
        if task.get("annotation_id") in (None, ""):
            return None
        lists = [value for value in task.values() if isinstance(value, list)]
        return [region for each in lists for region in each if isinstance(region, dict)]
    done = [each for each in task.get("annotations", ()) if not each.get("was_cancelled")]
    return [result | result.get("value", {}) for result in done[-1]["result"]] if done else None


def _box(region: dict[str, Any]) -> Box | None:
    names = next((region[key] for key in _LABEL_KEYS if region.get(key)), None)
    if not names or not ("points" in region or "height" in region):
        return None
    x_scale = float(region["original_width"]) / 100
    y_scale = float(region["original_height"]) / 100
    if "points" in region:
        xy = [value for x, y in region["points"] for value in (x * x_scale, y * y_scale)]
        return Box(names[0], bounds(xy))
    x, y, width, height = (float(region[key]) for key in ("x", "y", "width", "height"))
    xyxy = (x * x_scale, y * y_scale, (x + width) * x_scale, (y + height) * y_scale)
    return Box(names[0], turned(xyxy, float(region.get("rotation") or 0), pivot=xyxy[:2]))
