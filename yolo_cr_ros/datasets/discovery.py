"""Finds the label files in a folder, and tells their formats apart."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from yolo_cr_ros.datasets.formats.coco import read_coco
from yolo_cr_ros.datasets.formats.cvat import read_cvat
from yolo_cr_ros.datasets.formats.label_studio import read_label_studio
from yolo_cr_ros.datasets.formats.labelme import read_labelme
from yolo_cr_ros.datasets.formats.mot import read_mot
from yolo_cr_ros.datasets.formats.parsing import child
from yolo_cr_ros.datasets.formats.table import read_table
from yolo_cr_ros.datasets.formats.voc import read_voc
from yolo_cr_ros.datasets.formats.yolo import (
    CLASS_LISTS,
    CONFIGS,
    class_file,
    read_darknet,
    read_yolo_folder,
    read_yolo_yaml,
)
from yolo_cr_ros.datasets.frames import Labels
from yolo_cr_ros.datasets.options import Split
from yolo_cr_ros.datasets.prelabels import COCO_FILE, TOOL_FILES
from yolo_cr_ros.datasets.splits import names_a_split
from yolo_cr_ros.thermal.images import natural_order, walk_files

Reader = Callable[[Path, Split, Counter[str]], Labels]

_LEVELS_SEARCHED = 3
_HEAD_BYTES = 1 << 16
_MOST_FILES_OPENED = 50  # of one suffix in one folder
_COCO_NAME = re.compile(r"(.*(coco|annotation|instances).*|(train|val|test).*|labels|result)\.json")
_NOT_BOXES = re.compile(r"(captions|person_keypoints|stuff|panoptic|image_info)_.*\.json")
_OUR_RESULTS = re.compile(rb'"(core_ap50|blind_frames|stamp_ns)"')  # as in a result.json of eval's
# A file's suffix and what its start holds. The first match counts.
_SIGNS: list[tuple[tuple[str, ...], bytes, Reader]] = [
    ((".yaml", ".yml"), rb"(?im)^\W*names\W*:", read_yolo_yaml),
    ((".data",), rb"(?i)(classes|names)\s*=", read_darknet),
    ((".json",), rb'(?s)^\W*\[.*"(original_width|annotation_id|was_cancelled)"', read_label_studio),
    ((".json",), rb'(?s)^\W*\{.*"shapes"\s*:', read_labelme),
    ((".json",), rb'(?s)^\W*\{.*"(file_name|category_id|supercategory)"', read_coco),
    ((".xml",), rb"<annotations[\s>]", read_cvat),
    ((".xml",), rb"<annotation[\s>]", read_voc),
    ((".csv",), rb"(?i)filename.*xmin|xmin.*filename", read_table),
]
_ONE_FILE_AN_IMAGE = (read_voc, read_labelme)


class Export(NamedTuple):
    """A label file, or a folder of them, with the function that reads it."""

    path: Path
    read: Reader


def find_exports(source: Path) -> list[Export]:
    """The labels that a file is, or that a folder or its subfolders hold."""
    if source.is_dir():
        return _search(source, _LEVELS_SEARCHED)
    name = source.name.lower()
    if name in CLASS_LISTS:
        in_labels = source.parent.name.lower() == "labels"
        return [Export(source.parent.parent if in_labels else source.parent, read_yolo_folder)]
    if name.startswith("gt") and name.endswith(".txt"):
        return [Export(source, read_mot)]
    # A damaged file shows no sign, and its reader says best what is wrong with it.
    by_suffix = {
        ".json": read_coco,
        ".yaml": read_yolo_yaml,
        ".yml": read_yolo_yaml,
        ".csv": read_table,
    }
    reader = _recognise(source) or by_suffix.get(source.suffix.lower())
    if reader is None:
        return []
    return [Export(source.parent if reader in _ONE_FILE_AN_IMAGE else source, reader)]


def _search(folder: Path, levels: int) -> list[Export]:
    entries = sorted(folder.glob("[!.]*"), key=natural_order)
    files = [entry for entry in entries if entry.is_file()]
    # Corrected labels that were unpacked into a mined folder take the place of the model's.
    is_mined = {file.name for file in files} >= {COCO_FILE, *TOOL_FILES}
    others = [
        f for f in files if f.name not in TOOL_FILES and not (is_mined and f.name == COCO_FILE)
    ]
    exports = _exports_in(folder, others)
    if levels and not exports:
        # FLIR v2 keeps its visible-light frames beside the thermal ones.
        folders = [entry for entry in entries if entry.is_dir() and "_rgb_" not in entry.name]
        exports = [export for each in folders for export in _search(each, levels - 1)]
    if is_mined and not exports:
        return [Export(folder / COCO_FILE, read_coco)]
    return exports


def _exports_in(folder: Path, files: list[Path]) -> list[Export]:
    """Those of one format: an export often holds the same labels in a second form."""
    if configs := [file for file in files if file.name.lower() in CONFIGS]:
        return [Export(configs[0], read_yolo_yaml)]
    if truth := child(child(folder, "gt") or folder, "gt.txt"):
        return [Export(truth, read_mot)]
    if folder.name.lower() == "annotations" and any(
        _recognise(file) is read_voc for file in islice(folder.glob("*/**/*.xml"), 1)
    ):
        return [Export(folder, read_voc)]

    files = [file for file in files if not _NOT_BOXES.fullmatch(file.name.lower())]
    found = _by_reader([file for file in files if file.name.lower().startswith("instances_")])
    found = found or _by_reader([file for file in files if _COCO_NAME.fullmatch(file.name.lower())])
    found = found or _by_reader(files)
    for _, _, reader in _SIGNS:
        if reader in found:
            paths = [folder] if reader in _ONE_FILE_AN_IMAGE else found[reader]
            return [Export(path, reader) for path in paths]
    return [Export(folder, read_yolo_folder)] if _holds_yolo_text(folder) else []


def _by_reader(files: list[Path]) -> dict[Reader, list[Path]]:
    found: dict[Reader, list[Path]] = {}
    opened: Counter[str] = Counter()
    for file in files:
        opened[file.suffix] += 1
        if opened[file.suffix] > _MOST_FILES_OPENED:
            continue
        reader = _recognise(file)
        named_as_coco = reader is None and _COCO_NAME.fullmatch(file.name.lower())
        if named_as_coco and not _OUR_RESULTS.search(_head(file)):
            reader = read_coco  # which will say what is wrong with it
        if reader:
            found.setdefault(reader, []).append(file)
    return found


def _holds_yolo_text(folder: Path) -> bool:
    """A list of classes may lie beside another format's folders too."""
    if not class_file(folder):
        return False
    return any(
        file.name.lower() not in CLASS_LISTS and "ImageSets" not in file.parts
        for file in walk_files(folder)
        if file.suffix.lower() == ".txt"
    )


def _recognise(file: Path) -> Reader | None:
    signs = [sign for sign in _SIGNS if file.suffix.lower() in sign[0]]
    if not signs:
        return None
    head = _head(file)
    return next((reader for _, pattern, reader in signs if re.search(pattern, head)), None)


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_HEAD_BYTES).replace(b"\0", b"")  # UTF-16 then reads as ASCII


def is_one_dataset(folder: Path, exports: list[Export]) -> bool:
    """Whether the exports are the folder's own or its splits, not data sets that lie in it."""
    names = [export.path.relative_to(folder) for export in exports]
    own_folders = ("annotations", "annotation", "gt", "labels")
    return bool(names) and all(
        not name.parts
        or (len(name.parts) == 1 and (folder / name).is_file())
        or name.parts[0].lower() in own_folders
        or names_a_split(name.parts[0])
        for name in names
    )
