"""LabelMe and the tools that follow it: a JSON file beside each image."""

import json
import math
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

from yolo_cr_ros.datasets.formats.parsing import bounds, files_under, parsing
from yolo_cr_ros.datasets.frames import LabelledImage, Labels
from yolo_cr_ros.datasets.locating import locate_images, usual_folders
from yolo_cr_ros.datasets.options import Split
from yolo_cr_ros.datasets.splits import files_of_split
from yolo_cr_ros.io.truth import Box

_SHAPES_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def read_labelme(folder: Path, split: Split, _: Counter[str]) -> Labels:
    images = []
    for file in files_of_split(files_under(folder, ".json"), folder, split):
        with parsing(file, "LabelMe"):
            document = json.loads(file.read_bytes())
            if "shapes" not in document:
                continue
            shapes = document["shapes"]
            boxes = [_box(s) for s in shapes if s.get("shape_type") not in _SHAPES_WITHOUT_AREA]
            size = int(document.get("imageHeight") or 0), int(document.get("imageWidth") or 0)
        images.append(LabelledImage(file, boxes, size=size))
    names = [PurePosixPath(image.path.relative_to(folder)) for image in images]
    paths = locate_images(names, usual_folders(folder))
    return Labels([each._replace(path=path) for each, path in zip(images, paths, strict=True)])


def _box(shape: dict[str, Any]) -> Box:
    points = shape["points"]
    if shape.get("shape_type") == "circle":  # its centre, and a point on it
        radius = math.dist(*points)
        x, y = points[0]
        points = [(x - radius, y - radius), (x + radius, y + radius)]
    return Box(
        shape["label"].strip(), bounds([float(value) for point in points for value in point])
    )
