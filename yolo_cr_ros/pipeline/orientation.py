"""Notices a camera that is upside down, on its side or black hot.

No rule of pixels tells these for every scene, but the network does: it finds far more in the
picture once that is put right. Such a trial costs a search, so pixels first rule out what they can.
"""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.pipeline.inspection import Inspection, is_road_user
from yolo_cr_ros.settings import CameraSettings
from yolo_cr_ros.thermal.images import Grey

Search = Callable[[Grey], Detections]

EVIDENCE_SCORE = 0.3  # weaker boxes count for nothing here
# Evidence is the sum of the road users' squared scores: about 0.6 for one sure person.
_VEHICLE_WEIGHT = 0.5
_MEMORY = 0.5  # the share of it that is carried to the next trial
_PLAINLY_UPRIGHT = 1.2  # needs no trial
_LEAST_UPRIGHT = 0.3
_LEAST_ADVANTAGE = 1.0
_EVIDENCE_RATIO = 2.2
_RATIO_UNDER_A_TURNED_SKY = 1.25
# How much warmer the ground is than the sky, in standard deviations of the picture.
_CLEAR_SKY = 1.2
_UNMISTAKABLE_SKY = 1.85
_TRIALS_OF_A_NEW_SCENE = 3
_SECONDS_BETWEEN_TRIALS = 0.11
_LONGEST_SECONDS_BETWEEN_TRIALS = 2.0


class OrientationWatch:
    """Remembers a camera's verdict, so that trials are rare and a warning is steady."""

    def __init__(self) -> None:
        self._subject: tuple[int, CameraSettings] | None = None
        self._warning: str | None = None
        self._tried_ns: int | None = None
        self._trials = 0
        self._earlier: dict[str, float] = {}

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
            if self._warning or (self._subject and self._subject[1] != settings):
                self._warning = None
                self._tried_ns = None
            self._subject = (inspection.scene, settings)
            self._trials = 0
            self._earlier.clear()
        wait = min(_SECONDS_BETWEEN_TRIALS * 1.5**self._trials, _LONGEST_SECONDS_BETWEEN_TRIALS)
        if self._tried_ns is not None and abs(time_ns - self._tried_ns) < wait * 1e9:
            return self._warning
        self._tried_ns = time_ns
        # Some people are found even upside down, so a new scene gets its trials regardless.
        sceptical = self._warning is not None or self._trials < _TRIALS_OF_A_NEW_SCENE
        self._trials = min(self._trials + 1, 10)
        warning, is_upright = _judge(inspection, found, search, settings, self._earlier, sceptical)
        if warning or is_upright:
            self._warning = warning
        return self._warning


def check_orientation(
    inspection: Inspection, found: Detections, search: Search, settings: CameraSettings
) -> str | None:
    """A warning that names the setting to change, if another would find far more than `found`."""
    return _judge(inspection, found, search, settings, {}, sceptical=False)[0]


def _judge(
    inspection: Inspection,
    found: Detections,
    search: Search,
    settings: CameraSettings,
    earlier: dict[str, float],
    sceptical: bool,
) -> tuple[str | None, bool]:
    """The warning, and whether the picture is known to be right. An empty road is neither.

    `earlier` holds each reading's evidence from earlier trials of the scene, and is brought up to
    date. One person is too little in a single frame, but not in several.
    """

    def weigh(reading: str, boxes: Detections) -> float:
        earlier[reading] = _MEMORY * earlier.get(reading, 0.0) + _evidence(boxes)
        return earlier[reading]

    evidence = weigh("as it is", found)
    sky_on = _sky_contrasts(inspection.thumbnail)
    sky_elsewhere = max(sky_on[90], sky_on[180], sky_on[270]) > _UNMISTAKABLE_SKY
    if _evidence(found) >= _PLAINLY_UPRIGHT and not (sky_elsewhere or sceptical):
        return None, True

    best_evidence, best_warning = 0.0, None
    for picture, warning in _other_readings(inspection, sky_on, settings):
        other = weigh(warning, search(picture))
        if other > best_evidence:
            best_evidence, best_warning = other, warning
        if other >= _PLAINLY_UPRIGHT + _EVIDENCE_RATIO * evidence:
            break
    if best_evidence > _LEAST_ADVANTAGE + _EVIDENCE_RATIO * evidence:
        return best_warning, False
    if sky_elsewhere and best_evidence >= _RATIO_UNDER_A_TURNED_SKY * evidence:
        return best_warning or _turned(max(sky_on, key=sky_on.__getitem__), settings), False
    return None, evidence > max(best_evidence, _LEAST_UPRIGHT)


def _evidence(found: Detections) -> float:
    """Vehicles count for less, as the network sees some in any jumble of warm blocks."""
    return sum(
        score**2 * (1 if label == "person" else _VEHICLE_WEIGHT)
        for score, label in zip(found.scores.tolist(), found.labels, strict=True)
        if score >= EVIDENCE_SCORE and is_road_user(label)
    )


def _sky_contrasts(thumbnail: Grey) -> dict[int, float]:
    """For each clockwise turn, how much colder the top would be than the ground."""
    rows, columns = thumbnail.shape
    spread = cv2.meanStdDev(thumbnail)[1].item() or 1.0
    sky_and_ground = {
        0: (thumbnail[: rows * 5 // 16], thumbnail[rows * 9 // 16 :]),
        90: (thumbnail[:, : columns * 5 // 16], thumbnail[:, columns * 9 // 16 :]),
        180: (thumbnail[rows * 11 // 16 :], thumbnail[: rows * 7 // 16]),
        270: (thumbnail[:, columns * 11 // 16 :], thumbnail[:, : columns * 7 // 16]),
    }
    return {
        degrees: (cv2.mean(ground)[0] - cv2.mean(sky)[0]) / spread
        for degrees, (sky, ground) in sky_and_ground.items()
    }


def _other_readings(
    inspection: Inspection, sky_on: dict[int, float], settings: CameraSettings
) -> Iterator[tuple[Grey, str]]:
    """The picture as it would be under each other setting that its pixels leave possible."""
    grey, thumbnail = inspection.grey, inspection.thumbnail
    portrait = len(grey) > grey.shape[1]
    if sky_on[0] > (_UNMISTAKABLE_SKY if portrait else _CLEAR_SKY):
        return

    # Scenes are layered from sky to ground, and sensors are wider than tall.
    values = thumbnail.astype(np.float32)
    sideways = values.mean(0).std() > values.mean(1).std() or portrait
    for degrees in sorted((90, 180, 270) if sideways else (180,), key=lambda turn: -sky_on[turn]):
        yield _fitted(np.rot90(grey, -degrees // 90), grey.shape), _turned(degrees, settings)

    # Small things are mostly warmer than what is around them.
    spots = values - cv2.blur(values, (15, 15))
    if np.mean(spots * spots * spots) < 0 or sky_on[180] > _UNMISTAKABLE_SKY:
        polarity = "white_hot" if settings.polarity == "black_hot" else "black_hot"
        yield ~grey, f"inverted: warm is dark in the whole picture (set polarity to {polarity})"


def _turned(degrees: int, settings: CameraSettings) -> str:
    cause = "upside down" if degrees == 180 else "on its side"
    rotation = (settings.rotation + degrees) % 360
    return f"{cause}: the whole picture is turned (set rotation to {rotation})"


def _fitted(picture: Grey, shape: tuple[int, ...]) -> Grey:
    """Cropped and padded about its middle to a shape that the backend is already warm for."""
    rows, columns = map(min, picture.shape, shape)
    top, left = (len(picture) - rows) // 2, (picture.shape[1] - columns) // 2
    middle = picture[top : top + rows, left : left + columns]
    fitted = np.full(shape, round(float(middle[::8, ::8].mean())), np.uint8)
    fitted[:rows, :columns] = middle
    return fitted
