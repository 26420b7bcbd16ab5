"""Bags of the drawn drive, with the topics that a vehicle records beside its camera."""

from dataclasses import replace

import numpy as np

from yolo_cr_ros.io.bags.types import ros2_types
from yolo_cr_ros.io.bags.writing import write_bag
from yolo_cr_ros.io.street import Crossing

CAMERA_AHEAD = 2.0  # m from base_link
TOP = 96  # rows that the camera's region of interest leaves out


def message(type_name, *values):
    return ros2_types().types[type_name.replace("/", "/msg/")](*values)


def header(frame_id, stamp_ns=0):
    time = message("builtin_interfaces/Time", *divmod(stamp_ns, 10**9))
    return message("std_msgs/Header", time, frame_id)


def vector(*values):
    return message("geometry_msgs/Vector3", *values)


def link(parent, child, translation, rotation):
    turn = message("geometry_msgs/Quaternion", *rotation)
    transform = message("geometry_msgs/Transform", vector(*translation), turn)
    stamped = message("geometry_msgs/TransformStamped", header(parent), child, transform)
    return message("tf2_msgs/TFMessage", [stamped])


def odometry(stamp_ns):
    origin = message("geometry_msgs/Point", 0, 0, 0)
    pose = message("geometry_msgs/Pose", origin, message("geometry_msgs/Quaternion", 0, 0, 0, 1))
    twist = message("geometry_msgs/Twist", vector(Crossing.SPEED, 0, 0), vector(0, 0, 0))
    return message(
        "nav_msgs/Odometry",
        header("odom", stamp_ns),
        "base_link",
        message("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
        message("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
    )


def camera_info(rows):
    region = message("sensor_msgs/RegionOfInterest", 0, TOP, rows, 640, False)
    matrix = np.array(Crossing().camera_info()["k"])
    arrays = (np.zeros(5), matrix, np.eye(3).ravel(), np.zeros(12))
    return message(
        "sensor_msgs/CameraInfo", header("cam"), 512, 640, "plumb_bob", *arrays, 0, 0, region
    )


def write_drive(path, numbers, calibrated_rows=512 - TOP, transforms=True):
    """As recorders do, it gets the latched topics only after the first frame."""
    latched = [("/camera_info", camera_info(calibrated_rows))]
    if transforms:
        latched += [
            ("/tf_static", link("base_link", "mast", (CAMERA_AHEAD, 0, 1.5), (0, 0, 0, 1))),
            ("/tf_static", link("mast", "cam", (0, 0, 0), (-0.5, 0.5, -0.5, 0.5))),
        ]
    with write_bag(path) as bag:

        def write(topic, content, recorded_ns):
            cdr = ros2_types().serialize_cdr(content, content.__msgtype__)
            bag.raw(topic, content.__msgtype__, recorded_ns, cdr)

        for frame in map(Crossing().frame, numbers):
            write("/odom", odometry(frame.stamp_ns), frame.stamp_ns - 1)
            bag.image(replace(frame, image=frame.image[TOP:], frame_id="cam"))
            while latched:
                write(*latched.pop(), frame.stamp_ns + 1)
    return path
