"""Bags through the live node: the player, the demo and the launch file."""

import sys
import time

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from samples import cli, json_lines
from sensor_msgs.msg import CameraInfo
from vehicle import labels, needs_launch, scores
from vision_msgs.msg import Detection3DArray

from yolo_cr_ros.io.street import Crossing
from yolo_cr_ros.messages.vision_definitions import detection_xyxy, stamp_ns

pytest.importorskip("rosbags")

from rosbags.rosbag2 import Writer

from yolo_cr_ros.io.bags.types import ros2_types

PLAYER = (sys.executable, "-m", "yolo_cr_ros.ros.tools.player")


@pytest.fixture
def bag(coco_folder, tmp_path):
    assert cli("bag", coco_folder, tmp_path / "bag") == 0
    return tmp_path / "bag"


def await_discovery(vehicle):
    """A short bag can be over before the node has found the test's subscribers."""
    vehicle.wait(vehicle.status)
    vehicle.spin(0.5)


def assert_equal_to_offline(vehicle, bag, *options):
    vehicle.wait(lambda: len(vehicle.detections) >= 12)
    assert cli("detect", bag, "--json", bag.parent / "offline.jsonl", *options) == 0
    offline = json_lines(bag.parent / "offline.jsonl")
    for live, line in zip(vehicle.detections, offline, strict=True):
        expected = line["detections"]
        assert stamp_ns(live.header) == line["stamp_ns"]
        assert labels(live) == [each["label"] for each in expected] != []
        assert scores(live) == [each["score"] for each in expected]
        assert [int(each.id) for each in live.detections] == [each["id"] for each in expected]
        boxes = [detection_xyxy(each) for each in live.detections]
        np.testing.assert_allclose(boxes, [each["xyxy"] for each in expected], atol=1e-9)


def test_lock_step_equals_offline(vehicle, bag):
    vehicle.start()
    vehicle.wait(vehicle.status)
    player = vehicle.start(command=(*PLAYER, str(bag), "--lock-step"))
    assert_equal_to_offline(vehicle, bag)
    assert player.wait(30) == 0


def test_the_recorded_rate_is_kept(vehicle, coco_folder, tmp_path):
    assert cli("bag", coco_folder, tmp_path / "slow", "--rate", 8) == 0
    vehicle.start()
    await_discovery(vehicle)
    player = vehicle.start(command=(*PLAYER, str(tmp_path / "slow")))
    vehicle.wait(lambda: vehicle.detections)
    started = time.monotonic()
    vehicle.wait(lambda: stamp_ns(vehicle.detections[-1].header) == 10**9 + 11 * 125_000_000)
    assert time.monotonic() - started > 0.6  # 1.4 s as recorded, and 0.1 s if it were not kept
    assert player.wait(30) == 0


@pytest.mark.parametrize("own_frames", [False, True])
def test_the_demo(vehicle, bag, tmp_path, own_frames):
    demo = vehicle.run(
        sys.executable,
        "-m",
        "yolo_cr_ros.ros.tools.demo",
        "--out",
        tmp_path / "out",
        *[bag] * own_frames,
    )
    assert demo.wait(120) == 0
    assert ("never trained on it" in vehicle.log) != own_frames
    assert "person" in vehicle.log.partition("detected:")[2]
    assert len(list(tmp_path.glob("out/*/*.jpg"))) == (12 if own_frames else Crossing().count)


@needs_launch
def test_launch_replays_a_bag_and_ends(vehicle, bag, tmp_path):
    (tmp_path / "p.yaml").write_text(
        "/**:\n  ros__parameters:\n    classes: [car]\n    confidence: 1\n"
    )
    arguments = [
        f"params_file:={tmp_path}/p.yaml",
        "confidence:=0.4",
        "image_topic:=/flir/image_raw",
    ]
    process = vehicle.launch(f"bag:={bag}", "lock_step:=true", *arguments)
    assert_equal_to_offline(vehicle, bag, "--classes", "car", "--confidence", 0.4)
    assert process.wait(30) == 0


def test_a_bags_own_calibration_reaches_the_node(vehicle, frames, tmp_path):
    k = [640.0, 0.0, 319.5, 0.0, 640.0, 235.5, 0.0, 0.0, 1.0]
    info = CameraInfo(width=640, height=512, k=k, distortion_model="plumb_bob")
    # rclpy serialises these, as a recorder would have received them.
    messages = [
        ("/boson/camera_info", info),
        *(("/boson/image_raw", vehicle.message(each)) for each in frames[:5]),
    ]
    with Writer(tmp_path / "bag", version=9) as writer:
        connections = {
            topic: writer.add_connection(
                topic, f"sensor_msgs/msg/{type(message).__name__}", typestore=ros2_types()
            )
            for topic, message in dict(messages).items()
        }
        for number, (topic, message) in enumerate(messages):
            writer.write(connections[topic], number + 1, serialize_message(message))
    placed = vehicle.listen(Detection3DArray, "detections_3d")
    vehicle.start("camera_height:=1.5")
    await_discovery(vehicle)
    vehicle.start(command=(*PLAYER, str(tmp_path / "bag"), "--lock-step"))
    assert vehicle.wait(lambda: placed)[0].detections
