"""CVAT's own annotations.xml, "for images" or "for video"."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

from yolo_cr_ros.datasets.formats.parsing import Corners, bounds, parsing, turned, xml_root
from yolo_cr_ros.datasets.frames import LabelledImage, Labels
from yolo_cr_ros.datasets.locating import listed_path, locate_images, usual_folders
from yolo_cr_ros.datasets.options import Split
from yolo_cr_ros.datasets.splits import of_split
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.truth import NO_TRACK, Box
from yolo_cr_ros.thermal.images import list_images


def read_cvat(file: Path, split: Split, problems: Counter[str]) -> Labels:
    with parsing(file, "CVAT"):
        root = xml_root(file)
        classes = [name.text or "" for name in root.findall("meta//labels/label/name")]
        if root.find("image") is None:
            return Labels(_video_frames(file, root, problems), classes)
        subsets = defaultdict(list)
        for image in of_split(root.findall("image"), lambda e: e.get("subset", ""), split, file):
            subsets[image.get("subset", "")].append(image)
        images = []
        for subset, elements in subsets.items():
            listed = [listed_path(element.attrib["name"]) for element in elements]
            paths = locate_images(listed, usual_folders(file.parent, subset))
            images += [_image(*pair) for pair in zip(elements, paths, strict=True)]
    return Labels(images, classes)


def _image(element: Element, path: Path) -> LabelledImage:
    boxes = [
        Box(shape.attrib["label"], xyxy, track=int(shape.get("track_id", NO_TRACK)))
        for shape in element
        if (xyxy := _bounds(shape))
    ]
    size = int(element.get("height") or 0), int(element.get("width") or 0)
    return LabelledImage(path, boxes, size=size)


def _video_frames(file: Path, root: Element, problems: Counter[str]) -> list[LabelledImage]:
    """A track lists its shape in every frame, interpolated ones too."""
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise InputError(f"{file} has the tracks of several tasks; export each task by itself")
    boxes = defaultdict(list)
    for track in root.findall("track"):
        for shape in track:
            if shape.get("outside") != "1" and (xyxy := _bounds(shape)):
                box = Box(track.attrib["label"], xyxy, track=int(track.attrib["id"]))
                boxes[int(shape.attrib["frame"])].append(box)

    images = sorted(list_images(file.parent / "images") or list_images(file.parent), key=str)
    if not images:
        raise InputError(f"{file} has no frames in images/ beside it; export it with its images")
    frames = dict(enumerate(images))
    if all(re.fullmatch(r"frame_\d+", image.stem) for image in images):
        frames = {int(image.stem.removeprefix("frame_")): image for image in images}
    problems["missing images"] += len(boxes.keys() - frames.keys())
    return [LabelledImage(path, boxes[number]) for number, path in frames.items()]


def _bounds(shape: Element) -> Corners | None:
    """None for what has no area: tags, points and lines."""

    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    if shape.tag == "box":
        xy = numbers("xtl", "ytl", "xbr", "ybr")
    elif shape.tag == "polygon":
        xy = [float(value) for value in re.split("[,;]", shape.attrib["points"])]
    elif shape.tag == "ellipse":
        x, y, half_width, half_height = numbers("cx", "cy", "rx", "ry")
        xy = [x - half_width, y - half_height, x + half_width, y + half_height]
    elif shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        xy = [left, top, left + width, top + height]
    else:
        return None
    return turned(bounds(xy), float(shape.get("rotation") or 0))
