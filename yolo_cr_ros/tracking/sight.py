"""Boxes as angles from the camera, and the whole height of what shows only in part.

Every angle here is a tangent: metres, for each metre of range.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.tracking.lens import Lens
from yolo_cr_ros.tracking.mount import Mount
from yolo_cr_ros.tracking.tracks import Floats

LEFT, TOP, RIGHT, BOTTOM = range(4)
PITCH_SIGMA = 0.012  # rad: what is left unknown of the ground's slope

_ROOF_SHARE = 0.6  # of an object's length, up to the far end of its roof
# The relative error of a height that is read from a box's width.
_KNOWN_WIDTH_ERROR = 0.06
_USUAL_WIDTH_ERROR = 0.3
_CUT_WIDTH_ERROR = 0.5
_HEIGHT_ERROR = 0.06
# A box's corners -> the x and y of the middles of its lower, upper, left and right edges.
_EDGE_MIDDLES = 0.5 * np.array(
    [
        [1, 0, 1, 0, 2, 0, 0, 0],
        [0, 0, 0, 2, 0, 1, 0, 1],
        [1, 0, 1, 0, 0, 0, 2, 0],
        [0, 2, 0, 0, 0, 1, 0, 1],
    ]
)


class Geometry(NamedTuple):
    lens: Lens
    mount: Mount


class Sight(NamedTuple):
    headings: Floats  # (N, 2): the cosine and sine of the bearing, in the level frame
    feet: Floats  # below the horizon
    heads: Floats
    widths: Floats


def look(xyxy: Floats, geometry: Geometry) -> Sight:
    lens, mount = geometry
    rays = lens.rays((xyxy @ _EDGE_MIDDLES).reshape(-1, 2)) @ mount.optical_to_level.T
    rays /= np.maximum(np.hypot(rays[:, :1], rays[:, 1:2]), 1e-6)
    foot, head, left, right = rays.reshape(-1, 4, 3).transpose(1, 0, 2)
    widths = np.hypot(left[:, 0] - right[:, 0], left[:, 1] - right[:, 1])
    return Sight(foot[:, :2], -foot[:, 2], -head[:, 2], np.maximum(widths, 1e-4))


def without_roof(spans: Floats, camera_heights: Floats, lengths: Floats) -> Floats:
    """A camera above an object sees its roof too, which is no part of its height.

    `camera_heights` and `lengths` are in heights of the object.
    """
    above = np.maximum(camera_heights - 1, 0)
    roof = _ROOF_SHARE * lengths
    # spans = s + above * s * roof * s / (1 + roof * s), solved for s.
    linear = 1 - roof * spans
    return 2 * spans / (linear + np.sqrt(linear**2 + 4 * roof * (1 + above) * spans))


def whole_spans(
    sight: Sight,
    spans: Floats,
    cut: NDArray[np.bool_],
    aspects: Floats,
    aspects_known: NDArray[np.bool_],
    camera_heights: Floats,
) -> tuple[Floats, Floats]:
    """From head to foot of objects that have either out of sight, and the relative error of that.

    Their width tells it, and so does how far the end that shows is from the horizon.

    Args:
        sight: With the ground's slope taken out.
        spans: Of what shows.
        cut: (N, 4) True for an edge at which the object goes out of sight.
        aspects: Width over height.
        aspects_known: True where that is the object's own, and not its class's.
        camera_heights: In heights of the object.
    """
    by_width = np.maximum(sight.widths / aspects, spans)
    width_errors = np.where(aspects_known, _KNOWN_WIDTH_ERROR, _USUAL_WIDTH_ERROR)
    width_errors[cut[:, LEFT] | cut[:, RIGHT]] = _CUT_WIDTH_ERROR

    no_feet = cut[:, BOTTOM]
    end_below_camera = camera_heights - no_feet
    dips = np.where(no_feet, sight.heads, sight.feet)
    by_end = np.maximum(dips * end_below_camera / (end_below_camera**2 + 1e-6), spans)
    # A head that is level with the camera is on the horizon at any range, and tells nothing.
    end_errors = np.hypot(PITCH_SIGMA / spans, _HEIGHT_ERROR) / (abs(end_below_camera) + 1e-3)
    end_errors[cut[:, TOP] & no_feet] = np.inf

    weights = width_errors**-2 + end_errors**-2
    return (by_width / width_errors**2 + by_end / end_errors**2) / weights, weights**-0.5
