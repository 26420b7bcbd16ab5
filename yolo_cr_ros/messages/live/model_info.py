"""The messages that say which model runs, and which classes it reports."""

from std_msgs.msg import Header
from vision_msgs.msg import LabelInfo, VisionClass, VisionInfo

from yolo_cr_ros.detector import Detector


def to_label_info(header: Header, detector: Detector) -> LabelInfo:
    classes = detector.checkpoint.classes
    class_map = [
        VisionClass(class_id=classes.index(name), class_name=name) for name in detector.thresholds
    ]
    threshold = min(detector.thresholds.values())
    return LabelInfo(header=header, class_map=class_map, threshold=threshold)


def to_vision_info(header: Header, checkpoint: str, labels_topic: str, version: int) -> VisionInfo:
    return VisionInfo(
        header=header,
        method=f"YOLOv7-tiny-CR, checkpoint {checkpoint}",
        database_location=labels_topic,
        database_version=version,
    )
