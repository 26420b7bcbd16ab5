"""Notices a camera that is upside down, on its side, black hot or read with the wrong row length.

No rule of pixels tells these for every scene, but the network does: it finds far more in the
picture once that is put right. Such a trial costs a search, so pixels first rule out what they can.
"""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.pipeline.inspection import Inspection, road_users
from yolo_cr_ros.settings import CameraSettings
from yolo_cr_ros.thermal.images import Grey

Search = Callable[[Grey], Detections]

EVIDENCE_SCORE = 0.3  # weaker boxes count for nothing here
_PLAINLY_UPRIGHT = 1.5  # evidence that needs no trial: two or three sure road users
_LEAST_EVIDENCE = 0.4
_EVIDENCE_RATIO = 2.5
# How much warmer the ground is than the sky, in standard deviations of the picture.
_CLEAR_SKY = 1.2
_SLANT = 1.14  # between the steps along the two diagonals
_SECONDS_BETWEEN_TRIALS = 0.15
_LONGEST_SECONDS_BETWEEN_TRIALS = 2.0


class OrientationWatch:
    """Remembers a camera's verdict, so that trials are rare and a warning is steady."""

    def __init__(self) -> None:
        self._subject: tuple[int, CameraSettings] | None = None
        self._warning: str | None = None
        self._tried_ns: int | None = None
        self._trials = 0

    def check(
        self,
        inspection: Inspection,
        found: Detections,
        search: Search,
        settings: CameraSettings,
        time_ns: int,
    ) -> str | None:
        """As `check_orientation`, with trials that grow rarer for as long as the scene lasts."""
        if self._subject != (inspection.scene, settings):
            if self._subject and self._subject[1] != settings:
                self._warning = self._tried_ns = None
            self._subject = (inspection.scene, settings)
            self._trials = 0
        wait = min(_SECONDS_BETWEEN_TRIALS * 1.5**self._trials, _LONGEST_SECONDS_BETWEEN_TRIALS)
        if self._tried_ns is not None and abs(time_ns - self._tried_ns) < wait * 1e9:
            return self._warning
        self._tried_ns = time_ns
        self._trials = min(self._trials + 1, 10)
        warning, is_upright = _judge(inspection, found, search, settings)
        if warning or is_upright:
            self._warning = warning
        return self._warning


def check_orientation(
    inspection: Inspection, found: Detections, search: Search, settings: CameraSettings
) -> str | None:
    """A warning that names the setting to change, if another would find far more than `found`."""
    return _judge(inspection, found, search, settings)[0]


def _judge(
    inspection: Inspection, found: Detections, search: Search, settings: CameraSettings
) -> tuple[str | None, bool]:
    """The warning, and whether the picture is known to be right. An empty road is neither."""
    evidence = _evidence(found)
    if evidence >= _PLAINLY_UPRIGHT:
        return None, True
    best_evidence, best_warning = 0.0, None
    for picture, warning in _other_readings(inspection, settings):
        other = _evidence(search(picture))
        if other > best_evidence:
            best_evidence, best_warning = other, warning
        if other >= _PLAINLY_UPRIGHT + _EVIDENCE_RATIO * evidence:
            break
    if best_evidence > _LEAST_EVIDENCE + _EVIDENCE_RATIO * evidence:
        return best_warning, False
    return None, evidence > max(best_evidence, _LEAST_EVIDENCE)


def _evidence(found: Detections) -> float:
    return float(np.sum(road_users(found, EVIDENCE_SCORE).scores ** 2))


def _other_readings(inspection: Inspection, settings: CameraSettings) -> Iterator[tuple[Grey, str]]:
    """The picture as it would be under each other setting that its pixels leave possible."""
    values = inspection.thumbnail.astype(np.float32)
    grey = inspection.grey
    falling = cv2.norm(values[1:, 1:], values[:-1, :-1], cv2.NORM_L1)
    rising = cv2.norm(values[1:, :-1], values[:-1, 1:], cv2.NORM_L1)
    if max(falling, rising) > _SLANT * min(falling, rising):
        for pixels in (1, 2) if falling < rising else (-1, -2):
            straight = np.resize(grey, (len(grey), grey.shape[1] + pixels))
            warning = "scrambled: the whole picture is slanted, as by a wrong row length"
            yield _fitted(straight, grey.shape), warning

    rows, columns = values.mean(1), values.mean(0)
    quarter = len(rows) // 4
    if rows[-2 * quarter :].mean() - rows[:quarter].mean() > _CLEAR_SKY * values.std():
        return

    def turned(degrees: int, how: str) -> tuple[Grey, str]:
        rotation = (settings.rotation + degrees) % 360
        picture = _fitted(np.rot90(grey, -degrees // 90), grey.shape)
        return picture, f"{how}: the whole picture is turned (set rotation to {rotation})"

    # Scenes are layered from sky to ground, and sensors are wider than tall.
    sideways = columns.std() > rows.std() or len(rows) > len(columns)
    if sideways:
        yield turned(90, "on its side")
        yield turned(270, "on its side")
    yield turned(180, "upside down")
    # Small things are mostly warmer than what is around them.
    spots = values - cv2.blur(values, (15, 15))
    if np.mean(spots * spots * spots) < 0:
        polarity = "white_hot" if settings.polarity == "black_hot" else "black_hot"
        yield ~grey, f"inverted: warm is dark in the whole picture (set polarity to {polarity})"


def _fitted(picture: Grey, shape: tuple[int, ...]) -> Grey:
    """Cropped and padded about its middle to a shape that the backend is already warm for."""
    rows, columns = map(min, picture.shape, shape)
    top, left = (len(picture) - rows) // 2, (picture.shape[1] - columns) // 2
    middle = picture[top : top + rows, left : left + columns]
    fitted = np.full(shape, round(float(middle[::8, ::8].mean())), np.uint8)
    fitted[:rows, :columns] = middle
    return fitted
