"""YOLO's text files: one for each image, with a line of fractions for each box.

The images and class names come from Ultralytics' data.yaml, from Darknet's obj.data, or from a
folder with a list of classes.
"""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from yolo_cr_ros.datasets.formats.parsing import child, class_list, files_under, text_lines
from yolo_cr_ros.datasets.formats.yolo_lines import read_boxes
from yolo_cr_ros.datasets.frames import LabelledImage, Labels
from yolo_cr_ros.datasets.locating import listed_path, locate_images, usual_folders
from yolo_cr_ros.datasets.names import as_uploaded, our_name
from yolo_cr_ros.datasets.options import Split
from yolo_cr_ros.datasets.splits import SPLIT_WORDS, files_of_split, split_words
from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.thermal.images import IMAGE_SUFFIXES, image_size, list_images

CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
CONFIGS = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
_IMAGE_FOLDERS = ("images", "jpegimages")
_LABEL_FOLDERS = ("labels", "Labels", "LABELS")


def read_yolo_yaml(file: Path, split: Split, problems: Counter[str]) -> Labels:
    config, classes = _read_config(file)
    labels = _label_files(_images_of_split(file, config, split), file.parent)
    return _read_labels(file, labels, classes, problems, "kpt_shape" in config)


def read_darknet(file: Path, split: Split, problems: Counter[str]) -> Labels:
    """obj.data, as in CVAT's "YOLO 1.1"."""
    pairs = (line.partition("=") for line in text_lines(file))
    config = {key.strip().lower(): value.strip() for key, _, value in pairs}
    names = _resolve(file, listed_path(config.get("names") or "obj.names"))
    if names is None:
        raise InputError(f"the list of class `names` that {file} needs is not there")
    labels = _label_files(_images_of_split(file, config, split), file.parent)
    return _read_labels(file, labels, dict(enumerate(class_list(names))), problems)


def read_yolo_folder(folder: Path, split: Split, problems: Counter[str]) -> Labels:
    """As Label Studio and labelImg write it, or one split's folder under a data.yaml."""
    names = class_file(folder)
    assert names, "the folder was recognised by this file"
    config: dict[str, Any] = {}
    if names.name.lower() in CONFIGS:
        config, classes = _read_config(names)
    else:
        classes = dict(enumerate(class_list(names)))
    texts = [file for file in files_under(folder, ".txt") if file.name.lower() not in CLASS_LISTS]
    if texts and all(our_name(file) or as_uploaded(file) != file for file in texts):
        # Label Studio writes a file for each task, and may leave the images out or rename them.
        texts = files_of_split(texts, folder, split)
        names_in_folder = [PurePosixPath(file.relative_to(folder)) for file in texts]
        images = locate_images(
            names_in_folder, usual_folders(texts[0].parent) + usual_folders(folder)
        )
        labels = dict(zip(images, texts, strict=True))
    else:
        labels = _label_files(files_of_split(list_images(folder), folder, split), folder)
    return _read_labels(names, labels, classes, problems, "kpt_shape" in config)


def class_file(folder: Path) -> Path | None:
    """What names the classes for the text files in this folder."""
    if own := child(folder, *CLASS_LISTS):
        return own
    labels = child(folder, "labels")
    if labels is None or not labels.is_dir():
        return None
    return child(labels, *CLASS_LISTS) or child(folder.absolute().parent, *CONFIGS, *CLASS_LISTS)


def _read_config(file: Path) -> tuple[dict[str, Any], dict[int, str]]:
    try:
        # BaseLoader keeps a class called "no" or "1.0" as the text that it is.
        document = yaml.load(file.read_bytes(), yaml.BaseLoader) or {}
        config = {key.lower(): value for key, value in document.items()}
        names = config["names"]
        if isinstance(names, str):
            raise ValueError("names is one string")
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        classes = {int(index): name.strip() for index, name in pairs}
        if not all(classes.values()):
            raise ValueError("a class has no name")
    except (yaml.YAMLError, AttributeError, KeyError, ValueError) as error:
        reason = one_line(error)
        raise InputError(f"{file} is not YAML with a list of class `names`: {reason}") from None
    return config, classes


def _images_of_split(file: Path, config: Mapping[str, Any], split: Split) -> list[Path]:
    root = listed_path(os.path.expanduser(str(config.get("path") or ".")))
    given = {
        key: [
            root / listed_path(str(each))
            for each in (value if isinstance(value, list) else [value])
        ]
        for key, value in config.items()
        if key != "names" and value not in ("", "null", "~", [])
    }
    if given.keys() & SPLIT_WORDS:
        keys = [word for word in split_words(split) if word in given]
        # Roboflow lists all three splits, even empty ones. Test may stand in for val; train not.
        there = [key for key in keys if "train" not in key and _resolve(file, given[key][0])]
        entries = given[(there or keys)[0]] if keys else []
    else:  # CVAT lets users name their subsets
        entries = [entry for each in given.values() for entry in each if entry.suffix == ".txt"]
    if not entries:
        raise InputError(f"{file} has no `{split}` entry")
    return [image for entry in entries for image in _entry_images(file, entry)]


def _entry_images(config: Path, entry: PurePosixPath) -> list[Path]:
    """An entry is a folder, an image, or a text file that lists images."""
    place = _resolve(config, entry)
    if place is None:
        raise InputError(
            f"{config} lists '{entry}', which does not exist there or beside the file; "
            "correct it, or choose another split"
        )
    if place.is_dir():
        return list_images(place)
    if place.suffix.lower() in IMAGE_SUFFIXES:
        return [place]
    listed = [listed_path(line) for line in text_lines(place) if line.strip()]
    return locate_images(listed, [place.parent, config.parent, *usual_folders(place.parent)])


def _resolve(config: Path, listed: PurePosixPath) -> Path | None:
    """Exports carry another machine's folders, Roboflow's "../" or CVAT's "data/" in front.

    So the longest end of the path that exists beside the file is taken. It must keep the folder
    that names the split: without that, images/ would be every split's.
    """
    parts = listed.parts
    splits = [index for index, part in enumerate(parts) if part.lower() in SPLIT_WORDS]
    last_start = splits[-1] if splits else max(len(parts) - 1, 0)
    ends = (config.parent.joinpath(*parts[start:]) for start in range(last_start + 1))
    places = [place for place in ends if os.path.exists(place)]
    # A neighbouring download may answer to "../train" too, so what is beside the file comes first.
    beside = [place for place in places if ".." not in place.parts[len(config.parent.parts) :]]
    return next(iter(beside or places), None)


def _read_labels(
    source: Path,
    labels: Mapping[Path, Path],
    classes: Mapping[int, str],
    problems: Counter[str],
    keypoints: bool = False,
) -> Labels:
    """`labels` has each image's text file, which does not exist for an image of background."""
    if any(map(Path.is_file, labels)) and not any(map(Path.is_file, labels.values())):
        raise InputError(
            f"no image of {source} has a label file, such as {next(iter(labels.values()))}; "
            "if they are all background, create that file empty"
        )
    found = []
    for image, label in labels.items():
        if not image.is_file():
            found.append(LabelledImage(image, []))  # it is counted with the other layouts' ones
            continue
        try:
            size = image_size(image)
        except InputError:
            problems["corrupt images"] += 1
            continue
        boxes = read_boxes(label, classes, size, keypoints) if label.is_file() else []
        found.append(LabelledImage(image, boxes))
    return Labels(found, list(classes.values()))


def _label_files(images: Sequence[Path], export: Path) -> dict[Path, Path]:
    """A mined image may lie outside the export, so its labels are found by its name."""
    mined = {}
    if any(map(our_name, images)):
        mined = {our_name(file): file for file in files_under(export, ".txt") if our_name(file)}
    listing = cache(lambda folder: {file.name.lower(): file for file in folder.glob("*")})
    return {image: mined.get(our_name(image)) or _label_file(image, listing) for image in images}


def _label_file(image: Path, listing: Callable[[Path], Mapping[str, Path]]) -> Path:
    """In labels/ beside the nearest images/, or else beside the image, in any letter case.

    `listing` gives a folder's files by their names in lower case.
    """
    image = image.absolute()
    twins = []
    for folder in image.parents:
        if folder.name.lower() in _IMAGE_FOLDERS:
            twins = [folder.with_name(name) / image.relative_to(folder) for name in _LABEL_FOLDERS]
            break
    twins += [image, image.parent / "labels" / image.name]
    places = [twin.with_suffix(".txt") for twin in twins]
    for place in places:
        if found := place if place.is_file() else listing(place.parent).get(place.name.lower()):
            return found
    return places[0]
