"""What is written beside each object, and where, so that the labels of a group stay readable."""

import math
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.tracking.tracks import Tracks

_COLOURS = {
    "person": (70, 90, 255),
    "car": (255, 200, 40),
    "light": (40, 230, 255),
    "sign": (90, 240, 90),
}
_OTHER_COLOURS = ((255, 110, 220), (0, 160, 255), (200, 255, 150), (255, 150, 150))
_LONGEST_SHOWN_SECONDS = 10.0  # a longer time to collision is mostly noise
_MOST_STEPS = 12  # lines that a label moves from its box
_SLACK = 1e-3  # so that rounding does not make neighbours overlap

Rectangle = tuple[float, float, float, float]  # left, top, right, bottom


class Caption(NamedTuple):
    xyxy: Rectangle
    label: str
    text: str
    measured: bool = True


def class_colour(label: str) -> tuple[int, int, int]:
    """Blue, green, red."""
    return _COLOURS.get(label) or _OTHER_COLOURS[zlib.crc32(label.encode()) % len(_OTHER_COLOURS)]


def describe(tracks: Tracks, row: int) -> str:
    """Such as "person 7: 12 m, TTC 2.1 s". `tracks` are from the ground under the camera."""
    name = f"{tracks.labels[row]} {tracks.ids[row]}"
    metres = math.hypot(*tracks.positions[row, :2])
    if math.isnan(metres):
        return f"{name} {tracks.scores[row]:.2f}"
    return f"{name}: {range_and_time(metres, tracks.times_to_collision[row])}"


def range_and_time(metres: float, seconds: float) -> str:
    text = f"{metres:.1f} m" if metres < 10 else f"{metres:.0f} m"
    return f"{text}, TTC {seconds:.1f} s" if seconds < _LONGEST_SHOWN_SECONDS else text


def captions_of(seen: Observation) -> list[Caption]:
    """The tracks, and the detections that are not tracks yet. The tallest box comes first."""
    tracks = seen.tracks
    captions = [
        Caption(tuple(xyxy), tracks.labels[row], describe(tracks, row), bool(tracks.measured[row]))
        for row, xyxy in enumerate(tracks.xyxy.tolist())
    ]
    confirmed = set(tracks.ids.tolist())
    for (left, top, right, bottom), score, label, track in seen.detections.rows():
        if track not in confirmed:
            captions.append(Caption((left, top, right, bottom), label, f"{label} {score:.2f}"))
    return sorted(captions, key=lambda caption: caption.xyxy[1] - caption.xyxy[3])


def lay_out(
    boxes: Sequence[Rectangle], widths: Sequence[float], height: float, bounds: Rectangle
) -> list[Rectangle | None]:
    """A place for each box's label within `bounds`, where it covers no other label.

    If it can, it covers no box either. Earlier boxes get the better places, and in a dense crowd
    the last ones get None.
    """
    places: list[Rectangle | None] = []
    for box, width in zip(boxes, widths, strict=True):
        left = max(min(box[0], bounds[2] - width), bounds[0])
        right = left + width
        # Only those in the label's own columns can be in its way.
        labels = [each for each in places if each and each[0] < right and left < each[2]]
        objects = [each for each in boxes if each[0] < right and left < each[2]]
        tops = [top for top in _tops(box, height) if bounds[1] <= top <= bounds[3] - height]
        free = (
            (left, top, right, top + height)
            for in_the_way in (labels + objects, labels)
            for top in tops
            if all(
                top + height <= each[1] + _SLACK or each[3] <= top + _SLACK for each in in_the_way
            )
        )
        places.append(next(free, None))
    return places


def _tops(box: Rectangle, height: float) -> Iterator[float]:
    """Ever higher above the box, and then ever lower from just inside it."""
    yield from (box[1] - step * height for step in range(1, _MOST_STEPS))
    yield from (box[1] + step * height for step in range(_MOST_STEPS))
