"""A CSV file with a row for each box, as in Roboflow's "Tensorflow Object Detection" export."""

import csv
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

from yolo_cr_ros.datasets.formats.parsing import text_lines
from yolo_cr_ros.datasets.frames import LabelledImage, Labels
from yolo_cr_ros.datasets.locating import listed_path, locate_images, usual_folders
from yolo_cr_ros.datasets.options import Split
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.truth import Box

_COLUMNS = ("filename", "class", "xmin", "ymin", "xmax", "ymax")


def read_table(file: Path, _: Split, __: Counter[str]) -> Labels:
    lines = text_lines(file)
    start = next((n for n, line in enumerate(lines) if "xmin" in line.lower()), 0)
    heading = "".join(lines[start : start + 1])
    rows = csv.reader(
        lines[start:], delimiter=max(",;\t", key=heading.count), skipinitialspace=True
    )
    header = [name.strip().lower() for name in next(rows, [])]
    if not set(_COLUMNS) <= set(header):
        raise InputError(f"{file} needs a header with the columns {', '.join(_COLUMNS)}")
    boxes: dict[PurePosixPath, list[Box]] = defaultdict(list)
    sizes: dict[PurePosixPath, tuple[int, int]] = defaultdict(lambda: (0, 0))
    for number, row in enumerate(rows, start + 2):
        if not "".join(row).strip():
            continue
        try:
            name, label, *corners = (row[header.index(column)].strip() for column in _COLUMNS)
            image = listed_path(name)
            image_boxes = boxes[image]
            if label or any(corners):  # a row with neither is an image of background
                if not label:
                    raise ValueError
                left, top, right, bottom = map(float, corners)
                image_boxes.append(Box(label, (left, top, right, bottom)))
                cells = dict(zip(header, row, strict=False))
                sizes[image] = _image_size(cells, bottom - top, right - left)
        except (ValueError, IndexError):
            raise InputError(
                f"{file}, line {number}: {row} is not a name, a class and a box"
            ) from None
    paths = locate_images(list(boxes), usual_folders(file.parent))
    images = zip(paths, boxes, strict=True)
    return Labels([LabelledImage(path, boxes[name], size=sizes[name]) for path, name in images])


def _image_size(cells: dict[str, str], box_height: float, box_width: float) -> tuple[int, int]:
    """From the optional columns `height` and `width`, unless those are the box's own."""
    try:
        rows, columns = round(float(cells["height"])), round(float(cells["width"]))
    except (KeyError, ValueError, OverflowError):
        return 0, 0
    is_the_box = abs(rows - box_height) <= 1 and abs(columns - box_width) <= 1
    return (0, 0) if is_the_box else (rows, columns)
