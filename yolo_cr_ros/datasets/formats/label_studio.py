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
    labelled = {}
    with parsing(file, "Label Studio"):
        tasks = json.loads(file.read_bytes())
        # JSON-MIN has a row for each of a task's annotations. The last one replaces the others.
        for task in sorted(tasks, key=lambda task: int(task.get("annotation_id") or 0)):
            regions = _regions(task)
            if regions is None:
                problems["tasks that nobody has labelled left out"] += 1
                continue
            boxes = [box for box in map(_box, regions) if box]
            labelled[listed_path(_image_url(task.get("data", task)))] = boxes, _size(regions)
    paths = locate_images(list(labelled), usual_folders(file.parent))
    images = zip(paths, labelled.values(), strict=True)
    return Labels([LabelledImage(path, boxes, size=size) for path, (boxes, size) in images])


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


def _size(regions: list[dict[str, Any]]) -> tuple[int, int]:
    """The rows and columns that were labelled, which only a shape gives."""
    for region in regions:
        if region.get("original_height") and region.get("original_width"):
            return int(float(region["original_height"])), int(float(region["original_width"]))
    return 0, 0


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
