"""Renders a camera's frame for the network, and says how far it can be trusted."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.thermal.exposure import stretch
from yolo_cr_ros.thermal.health.coverage import GRID, Cells, Coverage, halve, name_part
from yolo_cr_ros.thermal.health.freezing import FROZEN, FreezeWatch, moves_in
from yolo_cr_ros.thermal.health.impairments import find_impairments
from yolo_cr_ros.thermal.health.order import OrderWatch
from yolo_cr_ros.thermal.health.scanlines import Scanlines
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
_LEAST_SIDE = 2 * GRID
_LONGEST_JUDGED_SIDE = 900  # a larger picture is shrunk for the network, and so for its checks
_JPEG_BLOCKINESS = 2.0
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
        if len(witnesses) and self.fault == BLANK:
            return None, (NEARLY_BLANK, *self.warnings)
        if len(witnesses) and self.changed is not None and moves_in(self.changed, witnesses.xyxy):
            return None, self.warnings
        return self.fault, ()


class Inspector:
    """Keeps what one camera's rendering and health carry over from frame to frame."""

    def __init__(self) -> None:
        self._tone_mapper = ToneMapper()
        self._freeze_watch = FreezeWatch()
        self._order_watch = OrderWatch()

    def inspect(self, frame: Pixels, view: FieldOfView, stamp_ns: int, time_ns: int) -> Inspection:
        """As `inspect_still`, and against the frames before. `time_ns` never stands still."""
        plane, masked = _plane_and_mask(frame, view)
        inspection = _inspect(plane, masked, view, self._tone_mapper)
        freeze = self._freeze_watch.check(plane, masked, time_ns, view.settings.freeze_timeout)
        if inspection.fault and not inspection.worth_searching:
            return inspection
        warnings = [*inspection.warnings, *self._order_watch.check(inspection.thumbnail, stamp_ns)]
        if freeze.warning:
            warnings.append(freeze.warning)
        inspection = replace(inspection, warnings=tuple(warnings), scene=self._order_watch.cuts)
        if not freeze.frozen:
            return inspection
        could_be_live = freeze.changed is not None
        return replace(
            inspection, fault=FROZEN, worth_searching=could_be_live, changed=freeze.changed
        )


def inspect_still(frame: Pixels, view: FieldOfView) -> Inspection:
    """Crop, turn, render and mend one frame, and look for what is wrong with it.

    Raises:
        InputError: `frame` is no thermal frame.
    """
    plane, masked = _plane_and_mask(frame, view)
    return _inspect(plane, masked, view, ToneMapper())


def joined(warnings: Iterable[str | None]) -> str | None:
    return "; ".join(filter(None, warnings)) or None


def road_users(found: Detections, least_score: float) -> Detections:
    moves = [canonical(label) not in _NOT_ROAD_USERS for label in found.labels]
    return found.where(np.array(moves, bool) & (found.scores >= least_score))


def _plane_and_mask(frame: Pixels, view: FieldOfView) -> tuple[Pixels, Cells]:
    check_frame(frame)
    return single_channel(view.picture(frame)), view.masked_cells(frame.shape, GRID)


def _inspect(
    plane: Pixels, masked: Cells, view: FieldOfView, tone_mapper: ToneMapper
) -> Inspection:
    rendered = render(plane, tone_mapper, black_hot=view.settings.polarity == "black_hot")
    if min(plane.shape) < _LEAST_SIDE:
        fault = f"blank: a picture under {_LEAST_SIDE} pixels a side shows too little"
        return Inspection(rendered, rendered, fault, worth_searching=False)
    rendered, stuck_share = mend_stuck_pixels(rendered)
    grey = stretch(rendered) if plane.dtype == np.uint8 else rendered

    # Judged before the stretch, which would make a scene of a lens cap's shading.
    judged = rendered
    while max(judged.shape) > _LONGEST_JUDGED_SIDE and min(judged.shape) >= 2 * _LEAST_SIDE:
        judged = halve(judged)
    coverage = Coverage(judged, masked)
    rows, columns = Scanlines(judged), Scanlines(judged.T)
    if coverage.is_blank(judged, blocky=rows.blockiness() > _JPEG_BLOCKINESS):
        return Inspection(grey, coverage.thumbnail, BLANK, not coverage.is_featureless())

    warnings = find_impairments(judged, coverage, rows, columns)
    if stuck_share > _MOST_STUCK_SHARE:
        warnings.append(_STUCK_PIXELS)
    if masked.any() and max(masked.mean(), masked[5:11].mean()) > _MOST_MASKED_SHARE:
        warnings.append(f"masked: the mask hides {name_part(masked)} of the picture")
    return Inspection(grey, coverage.thumbnail, warnings=tuple(warnings))
