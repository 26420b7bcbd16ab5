"""The lines of one YOLO label file."""

from collections.abc import Mapping
from pathlib import Path

from yolo_cr_ros.datasets.formats.parsing import Corners, bounds, text_lines
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.truth import NO_TRACK, Box

_LARGEST_FRACTION = 1.5  # a box may reach past the picture's edge


def read_boxes(
    file: Path, classes: Mapping[int, str], size: tuple[int, int], keypoints: bool
) -> list[Box]:
    """Boxes in the pixels of an image of `size`, which is rows and columns."""
    rows, columns = size
    boxes = []
    for number, line in enumerate(text_lines(file), 1):
        fields = line.partition("#")[0].split()
        if not fields:
            continue
        where = f"{file}, line {number}"
        try:
            index = float(fields[0])
            (left, top, right, bottom), track = _shape(fields[1:5] if keypoints else fields[1:])
        except ValueError:
            raise InputError(
                f"{where}: expected five numbers between spaces, 'class x y width height', "
                f"but found {line[:80]!r}"
            ) from None
        if index not in classes:
            raise InputError(f"{where}: class {fields[0]} is not among the {len(classes)} names")
        centre_and_size = ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
        if max(centre_and_size) > _LARGEST_FRACTION:
            raise InputError(f"{where}: coordinates must be fractions of the image, not pixels")
        xyxy = (left * columns, top * rows, right * columns, bottom * rows)
        boxes.append(Box(classes[int(index)], xyxy, track=track))
    return boxes


def _shape(fields: list[str]) -> tuple[Corners, int]:
    """A centre and a size, or a polygon. One more column is CVAT's track id, or a model's score."""
    numbers = [float(field) for field in fields]
    track = NO_TRACK
    if len(numbers) % 2:
        extra = numbers.pop()
        is_score = "." in fields[-1] and extra <= 1
        track = NO_TRACK if is_score or not extra.is_integer() else int(extra)
    if len(numbers) > 4:
        return bounds(numbers), track
    x, y, width, height = numbers
    return (x - width / 2, y - height / 2, x + width / 2, y + height / 2), track
