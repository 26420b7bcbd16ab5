"""What images, videos, data sets and bags all come down to."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tqdm import tqdm

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.truth import Truth
from yolo_cr_ros.thermal.images import Pixels
from yolo_cr_ros.tracking.lens import Lens
from yolo_cr_ros.tracking.mount import Odometry
from yolo_cr_ros.tracking.transforms import StaticTransforms

log = logging.getLogger(__name__)

CAMERA_FRAME = "thermal_optical_frame"
USUAL_RATE = 30.0  # frames a second, where a source does not say
_WARNINGS_OF_A_KIND = 5


@dataclass(frozen=True, eq=False)
class Vehicle:
    """What a source knows of the camera's geometry and motion, as of one frame."""

    lens: Lens | None = None
    lens_problem: str | None = None  # why its camera_info gives no lens
    transforms: StaticTransforms = field(default_factory=StaticTransforms)
    odometry: Odometry | None = None


@dataclass(frozen=True, eq=False)
class SourceFrame:
    """One frame of a source, with what the source knows about it."""

    source: str  # the file or bag that holds it
    image: Pixels
    stamp_ns: int | None = None  # None for a still image
    recorded_ns: int | None = None  # when a bag received it
    frame_id: str = CAMERA_FRAME
    truth: Truth | None = None
    number: int = 0  # its place in the source, from 0; skipped frames count too
    page: int | None = None  # its place in a stack: a TIFF of several pages, or an array
    warning: str | None = None  # why its file may not hold what the camera saw
    vehicle: Vehicle | None = None


@dataclass
class Source:
    """Iterating reads the frames in order. Unreadable ones are counted in `problems`."""

    name: str
    count: int | None = None
    problems: Counter[str] = field(default_factory=Counter)
    labelled: frozenset[str] | None = None  # the classes that its data set declares, if it is one
    first_skip: str | None = None  # why the first skipped frame was

    def __iter__(self) -> Iterator[SourceFrame]:
        raise NotImplementedError

    def progress(self) -> Iterator[SourceFrame]:
        """The frames, behind a progress bar where there is a terminal."""
        return iter(tqdm(self, self.name[-40:], self.count, False, unit="frame", disable=None))

    def camera_info(self) -> dict[str, Any] | None:
        """The fields of the camera's CameraInfo, where the source has one."""
        return None

    def skip(self, reason: object) -> None:
        self.first_skip = self.first_skip or str(reason)
        self.problems["frames skipped"] += 1
        if self.problems["frames skipped"] <= _WARNINGS_OF_A_KIND:
            log.warning("skipping a frame: %s", reason)

    def nothing_usable(self) -> InputError:
        """The error for a source that gave no frame."""
        cause = f": {self.first_skip}" if self.first_skip else ""
        return InputError(f"nothing usable in {self.summary(0)}{cause}")

    def summary(self, frames: int) -> str:
        found = "".join(f"; {count} {what}" for what, count in self.problems.items() if count)
        return f"{self.name}: {frames} frames{found}"
