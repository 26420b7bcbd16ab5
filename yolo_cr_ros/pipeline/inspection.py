"""Renders a camera's frame for the network, and says how far it can be trusted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.thermal.exposure import stretch
from yolo_cr_ros.thermal.health.coverage import GRID, Cells, Coverage, halve, name_part, touches
from yolo_cr_ros.thermal.health.freezing import FROZEN, FreezeWatch, moves_in
from yolo_cr_ros.thermal.health.impairments import find_impairments
from yolo_cr_ros.thermal.health.ink import is_text
from yolo_cr_ros.thermal.health.order import OrderWatch
from yolo_cr_ros.thermal.images import Grey, Pixels
from yolo_cr_ros.thermal.rendering import check_frame, render, single_channel
from yolo_cr_ros.thermal.repair import mend_stuck_pixels
from yolo_cr_ros.thermal.tone_mapping import ToneMapper
from yolo_cr_ros.thermal.view import FieldOfView

BLANK = "blank: the picture shows no scene, only noise, shading or text"
NEARLY_BLANK = "nearly blank: the whole picture shows little but a road user"
_STUCK_PIXELS = "stuck pixels: too many over the whole picture to be filled in well"

CONFIDENT_SCORE = 0.5
_NOT_ROAD_USERS = ("light", "sign", "hydrant")
_LEAST_JUDGED_SIDE = 2 * GRID
_USUAL_SIDE = 640
_SPARED_NS = 120_000_000
_SPARED_CHANGE = 0.1  # of the picture's fine texture
_MOST_STUCK_SHARE = 0.02
_MOST_MASKED_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Inspection:
    """A frame's picture as the network takes it, and what its pixels say of the camera."""

    grey: Grey
    thumbnail: Grey
    fault: str | None = None  # final, unless the picture is `worth_searching`
    worth_searching: bool = True
    warnings: tuple[str, ...] = ()
    shapes: Cells | None = None  # what little stands out in a blank picture
    changed: NDArray[np.bool_] | None = None  # in a picture that is otherwise frozen
    scene: int = 0  # goes up whenever a camera's picture changes at a stroke

    def verdict(self, found: Detections) -> tuple[str | None, tuple[str, ...]]:
        """The fault and the warnings, given the boxes in the picture's pixels.

        A live frame with a confident road user is never withheld: someone at arm's length leaves
        little texture, and a far walker in a simulator changes no more pixels than a clock.
        """
        if not self.fault:
            return None, self.warnings
        witnesses = road_users(found, CONFIDENT_SCORE)
        witnesses = witnesses.where(~is_text(self.grey, witnesses.xyxy))
        if self.shapes is not None:
            witnesses = witnesses.where(touches(self.shapes, witnesses.xyxy, self.grey.shape))
        if not len(witnesses):
            return self.fault, ()
        if self.fault == FROZEN and (
            self.changed is None or not moves_in(self.changed, witnesses.xyxy)
        ):
            return self.fault, ()
        return None, self.warnings if self.shapes is None else (NEARLY_BLANK, *self.warnings)


class Inspector:
    """Keeps what one camera's rendering and health carry over from frame to frame."""

    def __init__(self) -> None:
        self._tone_mapper = ToneMapper()
        self._freeze_watch = FreezeWatch()
        self._order_watch = OrderWatch()
        self._passed_ns: int | None = None  # when a picture last had no impairment
        self._passed_texture = 0.0

    def inspect(self, frame: Pixels, view: FieldOfView, stamp_ns: int, time_ns: int) -> Inspection:
        """As `inspect_still`, and against the frames before. `time_ns` never stands still."""
        picture = _Picture(frame, view, self._tone_mapper)
        freeze = self._freeze_watch.check(picture.plane, picture.masked, time_ns, view.settings)
        inspection = picture.inspection
        if not inspection.worth_searching:
            return inspection
        warnings = [
            *inspection.warnings,
            *self._impairments(picture, time_ns),
            *self._order_watch.check(inspection.thumbnail, stamp_ns),
        ]
        if freeze.warning:
            warnings.append(freeze.warning)
        inspection = replace(inspection, warnings=tuple(warnings), scene=self._order_watch.cuts)
        if not freeze.frozen:
            return inspection
        could_be_live = freeze.changed is not None
        return replace(
            inspection,
            fault=FROZEN if could_be_live else inspection.fault or FROZEN,
            worth_searching=could_be_live,
            changed=freeze.changed,
        )

    def _impairments(self, picture: "_Picture", time_ns: int) -> list[str]:
        """These checks cost most, so a camera that has just passed them is spared a few frames."""
        texture = picture.coverage.texture
        if (
            self._passed_ns is not None
            and abs(time_ns - self._passed_ns) < _SPARED_NS
            and abs(texture - self._passed_texture) < _SPARED_CHANGE * self._passed_texture
        ):
            return []
        impairments = picture.impairments()
        self._passed_ns = None if impairments else time_ns
        self._passed_texture = texture
        return impairments


def inspect_still(frame: Pixels, view: FieldOfView) -> Inspection:
    """Crop, turn, render and mend one frame, and look for what is wrong with it.

    Raises:
        InputError: `frame` is no thermal frame.
    """
    inspection, impairments = glance_at_still(frame, view)
    return replace(inspection, warnings=(*inspection.warnings, *impairments()))


def glance_at_still(frame: Pixels, view: FieldOfView) -> tuple[Inspection, Callable[[], list[str]]]:
    """`inspect_still` without its slowest checks, and what gives their warnings."""
    picture = _Picture(frame, view, ToneMapper())
    return picture.inspection, picture.impairments


def joined(warnings: Iterable[str | None]) -> str | None:
    return "; ".join(filter(None, warnings)) or None


def road_users(found: Detections, least_score: float) -> Detections:
    moves = [is_road_user(label) for label in found.labels]
    return found.where(np.array(moves, bool) & (found.scores >= least_score))


@cache
def is_road_user(label: str) -> bool:
    return canonical(label) not in _NOT_ROAD_USERS


class _Picture:
    """One frame, rendered, with the checks that every frame gets."""

    def __init__(self, frame: Pixels, view: FieldOfView, tone_mapper: ToneMapper) -> None:
        check_frame(frame)
        self.plane = single_channel(view.picture(frame))
        self.masked = view.masked_cells(frame.shape, GRID)
        rendered = render(self.plane, tone_mapper, view.settings.polarity == "black_hot")
        rendered, stuck_share = mend_stuck_pixels(rendered)
        grey = stretch(rendered) if self.plane.dtype == np.uint8 else rendered

        # Judged before the stretch, which would make a scene of a lens cap's shading.
        self._judged = _at_judged_size(rendered)
        self.coverage = Coverage(self._judged, self.masked, _level_step(self.plane, rendered))
        warnings = []
        if stuck_share > _MOST_STUCK_SHARE:
            warnings.append(_STUCK_PIXELS)
        if view.mask and max(self.masked.mean(), self.masked[5:11].mean()) > _MOST_MASKED_SHARE:
            warnings.append(f"masked: the mask hides {name_part(self.masked)} of the picture")
        blank = self.coverage.is_blank()
        shapes = self.coverage.possible_road_users() if blank else None
        self.inspection = Inspection(
            grey,
            self.coverage.thumbnail,
            fault=BLANK if blank else None,
            worth_searching=shapes is None or bool(shapes.any()),
            shapes=shapes,
            warnings=tuple(warnings),
        )

    def impairments(self) -> list[str]:
        if self.inspection.fault:
            return []
        return find_impairments(self._judged, self.coverage, self.plane.dtype != np.uint8)


def _level_step(plane: Pixels, rendered: Grey) -> float:
    """Tone mapping makes terraces of a raw frame's smooth shading, if it has no noise."""
    if plane.dtype == np.uint8 or plane.dtype.kind == "f":
        return 1.0
    middle = (len(plane) // 2, slice(None, None, 4))
    counts = float(plane[middle].max()) - float(plane[middle].min())
    return max(float(np.ptp(rendered[middle])) / max(counts, 1), 1.0)


def _at_judged_size(grey: Grey) -> Grey:
    """A large picture is shrunk, as for the network. A sliver is widened, to fill the grid."""
    while max(grey.shape) >= 2 * _USUAL_SIDE and min(grey.shape) >= 2:
        grey = halve(grey)
    scale = _USUAL_SIDE / max(grey.shape) if max(grey.shape) > 1.1 * _USUAL_SIDE else 1
    rows, columns = (max(round(side * scale), _LEAST_JUDGED_SIDE) for side in grey.shape)
    return grey if (rows, columns) == grey.shape else cv2.resize(grey, (columns, rows))
