"""What every data set layout is read into."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from yolo_cr_ros.class_names import mapped
from yolo_cr_ros.datasets.names import FLIR_NAME, as_uploaded, named_position, our_name
from yolo_cr_ros.datasets.originals import find_original
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.truth import Box, Truth
from yolo_cr_ros.thermal.images import Pixels, image_size, natural_order
from yolo_cr_ros.thermal.rendering import single_channel

DROPPED_CLASS = "boxes dropped for their class"


class Place(NamedTuple):
    """A frame's place in a video or bag."""

    video: str
    number: int
    rate: float | None = None  # frames a second, where the layout says


class LabelledImage(NamedTuple):
    """What a layout's reader gives for each image, with the boxes named as the file has them."""

    path: Path
    boxes: Iterable[Box]
    place: Place | None = None
    size: tuple[int, int] = (0, 0)  # the rows and columns that were labelled, if the file says


class Labels(NamedTuple):
    """What a layout's reader gives."""

    images: list[LabelledImage]
    classes: Sequence[str] = ()  # those that it declares, with boxes or without


@dataclass(frozen=True, eq=False)
class Frame:
    """An image file with its labelled boxes."""

    path: Path
    truth: Truth
    # What this frame's data set labels. Any other class may be present without a box.
    labelled: frozenset[str]
    place: Place | None = None  # where the layout gives it; otherwise the file's name may
    has_labels: bool = True  # False for a frame that nobody has labelled

    def labels_class(self, name: str) -> bool:
        """Whether no box means no such object. A data set without boxes is all background."""
        return self.has_labels and (name in self.labelled or not self.labelled)

    @property
    def video_position(self) -> tuple[str, int] | None:
        """The video's id and the frame's number in it. None for a still."""
        if self.place:
            return self.place.video, self.place.number
        return named_position(self.path)

    @property
    def sequence(self) -> str:
        """What the frames of one video, or the stills of one folder, have in common."""
        position = self.video_position
        return position[0] if position else str(self.path.parent)

    @property
    def raw_path(self) -> Path | None:
        """The 16-bit original that FLIR or `yolo-cr mine` kept of this frame, if it is there."""
        return None if self.place else find_original(self.path)


def box_counts(frames: Iterable[Frame]) -> Counter[str]:
    return Counter(label for frame in frames for label in frame.truth.labels)


@dataclass
class Dataset:
    """Frames in video order, and a count of each kind of flaw that reading them met."""

    frames: list[Frame] = field(default_factory=list)
    problems: Counter[str] = field(default_factory=Counter)
    files: list[Path] = field(default_factory=list)  # the annotations that were read
    declared: set[str] = field(default_factory=set)  # the classes that they list or have boxes of

    @property
    def box_counts(self) -> Counter[str]:
        return box_counts(self.frames)

    def summary(self) -> str:
        found = "".join(f"; {count} {what}" for what, count in self.problems.items() if count)
        return f"{len(self.frames)} frames, {sum(self.box_counts.values())} boxes{found}"

    def add(self, labels: Labels, class_map: Mapping[str, str]) -> None:
        """Add one source's frames, counting and dropping what cannot be used."""
        cleaned = []
        for image in sorted(labels.images, key=_video_order):
            if not image.path.is_file():
                self.problems["missing images"] += 1
            elif _is_resized(image):
                self.problems["images of another size than their labels are for"] += 1
            else:
                cleaned.append((image, clean_truth(image.boxes, class_map, self.problems)))
        labelled = frozenset(label for _, truth in cleaned for label in truth.labels)
        self.frames += [Frame(image.path, truth, labelled, image.place) for image, truth in cleaned]
        self.declared |= labelled | {mapped(name, class_map) for name in labels.classes} - {""}


def _video_order(image: LabelledImage) -> list[tuple[str, int]]:
    if image.place:
        return natural_order(Path(image.place.video, str(image.place.number)))
    return natural_order(as_uploaded(image.path))


def _is_resized(image: LabelledImage) -> bool:
    try:
        return all(image.size) and image_size(image.path) != image.size
    except InputError:  # it is counted where its pixels are needed
        return False


def clean_truth(
    boxes: Iterable[Box], class_map: Mapping[str, str], problems: Counter[str]
) -> Truth:
    """The boxes under our class names, without empty and repeated ones."""
    renamed = [box._replace(label=mapped(box.label, class_map)) for box in boxes]
    wanted = [box for box in renamed if box.label]
    solid = [box for box in wanted if _has_area(box)]
    unique = list({(box.label, box.xyxy): box for box in solid}.values())
    problems[DROPPED_CLASS] += len(renamed) - len(wanted)
    problems["boxes without width or height dropped"] += len(wanted) - len(solid)
    problems["duplicate boxes dropped"] += len(solid) - len(unique)
    if not unique:
        problems["frames without labels"] += 1
    return Truth.of(unique)


def fingerprints(name: str, image: Pixels) -> set[str]:
    """Identify a frame by its pixels, and by FLIR's or our name, which survives rendering."""
    marks = [single_channel(image)[::8, ::8].tobytes()]
    if flir_name := FLIR_NAME.search(name):
        marks.append(flir_name[0].encode())
    if mined_name := our_name(Path(name)):
        marks.append(mined_name.encode())
    return {hashlib.blake2b(mark, digest_size=6).hexdigest() for mark in marks}


def _has_area(box: Box) -> bool:
    left, top, right, bottom = box.xyxy
    return 0 < right - left < np.inf and 0 < bottom - top < np.inf
