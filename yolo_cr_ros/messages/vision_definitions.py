"""vision_msgs, whether the objects are rclpy's or a bag library's."""

from typing import Any

# The field layouts of vision_msgs 4, for bags without ROS and for machines that lack the package.
DEFINITIONS = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "vision_msgs/Point2D position; float64 theta",
    "BoundingBox2D": "vision_msgs/Pose2D center; float64 size_x; float64 size_y",
    "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": (
        "vision_msgs/ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose"
    ),
    **{
        f"Detection{kind}": (
            "std_msgs/Header header; vision_msgs/ObjectHypothesisWithPose[] results; "
            f"vision_msgs/BoundingBox{kind} bbox; string id"
        )
        for kind in ("2D", "3D")
    },
    **{
        f"Detection{kind}Array": f"std_msgs/Header header; vision_msgs/Detection{kind}[] detections"
        for kind in ("2D", "3D")
    },
    "VisionClass": "uint16 class_id; string class_name",
    "LabelInfo": "std_msgs/Header header; vision_msgs/VisionClass[] class_map; float32 threshold",
    "VisionInfo": (
        "std_msgs/Header header; string method; string database_location; int32 database_version"
    ),
}


def msg_file(name: str) -> str:
    return DEFINITIONS[name].replace("; ", "\n") + "\n"


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec) * 1_000_000_000 + int(header.stamp.nanosec)


def camera_info_beside(image_topic: str) -> str:
    """Where drivers publish it, by image_transport's rule."""
    for transport in ("/compressed", "/compressedDepth", "/zstd"):
        image_topic = image_topic.removesuffix(transport)
    return f"{image_topic.rpartition('/')[0]}/camera_info"


def detection_xyxy(detection: Any) -> tuple[float, float, float, float]:
    centre, half_x, half_y = (
        detection.bbox.center.position,
        detection.bbox.size_x / 2,
        detection.bbox.size_y / 2,
    )
    return centre.x - half_x, centre.y - half_y, centre.x + half_x, centre.y + half_y
