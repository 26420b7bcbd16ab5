"""What Nav2, Autoware, Foxglove and RViz read from our messages."""

from dataclasses import replace

import numpy as np
import pytest
from drives import SIZE, Thing, drive
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import PointField
from std_msgs.msg import Header

from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.ros.topics import RESULTS, VIEWS
from yolo_cr_ros.tracking.mount import LEVEL_CAMERA, EgoMotion, Mount, yaw_rotation
from yolo_cr_ros.tracking.tracks import Tracks
from yolo_cr_ros.tracking.transforms import pose_matrix, rotation_of

EGO = EgoMotion(5, 0, 0)
# A camera that looks left, 2 m ahead of base_link, on a vehicle that moves that way.
MOUNT = Mount(1.65, LEVEL_CAMERA, "base_link", pose_matrix(yaw_rotation(np.pi / 2), (2, 0, 0)))


@pytest.fixture(scope="module")
def seen():
    def scene(time):
        return [
            Thing(25 - 5 * time, -4 + 2 * time),  # runs to the left
            Thing(35 - 5 * time, 5, 1.53, "car"),  # is parked
            Thing(30, -8, 1, "sign"),
            Thing(25.5 - 5 * time, -3.4 + 2 * time),
        ]

    *_, (_, _, tracks) = drive(scene, 3.03, noise=0, ego=lambda time: EGO)
    found = tracks.as_detections()
    grey = np.zeros(SIZE[::-1], np.uint8)
    classes = ("car", "person", "sign")
    return Observation(grey, 0, CameraSetup(), found, found, classes, tracks, tracks, MOUNT, EGO)


def published(name, seen, frame_id="thermal"):
    """The topic's message, as a subscriber gets it."""
    topic = {topic.name: topic for topic in (*RESULTS, *VIEWS)}.get(name)
    if topic is None:
        pytest.skip(f"the messages of {name} are not installed")
    header = Header(frame_id=frame_id)
    header.stamp.sec = 7
    message = topic.convert(header, seen)
    return message and deserialize_message(serialize_message(message), topic.message_type)


def column(cloud, name):
    [field] = [each for each in cloud.fields if each.name == name]
    dtype = {PointField.FLOAT32: "<f4", PointField.UINT32: "<u4"}[field.datatype]
    return np.ndarray(cloud.width, dtype, bytes(cloud.data), field.offset, cloud.point_step)


def xyz(vector):
    return vector.x, vector.y, vector.z


def test_obstacles_are_in_the_target_frame_at_a_height_that_nav2_keeps(seen):
    cloud = published("obstacles", seen)
    assert (cloud.header.frame_id, cloud.header.stamp.sec) == ("base_link", 7)
    assert len(cloud.data) == cloud.row_step == 3 * cloud.point_step
    assert column(cloud, "id").tolist() == [1, 2, 4]
    assert column(cloud, "class_id").tolist() == [1, 0, 1]
    first = [column(cloud, name)[0] for name in ("x", "y", "vx", "vy", "time_to_collision")]
    assert first == pytest.approx([0, 10, -2, -5, 2], abs=0.25)
    assert all(0.05 < z < 0.5 for z in column(cloud, "z"))


def test_without_a_transform_obstacles_are_in_the_images_frame(seen):
    cloud = published("obstacles", replace(seen, mount=Mount.pitched(1.65, 0)))
    assert cloud.header.frame_id == "thermal"
    assert [column(cloud, name)[0] for name in "xyz"] == pytest.approx([-2, 1.25, 10], abs=0.25)


@pytest.mark.parametrize("name", ["obstacles", "objects", "detections_3d", "markers"])
def test_without_geometry_there_is_no_message_and_an_empty_road_has_one(seen, name):
    assert published(name, replace(seen, mount=None, positions=None)) is None
    assert published(name, replace(seen, tracks=Tracks.empty(), positions=Tracks.empty()))


def test_autoware_gets_velocities_over_the_ground_along_each_objects_own_axes(seen):
    runner, car, _ = published("objects", seen).objects
    assert [each.classification[0].label for each in (runner, car)] == [7, 1]
    turn = runner.kinematics.pose_with_covariance.pose.orientation
    twist = xyz(runner.kinematics.twist_with_covariance.twist.linear)
    assert twist == pytest.approx((2, 0, 0), abs=0.15)
    assert rotation_of(turn.x, turn.y, turn.z, turn.w) @ twist == pytest.approx((-2, 0, 0), abs=0.2)
    assert not runner.kinematics.is_stationary
    assert car.kinematics.is_stationary
    # The middle of a car is half its length behind its near side, and half its height up.
    middle = xyz(car.kinematics.pose_with_covariance.pose.position)
    assert middle == pytest.approx((-3, 22.1, 0.77), abs=0.7)


def test_without_odometry_autoware_is_told_that_speeds_are_unknown(seen):
    for each in published("objects", replace(seen, ego=None)).objects:
        assert each.kinematics.twist_with_covariance.covariance[0] > 100
        assert not each.kinematics.is_stationary


def test_autowares_ids_last_and_differ_between_cameras(seen):
    def ids(frame_id):
        return {bytes(each.object_id.uuid) for each in published("objects", seen, frame_id).objects}

    assert ids("front") == ids("front")
    assert len(ids("front") | ids("rear")) == 6


def test_rois_hold_the_road_users_boxes(seen):
    rois = published("rois", seen).feature_objects
    assert [each.object.classification[0].label for each in rois] == [7, 1, 7]
    roi = rois[0].feature.roi
    corners = (roi.x_offset, roi.y_offset, roi.x_offset + roi.width, roi.y_offset + roi.height)
    assert corners == pytest.approx(seen.detections.xyxy[0], abs=1)
    assert rois[0].object.existence_probability == pytest.approx(0.9)


def test_annotations_carry_the_images_stamp_even_on_an_empty_road(seen):
    annotations = published("annotations", seen)
    assert [len(each.points) for each in annotations.points] == [4] * 4
    assert annotations.texts[0].text == "person 1: 10 m, TTC 2.0 s"
    assert {each.timestamp.sec for each in [*annotations.points, *annotations.texts]} == {7}

    nothing = Tracks.empty()
    empty = replace(seen, tracks=nothing, detections=nothing.as_detections())
    assert published("annotations", empty).points[0].timestamp.sec == 7
    blind = replace(empty, detections=replace(empty.detections, fault="frozen"))
    assert published("annotations", blind).texts[0].text == "frozen"


def test_the_markers_of_neighbours_have_their_labels_at_different_heights(seen):
    labels = {each.id: each for each in published("markers", seen).markers if each.text}
    assert labels[1].text == "person 1: 10 m, TTC 2.0 s"
    assert abs(labels[1].pose.position.z - labels[4].pose.position.z) >= labels[1].scale.z
