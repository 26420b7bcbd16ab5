"""Thermal object detection with YOLOv7-tiny-CR."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from yolo_cr_ros.errors import InputError

if TYPE_CHECKING:
    from yolo_cr_ros.detections import Detections
    from yolo_cr_ros.detector import Detector
    from yolo_cr_ros.tracking.tracker import Tracker
    from yolo_cr_ros.tracking.tracks import Tracks

__all__ = ["Detections", "Detector", "InputError", "Tracker", "Tracks"]
_HOMES = {
    "Detections": "detections",
    "Detector": "detector",
    "Tracker": "tracking.tracker",
    "Tracks": "tracking.tracks",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the launch file and `doctor` work where OpenCV does not.
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
