"""Ground positions, and the example planner that uses them."""

import sys

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from samples import ROOT
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray


def publish_street_lens(vehicle):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    k = [640.0, 0.0, 319.5, 0.0, 640.0, 235.5, 0.0, 0.0, 1.0]
    info = CameraInfo(width=640, height=512, k=k, distortion_model="plumb_bob", d=[0.0] * 5)
    vehicle.node.create_publisher(CameraInfo, "camera_info", latched).publish(info)


def test_objects_are_placed_where_the_street_draws_them(vehicle, frames):
    vehicle.start("camera_height:=1.5")
    placed, markers = (
        vehicle.listen(Detection3DArray, "detections_3d"),
        vehicle.listen(MarkerArray, "markers"),
    )
    camera = vehicle.camera(frames[:2]).connect()
    vehicle.wait(lambda: vehicle.says("no 3D output: no publisher"), camera.send)
    publish_street_lens(vehicle)
    vehicle.wait(lambda: placed and markers, camera.send)

    cars = [
        each.results[0].pose
        for each in placed[0].detections
        if each.results[0].hypothesis.class_id == "car"
    ]
    near, far = sorted(cars, key=lambda pose: pose.pose.position.z)[:2]
    position = near.pose.position
    assert (position.x, position.y, position.z) == pytest.approx((0.7, 1.5, 15), rel=0.12)
    assert np.reshape(far.covariance, (6, 6))[2, 2] > 4 * np.reshape(near.covariance, (6, 6))[2, 2]
    assert len(markers[0].markers) >= 1 + 2 * len(cars)


def test_the_example_planner_warns_of_a_pedestrian_and_of_silence(vehicle, frames):
    vehicle.start("camera_height:=1.5")
    vehicle.start(
        "half_width:=6.0", command=(sys.executable, str(ROOT / "examples/pedestrian_warning.py"))
    )
    advice = vehicle.listen(String, "advice")
    publish_street_lens(vehicle)
    camera = vehicle.camera(frames)
    warning = vehicle.wait(
        lambda: [each.data for each in advice if "pedestrian" in each.data], camera.send
    )
    assert 11 <= int(warning[0].split()[2]) <= 14
    vehicle.wait(lambda: advice[-1].data == "blind")
