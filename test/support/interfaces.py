"""The message types that tests need and no wheel has, with upstream's names, order and constants.

scripts/run builds them where they are missing. Foxglove adds fields from release to release, so
its types have only the fields that we fill.
"""

_ORIENTATION = "uint8 UNAVAILABLE=0; uint8 SIGN_UNKNOWN=1; uint8 AVAILABLE=2"
_DESCRIPTION = "float32 existence_probability; ObjectClassification[] classification"

PACKAGES = {
    "tf2_msgs": {"TFMessage": "geometry_msgs/TransformStamped[] transforms"},
    "autoware_perception_msgs": {
        "ObjectClassification": (
            "uint8 UNKNOWN=0; uint8 CAR=1; uint8 TRUCK=2; uint8 BUS=3; uint8 TRAILER=4; "
            "uint8 MOTORCYCLE=5; uint8 BICYCLE=6; uint8 PEDESTRIAN=7; "
            "uint8 label; float32 probability"
        ),
        "Shape": (
            "uint8 BOUNDING_BOX=0; uint8 CYLINDER=1; uint8 POLYGON=2; "
            "uint8 type; geometry_msgs/Polygon footprint; geometry_msgs/Vector3 dimensions"
        ),
        "TrackedObjectKinematics": (
            f"{_ORIENTATION}; geometry_msgs/PoseWithCovariance pose_with_covariance; "
            "geometry_msgs/TwistWithCovariance twist_with_covariance; "
            "geometry_msgs/AccelWithCovariance acceleration_with_covariance; "
            "uint8 orientation_availability; bool is_stationary"
        ),
        "TrackedObject": (
            f"unique_identifier_msgs/UUID object_id; {_DESCRIPTION}; "
            "TrackedObjectKinematics kinematics; Shape shape"
        ),
        "TrackedObjects": "std_msgs/Header header; TrackedObject[] objects",
        "DetectedObjectKinematics": (
            f"{_ORIENTATION}; geometry_msgs/PoseWithCovariance pose_with_covariance; "
            "bool has_position_covariance; uint8 orientation_availability; "
            "geometry_msgs/TwistWithCovariance twist_with_covariance; "
            "bool has_twist; bool has_twist_covariance"
        ),
        "DetectedObject": f"{_DESCRIPTION}; DetectedObjectKinematics kinematics; Shape shape",
    },
    "tier4_perception_msgs": {
        "Feature": "sensor_msgs/PointCloud2 cluster; sensor_msgs/RegionOfInterest roi",
        "DetectedObjectWithFeature": (
            "autoware_perception_msgs/DetectedObject object; Feature feature"
        ),
        "DetectedObjectsWithFeature": (
            "std_msgs/Header header; DetectedObjectWithFeature[] feature_objects"
        ),
    },
    "foxglove_msgs": {
        "Point2": "float64 x; float64 y",
        "Color": "float64 r; float64 g; float64 b; float64 a",
        "PointsAnnotation": (
            "builtin_interfaces/Time timestamp; uint8 UNKNOWN=0; uint8 POINTS=1; "
            "uint8 LINE_LOOP=2; uint8 LINE_STRIP=3; uint8 LINE_LIST=4; uint8 type; "
            "Point2[] points; Color outline_color; Color[] outline_colors; Color fill_color; "
            "float64 thickness"
        ),
        "TextAnnotation": (
            "builtin_interfaces/Time timestamp; Point2 position; string text; float64 font_size; "
            "Color text_color; Color background_color"
        ),
        "ImageAnnotations": "PointsAnnotation[] points; TextAnnotation[] texts",
    },
}
