"""MOTChallenge: a folder for each clip, with gt/gt.txt and the frames in img1/."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from yolo_cr_ros.datasets.formats.parsing import child, class_list, parsing, text_lines
from yolo_cr_ros.datasets.frames import LabelledImage, Labels, Place
from yolo_cr_ros.datasets.names import named_position
from yolo_cr_ros.datasets.options import Split
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.truth import NO_TRACK, Box
from yolo_cr_ros.thermal.images import list_images

# The benchmark's own classes, for a clip that has no labels.txt.
_BENCHMARK_CLASSES = {1: "person", 3: "car", 4: "bike", 5: "motor"}
_PERSON_LOOKALIKES = (2, 7, 8, 12, 13)  # riders, seated people, posters, reflections and crowds
_LAST_BENCHMARK_CLASS = 13
_HEADING = re.compile(r"(?i)#?\s*frame|#(\s|$)|sep=")  # or a comment
_MOT15_COLUMNS = 10  # it ends in world coordinates, where later files have a class


def read_mot(file: Path, _: Split, problems: Counter[str]) -> Labels:
    """`file` is the clip's gt.txt."""
    clip = file.absolute().parent.parent if file.parent.name.lower() == "gt" else file.parent
    names_file = child(file.parent, "labels.txt")
    names = class_list(names_file) if names_file else []
    info_file = child(clip, "seqinfo.ini")
    pairs = (line.partition("=") for line in (text_lines(info_file) if info_file else ()))
    info = {key.strip().lower(): value.strip() for key, _, value in pairs}
    with parsing(info_file or file, "MOTChallenge"):
        rate = float(info.get("framerate") or 0)
        size = int(info.get("imheight") or 0), int(info.get("imwidth") or 0)

    boxes = _read_boxes(file, names)
    folder = child(clip, info.get("imdir", "img1").lower(), "img1", "img", "images")
    images = list_images(folder) if folder else []
    if not images:
        raise InputError(f"{clip} has no frames in img1/; export the labels with their images")
    frames = _numbered(images, set(boxes), from_cvat=bool(names_file and not info_file))
    problems["missing images"] += len(boxes.keys() - frames.keys())
    found = [
        LabelledImage(
            path, boxes[number], Place(str(clip), number, rate if rate > 0 else None), size
        )
        for number, path in frames.items()
    ]
    if any(map(named_position, images)) and not info_file:  # their names know better
        found = [each._replace(place=None) for each in found]
    return Labels(found, names or ["person"])


def _numbered(images: list[Path], labelled: set[int], from_cvat: bool) -> dict[int, Path]:
    """Frames go by the numbers that they are named with, or else count from 1 in their order."""
    if all(image.stem.isdecimal() for image in images):
        frames = {int(image.stem): image for image in images}
        if 0 not in frames or 0 in labelled or (from_cvat and labelled <= frames.keys()):
            return frames
    return dict(enumerate(sorted(images, key=str) if from_cvat else images, 1))


def _read_boxes(file: Path, names: list[str]) -> defaultdict[int, list[Box]]:
    boxes = defaultdict(list)
    for number, line in enumerate(text_lines(file), 1):
        # Commas may only separate: a decimal comma would shift every column after it.
        separator = next((each for each in ";\t," if each in line), None)
        fields = [field.strip(' "') for field in line.split(separator)]
        while fields and not fields[-1]:
            fields.pop()
        if not fields or _HEADING.match(fields[0]):
            continue
        where = f"{file}, line {number}"
        try:
            frame, track, left, top, width, height, *rest = map(float, fields)
            kind = int(rest[1]) if len(rest) > 1 and len(fields) != _MOT15_COLUMNS else -1
            if len(fields) == _MOT15_COLUMNS and names and rest[1].is_integer():
                kind = int(rest[1])
            frame_number = int(frame)
            track_id = max(int(track), NO_TRACK)
        except (ValueError, OverflowError):
            raise InputError(
                f"{where}: expected 'frame,id,left,top,width,height,scored,class', "
                f"but found {line[:80]!r}"
            ) from None
        scored = not rest or rest[0] != 0
        label = _label(kind, names, scored, where)
        if label:
            ignored = not scored or (not names and kind in _PERSON_LOOKALIKES)
            xyxy = (left, top, left + width, top + height)
            boxes[frame_number].append(Box(label, xyxy, ignored, track_id))
    return boxes


def _label(kind: int, names: list[str], scored: bool, where: str) -> str | None:
    """None for the benchmark's occluders and unscored vehicles, which it labels in part."""
    if kind == -1 and len(names) <= 1:
        return names[0] if names else "person"
    if not 1 <= kind <= (len(names) or _LAST_BENCHMARK_CLASS):
        raise InputError(
            f"{where}: class {kind} is not named in gt/labels.txt, which counts from 1"
        )
    if names:
        return names[kind - 1]
    if kind == 1 or kind in _PERSON_LOOKALIKES:
        return "person"
    return _BENCHMARK_CLASSES.get(kind) if scored else None
