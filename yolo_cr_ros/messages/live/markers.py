"""Tracks as RViz's markers."""

import math

import numpy as np
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from yolo_cr_ros.messages.live.build import build
from yolo_cr_ros.messages.spatial import FramedTracks, pose_at, quaternion, xyz
from yolo_cr_ros.pipeline.captions import class_colour, describe, lay_out
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.tracking.tracks import Tracks

_LINE_METRES = 0.4
_LETTER_METRES = 0.22
_LIFETIME_NS = 500_000_000  # a blind camera's markers must not linger


def to_markers(image_header: Header, seen: Observation) -> MarkerArray:
    """A box for each track, fainter while it is carried, under its range and time to collision."""
    framed = FramedTracks.of(build, image_header, seen)
    level = seen.tracks.where(seen.tracks.placed)
    texts = [describe(level, row) for row in range(len(level))]
    upright = quaternion(build, framed.level_axes)
    markers = [Marker(header=framed.header, action=Marker.DELETEALL)]
    for row, (middle, height) in enumerate(
        zip(framed.middles, _label_heights(level, texts), strict=True)
    ):
        blue, green, red = (value / 255 for value in class_colour(level.labels[row]))
        box = Marker(
            ns="boxes",
            type=Marker.CUBE,
            pose=pose_at(build, middle, upright),
            scale=xyz(build, "Vector3", level.sizes[row]),
            color=ColorRGBA(r=red, g=green, b=blue, a=0.5 if level.measured[row] else 0.2),
        )
        above = framed.tracks.positions[row] + height * framed.level_axes[:, 2]
        label = Marker(
            ns="labels",
            type=Marker.TEXT_VIEW_FACING,
            pose=pose_at(build, above, upright),
            scale=Vector3(x=_LETTER_METRES, z=_LINE_METRES),  # x is the width of a space
            color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
            text=texts[row],
        )
        for marker in (box, label):
            marker.header = framed.header
            marker.id = int(level.ids[row])
            marker.lifetime.nanosec = _LIFETIME_NS
        markers += [box, label]
    return MarkerArray(markers=markers)


def _label_heights(level: Tracks, texts: list[str]) -> list[float]:
    """Stacks the labels of a group, as seen from behind the vehicle."""
    widths = [len(text) * _LETTER_METRES for text in texts]
    # On a page, x runs right and y down.
    lefts = -level.positions[:, 1] - np.array(widths) / 2
    tops = -level.sizes[:, 2]
    boxes = [
        (left, top, left, 0.0) for left, top in zip(lefts.tolist(), tops.tolist(), strict=True)
    ]
    places = lay_out(boxes, widths, _LINE_METRES * 1.2, (-math.inf, -math.inf, math.inf, 0))
    return [
        -(place[1] + place[3]) / 2 if place else -box[1]
        for place, box in zip(places, boxes, strict=True)
    ]
