"""Tracks and positions through the real node, and the example planner that uses them."""

import dataclasses
import itertools
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from drives import CAMERA_HEIGHT, SIZE, K, Thing, box_of
from nav_msgs.msg import Odometry
from samples import ROOT, cli, detections, json_lines
from sensor_msgs.msg import CameraInfo, PointCloud2
from std_msgs.msg import Header, String
from vehicle_bags import write_drive
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from yolo_cr_ros.io.street import Crossing
from yolo_cr_ros.messages.live.build import build
from yolo_cr_ros.messages.live.vehicle import to_odometry, to_tf_message
from yolo_cr_ros.messages.spatial import OBSTACLE, to_detections_3d, to_obstacles
from yolo_cr_ros.messages.vision_definitions import stamp_ns
from yolo_cr_ros.pipeline.following import Follower
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.ros.subscription import LATCHED
from yolo_cr_ros.settings import MountSettings
from yolo_cr_ros.tracking.lens import Lens
from yolo_cr_ros.tracking.mount import LEVEL_CAMERA, yaw_rotation
from yolo_cr_ros.tracking.transforms import StaticTransforms, pose_matrix

PLANNER = (sys.executable, str(ROOT / "examples/pedestrian_warning.py"))


def publish_street_lens(vehicle, topic="camera_info"):
    k = [640.0, 0.0, 319.5, 0.0, 640.0, 235.5, 0.0, 0.0, 1.0]
    info = CameraInfo(width=640, height=512, k=k, distortion_model="plumb_bob", d=[0.0] * 5)
    vehicle.node.create_publisher(CameraInfo, topic, LATCHED).publish(info)


def standing_still():
    """The empty crossing under fresh sensor noise, since a loop of frames is a fault."""
    rng = np.random.default_rng(0)
    image = next(iter(Crossing())).image
    while True:
        yield image + rng.integers(0, 5, image.shape, image.dtype)


def test_objects_are_placed_where_the_street_draws_them(vehicle, frames):
    vehicle.start("camera_height:=1.5")
    placed = vehicle.listen(Detection3DArray, "detections_3d")
    markers = vehicle.listen(MarkerArray, "markers")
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
    assert any(each.text.startswith("car") and " m" in each.text for each in markers[0].markers)


def test_the_example_planner_warns_of_a_pedestrian_and_of_silence(vehicle, frames):
    vehicle.start("camera_height:=1.5")
    vehicle.start("half_width:=6.0", command=PLANNER)
    advice = vehicle.listen(String, "advice")
    publish_street_lens(vehicle)
    camera = vehicle.camera(frames)
    warning = vehicle.wait(
        lambda: [each.data for each in advice if "pedestrian" in each.data], camera.send
    )
    assert 11 <= int(warning[0].split()[2]) <= 14
    vehicle.wait(lambda: advice[-1].data == "blind")


def test_the_example_planner_does_not_take_an_impaired_camera_for_a_clear_road(vehicle):
    vehicle.start("camera_height:=1.5")
    vehicle.start("range:=1.0", command=PLANNER)
    advice = vehicle.listen(String, "advice")
    publish_street_lens(vehicle)
    standing = standing_still()
    camera = vehicle.camera(standing)
    vehicle.wait(lambda: advice and advice[-1].data == "clear", camera.send)

    def send_half_dead():
        frame = next(standing)
        frame[300:] = frame.min()
        camera.publisher.publish(vehicle.message(frame))

    vehicle.wait(lambda: advice[-1].data.startswith("unsure: "), send_half_dead)
    assert vehicle.says(advice[-1].data.removeprefix("unsure: "))
    vehicle.wait(lambda: advice[-1].data == "clear", camera.send)


def test_the_example_planner_is_unsure_without_a_status_and_of_someone_not_yet_a_track(vehicle):
    vehicle.start(command=PLANNER)
    advice = vehicle.listen(String, "advice")
    clouds = vehicle.node.create_publisher(PointCloud2, "obstacles", 1)
    placed = vehicle.node.create_publisher(Detection3DArray, "detections_3d", 1)
    lens = Lens(K, SIZE)
    setup = CameraSetup(mount=MountSettings(CAMERA_HEIGHT), lens=lens)

    def send(things):
        boxes = detections([box_of(each) for each in things], scores=[0.5] * len(things))
        detector = SimpleNamespace(thresholds={"person": 0.3})
        followed = Follower().follow(boxes, detector, setup, SIZE[::-1], 0)
        seen = Observation(None, 0, setup, all_boxes=boxes, **followed._asdict())
        clouds.publish(to_obstacles(build, Header(), seen))
        placed.publish(to_detections_3d(build, Header(), seen))

    vehicle.wait(lambda: advice and advice[-1].data != "blind", lambda: send([]))
    name = f"{vehicle.namespace[1:]}/detector: camera"
    assert advice[-1].data == f"unsure: no status named '{name}' on /diagnostics"

    healthy = DiagnosticArray(status=[DiagnosticStatus(name=name, level=DiagnosticStatus.OK)])
    statuses = vehicle.node.create_publisher(DiagnosticArray, "/diagnostics", 1)

    def send_someone_beside_the_path():
        statuses.publish(healthy)
        send([Thing(14, 5)])

    vehicle.wait(lambda: advice[-1].data == "clear", send_someone_beside_the_path)
    vehicle.wait(lambda: "someone may be at 14 m" in advice[-1].data, lambda: send([Thing(14)]))


def test_the_example_planner_brakes_for_someone_who_crosses_while_the_vehicle_dips(vehicle):
    """The node has no parameter: the mount comes from /tf_static."""
    drive = list(Crossing())
    first = drive[0]
    # /tf_static is one topic for every test on this machine, so the frame's name is our own.
    frame_id = f"{vehicle.namespace[1:]}_thermal"
    [mount] = first.vehicle.transforms.parents.values()
    transforms = to_tf_message(StaticTransforms({frame_id: mount}))
    vehicle.node.create_publisher(type(transforms), "/tf_static", LATCHED).publish(transforms)
    publish_street_lens(vehicle)
    odometry = vehicle.node.create_publisher(Odometry, "odom", 1)
    vehicle.start()
    vehicle.start(command=PLANNER)
    advice = vehicle.listen(String, "advice")
    camera = vehicle.camera([])

    def ask(frame, stamp):
        message = vehicle.message(frame.image, stamp)
        message.header.frame_id = frame_id
        odometry.publish(to_odometry(frame.vehicle.odometry._replace(stamp_ns=stamp)))
        camera.publisher.publish(message)

    standing = (dataclasses.replace(first, image=image) for image in standing_still())
    stamps = itertools.count(10**9, 33_333_333)
    vehicle.wait(
        lambda: advice and advice[-1].data == "clear", lambda: ask(next(standing), next(stamps))
    )

    said = []
    for frame in drive:
        vehicle.spin(0.002)
        advice.clear()
        ask(frame, next(stamps))
        vehicle.wait(lambda: advice)
        right, ahead = Crossing.pedestrian(frame.number / 30)
        said += [(right, ahead, each.data) for each in advice]

    in_the_path = [text for right, _, text in said if abs(right) < 1.5]
    assert len(in_the_path) > 50
    assert "clear" not in in_the_path
    ahead, text = next((ahead, text) for _, ahead, text in said if "brake" in text)
    assert 2.3 < ahead / Crossing.SPEED < 3.7
    assert int(text.split()[2]) == pytest.approx(ahead, rel=0.15)


def test_a_replay_through_the_node_gives_the_positions_that_detect_gives(vehicle, tmp_path):
    bag = write_drive(tmp_path / "drive", range(84, 96))
    assert cli("detect", bag, "--json", tmp_path / "out.json") == 0
    expected = json_lines(tmp_path / "out.json")[-1]
    clouds = vehicle.listen(PointCloud2, "obstacles")
    tracks = vehicle.listen(Detection2DArray, "tracks")
    vehicle.start()
    player = (sys.executable, "-m", "yolo_cr_ros.ros.tools.player", str(bag), "--lock-step")
    playing = vehicle.start(command=player)
    vehicle.wait(lambda: len(clouds) == len(tracks) == 12)
    assert playing.wait(30) == 0

    assert (clouds[-1].header.frame_id, stamp_ns(clouds[-1].header)) == (
        "base_link",
        expected["stamp_ns"],
    )
    assert [int(each.id) for each in tracks[-1].detections] == [
        each["id"] for each in expected["tracks"]
    ]
    points = np.frombuffer(clouds[-1].data, OBSTACLE)
    positions = [each["position"][:2] for each in expected["tracks"] if each["position"]]
    np.testing.assert_allclose(np.column_stack([points["x"], points["y"]]), positions, atol=0.01)


def test_several_cameras_publish_into_one_frame(vehicle, frames):
    yaws = {"front": 0.0, "rear": np.pi}
    mounts = {
        f"{vehicle.namespace[1:]}_{name}": (
            "base_link",
            pose_matrix(yaw_rotation(yaw) @ LEVEL_CAMERA, (np.cos(yaw), 0, 1.5)),
        )
        for name, yaw in yaws.items()
    }
    transforms = to_tf_message(StaticTransforms(mounts))
    vehicle.node.create_publisher(type(transforms), "/tf_static", LATCHED).publish(transforms)
    vehicle.start("cameras:=front,rear")
    for (name, yaw), frame_id in zip(yaws.items(), mounts, strict=True):
        publish_street_lens(vehicle, f"{name}/camera_info")
        clouds = vehicle.listen(PointCloud2, f"{name}/obstacles")
        camera = vehicle.camera([], f"{name}/image")
        for frame in itertools.islice(itertools.cycle(frames[:2]), 1000):
            message = vehicle.message(frame)
            message.header.frame_id = frame_id
            camera.publisher.publish(message)
            vehicle.spin(0.03)
            if clouds and clouds[-1].width >= 4:
                break
        assert clouds[-1].header.frame_id == "base_link"
        outwards = np.frombuffer(clouds[-1].data, OBSTACLE)["x"] * np.cos(yaw)
        # The two nearest are 12.5 and 15 m from the camera, and either may be confirmed first.
        assert 12 < outwards.min() < 17.5
