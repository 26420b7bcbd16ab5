"""The YOLO layout: data.yaml, images/ and one text file of boxes for each image in labels/."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from yolo_cr_ros.datasets.frames import LabelledImage
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.truth import Box
from yolo_cr_ros.thermal.images import image_size, list_images

_LABEL_FOLDERS = ("labels", "Labels", "LABELS")


def read_yolo(file: Path, splits: list[str], problems: Counter[str]) -> Iterator[LabelledImage]:
    """Each image's path and boxes, from the first of `splits` that `file` lists."""
    try:
        # BaseLoader keeps a class called "no" or "1.0" as the text that it is.
        document = yaml.load(file.read_bytes(), yaml.BaseLoader) or {}
        config = {key.lower(): value for key, value in document.items()}
        names = config["names"]
        if isinstance(names, str):
            raise ValueError("names is one string")
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        classes = {int(index): name for index, name in pairs}
    except (yaml.YAMLError, AttributeError, KeyError, ValueError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"{file} is not YAML with a list of class `names`: {reason}") from None
    listed = next((config[split] for split in splits if config.get(split)), None)
    if listed is None:
        raise InputError(f"{file} has no `{splits[0]}` entry")

    entries = listed if isinstance(listed, list) else [listed]
    labels = {path: _label_file(path) for entry in entries for path in _images(file, config, entry)}
    if labels and not any(label.is_file() for label in labels.values()):
        raise InputError(
            f"no image of {file} has a label file, such as {next(iter(labels.values()))}; "
            "if they are all background, create that file empty"
        )
    for path, label in labels.items():
        try:
            rows, columns = image_size(path)
        except InputError:
            problems["missing or corrupt images"] += 1
            continue
        yield LabelledImage(path, _boxes(label, classes, rows, columns))


def _images(file: Path, config: dict[str, Any], entry: str) -> list[Path]:
    relative = PureWindowsPath(entry).as_posix()
    root = file.parent / Path(config.get("path", "")).expanduser()
    # Exports often carry another machine's `path`, or Roboflow's needless "../".
    places = [root / relative, file.parent / relative, file.parent / relative.removeprefix("../")]
    place = next((place for place in places if place.exists()), None)
    if place is None:
        raise InputError(f"{file} lists '{entry}', but {places[0]} does not exist")
    if place.is_dir():
        return list_images(place)
    return [place.parent / line.strip() for line in _lines(place) if line.strip()]


def _label_file(image: Path) -> Path:
    """In labels/ beside the nearest images/, in any letter case, or else beside the image."""
    image = image.absolute()
    images = next((folder for folder in image.parents if folder.name.lower() == "images"), None)
    twins = (
        [images.with_name(name) / image.relative_to(images) for name in _LABEL_FOLDERS]
        if images
        else []
    )
    places = [place.with_suffix(suffix) for place in (*twins, image) for suffix in (".txt", ".TXT")]
    return next((place for place in places if place.is_file()), places[0])


def _lines(file: Path) -> list[str]:
    try:
        return file.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text; save it as UTF-8") from None


def _is_polygon(numbers: list[float]) -> bool:
    return len(numbers) >= 6 and len(numbers) % 2 == 0


def _polygon_bounds(corners: list[float]) -> list[float]:
    (left, right), (top, bottom) = (
        (min(axis), max(axis)) for axis in (corners[::2], corners[1::2])
    )
    return [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]


def _boxes(file: Path, classes: dict[int, str], rows: int, columns: int) -> list[Box]:
    boxes = []
    for number, line in enumerate(_lines(file) if file.is_file() else [], 1):
        fields = line.partition("#")[0].split()
        if not fields:
            continue
        where = f"{file}, line {number}"
        try:
            index, *numbers = map(float, fields)
            x, y, width, height = _polygon_bounds(numbers) if _is_polygon(numbers) else numbers
        except ValueError:
            raise InputError(
                f"{where}: expected five numbers between spaces, 'class x y width height', "
                f"but found {line[:80]!r}"
            ) from None
        if index not in classes:
            raise InputError(f"{where}: class {fields[0]} is not among data.yaml's names")
        if max(x, y, width, height) > 1.5:
            raise InputError(f"{where}: coordinates must be fractions of the image, not pixels")
        left, top = (x - width / 2) * columns, (y - height / 2) * rows
        boxes.append(
            Box(classes[int(index)], (left, top, left + width * columns, top + height * rows))
        )
    return boxes
