"""What every data set layout is read into."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.thermal.rendering import single_channel

_FLIR_NAME = re.compile(r"video-([A-Za-z0-9]+)-frame-(\d+)")
_FLIR_RAW_FOLDERS = {"data": "analyticsData", "thermal_8_bit": "thermal_16_bit"}


class Box(NamedTuple):
    label: str
    xyxy: tuple[float, float, float, float]
    crowd: bool = False
    track: int = -1


@dataclass(frozen=True, eq=False)
class Truth:
    """The labelled objects of one frame."""

    xyxy: NDArray[np.float64]  # (N, 4) in the frame's pixels
    labels: tuple[str, ...]
    crowd: NDArray[np.bool_]  # regions that are neither a hit nor a miss
    tracks: NDArray[np.int64]  # -1 where the data has no track ids

    @classmethod
    def of(cls, boxes: Sequence[Box]) -> "Truth":
        return cls(
            np.array([box.xyxy for box in boxes], np.float64).reshape(-1, 4),
            tuple(box.label for box in boxes),
            np.array([box.crowd for box in boxes], bool),
            np.array([box.track for box in boxes], np.int64),
        )


@dataclass(frozen=True, eq=False)
class Frame:
    path: Path
    truth: Truth
    # What this frame's data set labels. Any other class may be present without a box.
    labelled: frozenset[str]

    def labels_class(self, name: str) -> bool:
        """A data set with no boxes at all is background for every class."""
        return name in self.labelled or not self.labelled

    @property
    def video_position(self) -> tuple[str, int] | None:
        """The video's id and the frame's number in it, where the name is one of FLIR's."""
        match = _FLIR_NAME.match(self.path.name)
        return (match[1], int(match[2])) if match else None

    @property
    def sequence(self) -> str:
        return self.video_position[0] if self.video_position else str(self.path.parent)

    @property
    def raw_path(self) -> Path | None:
        """FLIR's 16-bit original of this frame, if it is there."""
        folder = _FLIR_RAW_FOLDERS.get(self.path.parent.name)
        raw = self.path.parent.parent / str(folder) / f"{self.path.stem}.tiff"
        return raw if folder and raw.is_file() else None


def box_counts(frames: Iterable[Frame]) -> Counter[str]:
    return Counter(label for frame in frames for label in frame.truth.labels)


@dataclass
class Dataset:
    frames: list[Frame] = field(default_factory=list)
    problems: Counter[str] = field(default_factory=Counter)
    files: list[Path] = field(default_factory=list)  # the annotations that were read

    @property
    def box_counts(self) -> Counter[str]:
        return box_counts(self.frames)

    def summary(self) -> str:
        found = "".join(f"; {count} {what}" for what, count in self.problems.items() if count)
        return f"{len(self.frames)} frames, {sum(self.box_counts.values())} boxes{found}"

    def add(self, labelled_images: Iterable[tuple[Path, list[Box]]]) -> None:
        """Add one source's frames, counting and dropping what cannot be used."""
        cleaned = []
        for path, boxes in labelled_images:
            if not path.is_file():
                self.problems["missing images"] += 1
                continue
            named = [box._replace(label=canonical(box.label)) for box in boxes]
            solid = [box for box in named if _has_area(box)]
            unique = list({(box.label, box.xyxy): box for box in solid}.values())
            self.problems["boxes without width or height dropped"] += len(named) - len(solid)
            self.problems["duplicate boxes dropped"] += len(solid) - len(unique)
            self.problems["frames without labels"] += not unique
            cleaned.append((path, Truth.of(unique)))
        labelled = frozenset(label for _, truth in cleaned for label in truth.labels)
        self.frames += [Frame(path, truth, labelled) for path, truth in cleaned]


def fingerprints(name: str, image: NDArray[np.generic]) -> set[str]:
    """Identify a frame by its pixels, and by FLIR's name for it, which survives re-encoding."""
    flir_name = _FLIR_NAME.match(name)
    marks = [
        single_channel(image)[::8, ::8].tobytes(),
        *([flir_name[0].encode()] if flir_name else []),
    ]
    return {hashlib.blake2b(mark, digest_size=6).hexdigest() for mark in marks}


def _has_area(box: Box) -> bool:
    left, top, right, bottom = box.xyxy
    return 0 < right - left < np.inf and 0 < bottom - top < np.inf
