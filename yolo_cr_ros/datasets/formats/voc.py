"""Pascal VOC: an XML file for each image, in Annotations/ or beside it."""

from collections import Counter
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element

from yolo_cr_ros.datasets.formats.parsing import (
    child,
    class_list,
    files_under,
    parsing,
    turned,
    xml_root,
)
from yolo_cr_ros.datasets.frames import LabelledImage, Labels
from yolo_cr_ros.datasets.locating import image_folders, listed_path, locate_images, usual_folders
from yolo_cr_ros.datasets.options import Split
from yolo_cr_ros.datasets.splits import SPLIT_WORDS, files_of_split, split_words
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.truth import NO_TRACK, Box
from yolo_cr_ros.thermal.images import list_images


def read_voc(folder: Path, split: Split, problems: Counter[str]) -> Labels:
    """`folder` holds the XML files."""
    images = []
    own_names = []
    listed_names = []
    for file in _files_of_split(folder, split, problems):
        with parsing(file, "Pascal VOC"):
            root = xml_root(file)
            if root.tag != "annotation":
                continue
            boxes = [_box(element, _first_pixel(root)) for element in root.findall("object")]
            rows, columns = (
                int(float(root.findtext(f"size/{side}") or 0)) for side in ("height", "width")
            )
        images.append(LabelledImage(file, boxes, size=(rows, columns)))
        own_names.append(PurePosixPath(file.relative_to(folder)))
        listed_names.append(listed_path(root.findtext("filename") or file.name))

    # Files get renamed in pairs, which leaves <filename> stale, so their own names come first.
    folders = usual_folders(folder)
    folders += {path.parent for path in _split_images(folder, split)}
    choices = [locate_images(names, folders) for names in (own_names, listed_names)]
    paths = max(choices, key=lambda paths: len(set(filter(Path.is_file, paths))))
    return Labels([each._replace(path=path) for each, path in zip(images, paths, strict=True)])


def _files_of_split(folder: Path, split: Split, problems: Counter[str]) -> list[Path]:
    """By the lists in ImageSets/Main, or else by the folders."""
    files = files_under(folder, ".xml")
    sets = child(folder.absolute().parent, "imagesets")
    lists = {file.stem.lower(): file for file in sets.glob("[Mm]ain/*.txt")} if sets else {}
    if not lists.keys() & SPLIT_WORDS:
        stems = {path.stem for path in _split_images(folder, split)}
        return [f for f in files_of_split(files, folder, split) if not stems or f.stem in stems]
    word = next((word for word in split_words(split) if word in lists), None)
    if word is None:
        raise InputError(f"{sets} has no list of the {split} split")
    names = set(class_list(lists[word]))
    chosen = [f for f in files if f.relative_to(folder).with_suffix("").as_posix() in names]
    problems["listed images without an XML file left out"] += len(names) - len(chosen)
    return chosen


def _split_images(folder: Path, split: Split) -> list[Path]:
    """The split's images, where they are in folders such as images/train and the XML is not."""
    for root in image_folders(folder.absolute().parent)[:1]:
        if child(root, *SPLIT_WORDS) and not child(folder, *SPLIT_WORDS):
            return files_of_split(list_images(root), root, split)
    return []


def _first_pixel(root: Element) -> tuple[int, int]:
    """What to take from the near and far edges. Most tools count from 0, but not these two."""
    source = root.findtext("source/database", "").lower()
    if "roboflow" in source:
        return 1, 1
    return (1, 0) if "voc20" in source else (0, 0)


def _box(element: Element, first_pixel: tuple[int, int]) -> Box:
    def text(path: str) -> str:
        if not (found := element.findtext(path, "").strip()):
            raise KeyError(path)
        return found

    near, far = first_pixel
    xyxy = (
        float(text("bndbox/xmin")) - near,
        float(text("bndbox/ymin")) - near,
        float(text("bndbox/xmax")) - far,
        float(text("bndbox/ymax")) - far,
    )
    cvat = {
        each.findtext("name"): each.findtext("value")
        for each in element.findall("attributes/attribute")
    }
    # VOC scores a difficult object as neither a hit nor a miss.
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    xyxy = turned(xyxy, float(cvat.get("rotation") or 0))
    return Box(text("name"), xyxy, difficult, int(cvat.get("track_id") or NO_TRACK))
