"""The topics of one camera, and the conversion of an observation for each."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from yolo_cr_ros.messages.detections_cdr import to_detections
from yolo_cr_ros.messages.live.autoware import to_rois, to_tracked_objects
from yolo_cr_ros.messages.live.build import build, installed_type
from yolo_cr_ros.messages.live.foxglove import to_annotations
from yolo_cr_ros.messages.live.images import to_image, to_jpeg
from yolo_cr_ros.messages.live.markers import to_markers
from yolo_cr_ros.messages.spatial import to_detections_3d, to_obstacles
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.overlay import draw_overlay

# Gives a message, its CDR bytes, or None for none.
Convert = Callable[[Header, Observation], Any]


class Topic(NamedTuple):
    """All are reliable, which suits every subscriber."""

    name: str
    message_type: Any
    convert: Convert
    depth: int = 10
    on_demand: bool = True  # converted only while someone subscribes


def _detections(header: Header, seen: Observation) -> bytes:
    return to_detections(header, seen.detections)


def _tracks(header: Header, seen: Observation) -> bytes:
    return to_detections(header, seen.tracks.as_detections())


def _in_3d(convert: Convert) -> Convert:
    """Without the camera's geometry there is no message, since an empty one would say "clear"."""
    return lambda header, seen: convert(header, seen) if seen.mount else None


def _if_installed(name: str, type_name: str, convert: Convert) -> list[Topic]:
    message_type = installed_type(type_name)
    return [Topic(name, message_type, convert)] if message_type else []


_drawn_once = lru_cache(maxsize=1)(draw_overlay)


def _overlay(header: Header, seen: Observation) -> Image:
    return to_image(header, _drawn_once(seen))


def _compressed_overlay(header: Header, seen: Observation) -> CompressedImage:
    return to_jpeg(header, _drawn_once(seen))


# Published in this order, and never for a frame with a fault: silence tells a planner "blind".
RESULTS = [
    Topic("detections", Detection2DArray, _detections, on_demand=False),
    Topic("obstacles", PointCloud2, _in_3d(partial(to_obstacles, build))),
    Topic("tracks", Detection2DArray, _tracks),
    Topic("detections_3d", Detection3DArray, _in_3d(partial(to_detections_3d, build))),
    *_if_installed(
        "objects", "autoware_perception_msgs/TrackedObjects", _in_3d(to_tracked_objects)
    ),
    *_if_installed("rois", "tier4_perception_msgs/DetectedObjectsWithFeature", to_rois),
    Topic("markers", MarkerArray, _in_3d(to_markers), depth=1),
]
# For people, who want to see a blind camera's picture too.
VIEWS = [
    *_if_installed("annotations", "foxglove_msgs/ImageAnnotations", to_annotations),
    Topic("overlay", Image, _overlay, depth=1),
    Topic("overlay/compressed", CompressedImage, _compressed_overlay, depth=1),
]
