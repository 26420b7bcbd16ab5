"""The node, `detect` and `eval` make the same of one recording."""

import sys

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from samples import cli, json_lines
from sensor_msgs.msg import CameraInfo
from vehicle import labels, scores
from vision_msgs.msg import Detection2DArray, Detection3DArray

from yolo_cr_ros.messages.vision_definitions import detection_xyxy, stamp_ns
from yolo_cr_ros.pipeline.stream import Stream

pytest.importorskip("rosbags")

from rosbags.rosbag2 import Reader, Writer

from yolo_cr_ros.io.bags.types import ros2_types

HEIGHT = 1.5


@pytest.fixture
def bag(coco_folder, tmp_path):
    """Labelled frames, with the camera's calibration before them."""
    assert cli("bag", coco_folder, tmp_path / "plain") == 0
    k = [640.0, 0.0, 319.5, 0.0, 640.0, 235.5, 0.0, 0.0, 1.0]
    info = CameraInfo(width=640, height=512, k=k, distortion_model="plumb_bob")
    with Reader(tmp_path / "plain") as plain, Writer(tmp_path / "bag", version=9) as writer:
        types = {each.topic: each.msgtype for each in plain.connections}
        [images] = (topic for topic, name in types.items() if name.endswith("/Image"))
        info_topic = f"{images.rpartition('/')[0]}/camera_info"
        types[info_topic] = "sensor_msgs/msg/CameraInfo"
        connections = {
            topic: writer.add_connection(topic, name, typestore=ros2_types())
            for topic, name in types.items()
        }
        writer.write(connections[info_topic], plain.start_time - 1, serialize_message(info))
        for connection, time, data in plain.messages():
            writer.write(connections[connection.topic], time, data)
    return tmp_path / "bag"


def scored_by_eval(bag, monkeypatch):
    observations, finish = [], Stream.finish

    def watched(*arguments):
        observations.append(finish(*arguments))
        return observations[-1]

    with monkeypatch.context() as patch:
        patch.setattr(Stream, "finish", watched)
        assert cli("eval", bag, "--camera-height", HEIGHT) == 0
    return observations


def assert_boxes(message, entries):
    assert labels(message) == [each["label"] for each in entries]
    assert [int(each.id) for each in message.detections] == [each["id"] for each in entries]
    np.testing.assert_allclose(scores(message), [each["score"] for each in entries], atol=1e-4)
    boxes = [detection_xyxy(each) for each in message.detections]
    np.testing.assert_allclose(boxes, [each["xyxy"] for each in entries], atol=0.01)


def test_boxes_tracks_and_positions_agree(vehicle, bag, tmp_path, monkeypatch):
    tracks = vehicle.listen(Detection2DArray, "tracks")
    placed = vehicle.listen(Detection3DArray, "detections_3d")
    vehicle.start(f"camera_height:={HEIGHT}")
    vehicle.wait(vehicle.status)
    player = (sys.executable, "-m", "yolo_cr_ros.ros.tools.player", str(bag), "--lock-step")
    assert vehicle.start(command=player).wait(60) == 0
    assert cli("detect", bag, "--json", tmp_path / "out.jsonl", "--camera-height", HEIGHT) == 0
    lines = json_lines(tmp_path / "out.jsonl")
    vehicle.wait(lambda: len(vehicle.detections) == len(tracks) == len(placed) == len(lines))
    assert lines[-1]["tracks"]

    results = (lines, scored_by_eval(bag, monkeypatch), vehicle.detections, tracks, placed)
    for line, scored, live, live_tracks, live_3d in zip(*results, strict=True):
        assert line["stamp_ns"] == scored.stamp_ns == stamp_ns(live.header)
        assert_boxes(live, line["detections"])
        assert_boxes(live_tracks, line["tracks"])
        assert scored.detections.xyxy.tolist() == [each["xyxy"] for each in line["detections"]]
        assert scored.tracks.records() == line["tracks"]

        positions = [each["position"] for each in line["detections"] if each["position"]]
        assert len(positions) > 2
        scored_positions = scored.positions.positions
        grounded = ~np.isnan(scored_positions[:, 0])
        np.testing.assert_allclose(scored_positions[grounded], positions, atol=0.01)
        feet = [each.results[0].pose.pose.position for each in live_3d.detections]
        from_optical = [(foot.z, -foot.x, HEIGHT - foot.y) for foot in feet]
        np.testing.assert_allclose(from_optical, positions, atol=0.01)
