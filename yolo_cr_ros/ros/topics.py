"""The topics of one camera, and the conversion of an observation for each."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from yolo_cr_ros.messages.detections_cdr import to_detections
from yolo_cr_ros.messages.live.images import to_image, to_jpeg
from yolo_cr_ros.messages.live.positions import to_detections_3d, to_markers
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.overlay import draw_overlay


class Topic(NamedTuple):
    """All are reliable, which suits every subscriber."""

    name: str
    message_type: Any
    convert: Callable[[Header, Observation], Any]  # a message, its CDR bytes, or None for none
    depth: int = 10
    on_demand: bool = True  # converted only while someone subscribes


def _detections(header: Header, seen: Observation) -> bytes:
    return to_detections(header, seen.detections)


def _detections_3d(header: Header, seen: Observation) -> Detection3DArray | None:
    if seen.positions is None:
        return None
    return to_detections_3d(header, seen.detections, seen.positions, seen.setup.mount.camera_pitch)


def _markers(header: Header, seen: Observation) -> MarkerArray | None:
    placed = _detections_3d(header, seen)
    return None if placed is None else to_markers(placed)


_drawn_once = lru_cache(maxsize=1)(draw_overlay)


def _overlay(header: Header, seen: Observation) -> Image:
    return to_image(header, _drawn_once(seen))


def _compressed_overlay(header: Header, seen: Observation) -> CompressedImage:
    return to_jpeg(header, _drawn_once(seen))


# Published in this order, and never for a frame with a fault: silence tells a planner "blind".
RESULTS = [
    Topic("detections", Detection2DArray, _detections, on_demand=False),
    Topic("detections_3d", Detection3DArray, _detections_3d),
    Topic("markers", MarkerArray, _markers, depth=1),
]
# For people, who want to see a blind camera's picture too.
VIEWS = [
    Topic("overlay", Image, _overlay, depth=1),
    Topic("overlay/compressed", CompressedImage, _compressed_overlay, depth=1),
]
