"""From a camera's calibration, mount and settings to positions."""

import math
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import detections

from yolo_cr_ros import InputError
from yolo_cr_ros.pipeline.following import Follower
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.settings import CameraSettings, MountSettings
from yolo_cr_ros.thermal.view import FieldOfView, turn_boxes
from yolo_cr_ros.tracking.lens import Lens
from yolo_cr_ros.tracking.mount import LEVEL_CAMERA, Mount, Odometry, yaw_rotation
from yolo_cr_ros.tracking.transforms import (
    StaticTransforms,
    pose_matrix,
    quaternion_of,
    rotation_of,
)

K = np.array([[500.0, 0, 322], [0, 505, 250], [0, 0, 1]])
DISTORTIONS = {"plumb_bob": [-0.3, 0.1, 0.002, -0.001, 0], "equidistant": [0.05, -0.02, 0.01, 0]}
PINHOLE = Lens(K, (640, 512))
SHAPE = (512, 640)
PERSON = [300, 245, 320, 290]
DETECTOR = SimpleNamespace(thresholds={"person": 0.3})


def setup_of(lens=PINHOLE, height=1.5, pitch=0.0, **settings):
    return CameraSetup(FieldOfView(CameraSettings(**settings)), MountSettings(height, pitch), lens)


def follow(box, setup, shape=SHAPE):
    return Follower().follow(detections([box]), DETECTOR, setup, shape, 10**9)


def position(box, setup, shape=SHAPE):
    return follow(box, setup, shape).positions.positions[0]


def linked(optical_to_base, translation, **settings):
    """A camera under a roof rack, as a robot's description would have it."""
    parents = {
        "rack": ("base_link", pose_matrix(np.eye(3), (0, 0, 1))),
        "thermal": ("rack", pose_matrix(optical_to_base, np.subtract(translation, (0, 0, 1)))),
        "lidar": ("base_link", pose_matrix(yaw_rotation(math.pi), (0, 0, 2))),
    }
    return CameraSetup(
        mount=MountSettings(**settings),
        lens=PINHOLE,
        transforms=StaticTransforms(parents),
        frame_id="thermal",
    )


@given(
    st.floats(-0.4, 0.4),
    st.floats(7, 50),
    st.floats(-0.05, 0.2),
    st.sampled_from(list(DISTORTIONS)),
)
def test_known_geometry(bearing, ahead, pitch, model):
    height = 1.7
    right = bearing * ahead
    # OpenCV's own projection, in a frame that has z up and y forward, is the reference.
    rotation = cv2.Rodrigues(np.array([np.pi / 2 + pitch, 0, 0]))[0]
    foot, head = (rotation @ [right, ahead, z - height] for z in (0, 1.75))
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    distortion = np.array(DISTORTIONS[model], float)
    pixels = project(np.array([[foot, head]]), np.zeros(3), np.zeros(3), K, distortion)[0]
    (u, bottom), (_, top) = pixels.reshape(2, 2) + 0.5
    setup = setup_of(Lens(K, (640, 512), model, distortion), height, pitch)
    followed = follow([u - 4, top, u + 4, bottom], setup)
    in_optical = followed.positions.moved(followed.mount.level_to_optical)
    np.testing.assert_allclose(in_optical.positions[0], foot, atol=0.03 * ahead)


@pytest.mark.parametrize(
    ("shift", "shape", "arguments"),
    [
        (4, (516, 640), {"telemetry_rows_top": 4}),
        (0, (516, 640), {"telemetry_rows_bottom": 4}),
        (0, SHAPE, {"telemetry_rows_top": 4}),
        (0, SHAPE, {"crop_top": 50, "crop_left": 30}),
        (0, (1024, 640), {"crop_bottom": 512}),
        (-100, (300, 640), {"lens": Lens(K, (640, 512), region=(0, 100, 640, 300))}),
    ],
    ids=["rows above", "rows below", "calibrated rows", "crop", "stacked", "region of interest"],
)
def test_extra_or_missing_rows_do_not_move_an_object(shift, shape, arguments):
    moved = np.add(PERSON, (0, shift, 0, shift))
    followed = follow(moved, setup_of(**arguments), shape)
    np.testing.assert_allclose(followed.positions.positions[0], position(PERSON, setup_of()))
    np.testing.assert_allclose(followed.detections.xyxy[0], moved)


@pytest.mark.parametrize("binning", [(1, 1), (2, 1)])
def test_a_resized_or_binned_frame_uses_the_same_calibration(binning):
    scales = (2, 2) if binning == (1, 1) else binning
    setup = setup_of(Lens(K, (640, 512), binning=binning))
    small = position(np.divide(PERSON, scales * 2), setup, (512 // scales[1], 640 // scales[0]))
    np.testing.assert_allclose(small, position(PERSON, setup_of()), rtol=0.01)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_camera_gives_the_same_position_and_boxes_in_its_own_pixels(turns):
    upright = np.array([[200, 240, 240, 360]], np.float32)
    square = Lens([[500, 0, 255.5], [0, 500, 255.5], [0, 0, 1]], (512, 512))
    turned = turn_boxes(upright, (512, 512), -turns)
    followed = follow(turned[0], setup_of(square, pitch=0.05, rotation=90 * turns), (512, 512))
    expected = position(upright[0], setup_of(square, pitch=0.05), (512, 512))
    np.testing.assert_allclose(followed.tracks.positions[0], expected, atol=1e-6)
    np.testing.assert_allclose(followed.tracks.xyxy, turned, atol=1e-3)


def test_feet_behind_the_bonnet_do_not_make_someone_small_and_far(tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), np.uint8(np.arange(512)[:, None] < 350) * 255)
    cut_at_the_bonnet = [280, 219, 361, 348]  # 1.75 m tall, at 4 m
    placed = follow(cut_at_the_bonnet, setup_of(mask=tmp_path / "mask.png")).positions
    assert placed.positions[0, 0] == pytest.approx(4, rel=0.2)
    assert placed.covariances[0, 0, 0] ** 0.5 > 0.2 * 4


@pytest.mark.parametrize(
    "lens", [Lens(K, (640, 480)), Lens(K / [[2], [2], [1]], (640, 512))], ids=["size", "centre"]
)
def test_a_calibration_that_does_not_fit_is_reported_and_not_used(lens):
    followed = follow(PERSON, setup_of(lens))
    assert "calibration does not fit" in followed.detections.warning
    assert followed.positions is None
    assert len(followed.detections) == 1


@pytest.mark.parametrize(
    ("k", "model"), [(np.zeros(9), "plumb_bob"), (K * [[1], [1], [0]], "plumb_bob"), (K, "mystery")]
)
def test_an_unusable_calibration_is_refused(k, model):
    with pytest.raises(InputError, match="camera_info"):
        Lens(k, (640, 512), model, [0] * 5)


@pytest.mark.parametrize("yaw", [0, 1.2, math.pi])
def test_the_transforms_give_the_mount_and_the_target_frame(yaw):
    optical_to_base = yaw_rotation(yaw) @ Mount.pitched(1.5, 0.04).optical_to_level
    followed = follow(PERSON, linked(optical_to_base, (2, 0.3, 1.5)))
    level = position(PERSON, setup_of(pitch=0.04))
    assert followed.mount.target_frame == "base_link"
    in_base = followed.positions.moved(followed.mount.level_to_target).positions[0]
    np.testing.assert_allclose(in_base, yaw_rotation(yaw) @ level + (2, 0.3, 0), atol=1e-6)


def test_a_target_frame_off_the_ground_does_not_move_the_ground():
    mount = linked(LEVEL_CAMERA, (2, 0, 1.5), target_frame="lidar").find_mount()
    assert mount.height == 1.5
    np.testing.assert_allclose(mount.level_to_target @ (10, 0, 0, 1), (-12, 0, -2, 1), atol=1e-9)


def test_settings_win_over_the_transforms():
    mount = linked(LEVEL_CAMERA, (2, 0, 1.2), camera_height=1.5, camera_pitch=0.1).find_mount()
    assert mount.height == 1.5
    np.testing.assert_allclose(mount.optical_to_level, Mount.pitched(1.5, 0.1).optical_to_level)
    np.testing.assert_allclose(mount.level_to_target[:3, 3], (2, 0, -0.3))


def test_images_that_name_the_cameras_body_frame_are_placed_as_well():
    mount = linked(np.eye(3), (2, 0, 1.5)).find_mount()
    np.testing.assert_allclose(mount.optical_to_level, LEVEL_CAMERA, atol=1e-9)


@pytest.mark.parametrize("axle_height", [None, 0.3])
def test_images_that_name_the_vehicles_own_frame_are_placed_along_its_axes(axle_height):
    parents = {}
    if axle_height:
        parents["base_link"] = ("base_footprint", pose_matrix(np.eye(3), (0, 0, axle_height)))
    setup = replace(setup_of(), transforms=StaticTransforms(parents), frame_id="base_link")
    assert replace(setup, mount=MountSettings()).find_mount() is None

    followed = follow(PERSON, setup)
    assert followed.mount.target_frame == "base_link"
    in_base = followed.positions.moved(followed.mount.level_to_target).positions[0]
    expected = position(PERSON, setup_of()) - (0, 0, axle_height or 0)
    np.testing.assert_allclose(in_base, expected, atol=1e-6)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("stated_turns", range(4))
def test_the_picture_says_which_way_is_up_whatever_the_transform_does(rotation, stated_turns):
    upright = Mount.pitched(1.5, 0.1).optical_to_level
    setup = linked(upright @ yaw_rotation(stated_turns * math.pi / 2), (2, 0, 1.5))
    view = FieldOfView(CameraSettings(rotation=rotation))
    mount = replace(setup, view=view).find_mount()
    np.testing.assert_allclose(mount.optical_to_level, upright @ view.optical_to_upright, atol=1e-9)
    np.testing.assert_allclose(mount.level_to_target[:3, :3], np.eye(3), atol=1e-9)


def test_a_new_model_ends_the_tracks_of_classes_that_it_lacks():
    follower = Follower()
    both = SimpleNamespace(thresholds={"person": 0.3, "car": 0.3})
    found = detections([PERSON, [100, 240, 160, 290]], ["person", "car"])
    for frame in range(10):
        follower.follow(found, both, setup_of(), SHAPE, frame * 33_333_333)
    carried = follower.follow(detections([]), DETECTOR, setup_of(), SHAPE, 333_333_333).tracks
    assert carried.labels == ["person"]


def test_geometry_that_cannot_work_is_explained():
    assert "set camera_height" in linked(LEVEL_CAMERA, (2, 0, 0)).geometry_problem("")
    elsewhere = linked(LEVEL_CAMERA, (2, 0, 1.5), target_frame="map")
    assert "does not link it to map" in elsewhere.geometry_problem("")
    assert replace(elsewhere, frame_id="unknown").geometry_problem("") is None


def test_odometry_moves_the_camera_by_its_lever_and_goes_stale():
    looking_left = linked(yaw_rotation(math.pi / 2) @ LEVEL_CAMERA, (2, 0, 1.5))
    odometry = Odometry(10**9, "base_link", (5, 0, 0), (0, 0, 0.5))
    assert follow(PERSON, replace(looking_left, odometry=odometry)).ego == pytest.approx(
        (1, -5, 0.5)
    )
    stale = odometry._replace(stamp_ns=0)
    assert follow(PERSON, replace(looking_left, odometry=stale)).ego is None


def test_a_repeated_calibration_does_not_restart_the_speeds_and_a_new_size_ends_the_tracks():
    follower = Follower()
    for frame in range(30):
        setup = setup_of(Lens(K, (640, 512)))
        grown = detections([np.add(PERSON, (0, 0, frame / 3, frame))])
        tracks = follower.follow(grown, DETECTOR, setup, SHAPE, frame * 33_000_000).tracks
    assert tracks.velocities[0, 0] < -3
    resized = follower.follow(grown, DETECTOR, setup, (1024, 1280), 10**9)
    assert resized.detections.track_ids.tolist() == [2]


@given(st.tuples(*[st.floats(-3, 3)] * 3))
def test_quaternions_agree_with_opencv(axis):
    rotation = cv2.Rodrigues(np.array(axis))[0]
    np.testing.assert_allclose(rotation_of(*quaternion_of(rotation)), rotation, atol=1e-9)
    assert abs(quaternion_of(rotation)[3]) == pytest.approx(
        abs(math.cos(math.hypot(*axis) / 2)), abs=1e-6
    )
