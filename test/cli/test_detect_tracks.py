"""`detect` on a bag that has the camera's calibration, its mount and odometry."""

import numpy as np
import pytest
from samples import cli, json_lines
from vehicle_bags import CAMERA_AHEAD, write_drive

from yolo_cr_ros.io.bags.recording import Recording
from yolo_cr_ros.io.street import Crossing
from yolo_cr_ros.messages.spatial import OBSTACLE

FRAMES = range(84, 96)
AHEAD = Crossing.pedestrian(FRAMES[-1] / 30)[1]


def detect(tmp_path, *options, **bag):
    drive = write_drive(tmp_path / "drive", FRAMES, **bag)
    assert cli("detect", drive, "--json", tmp_path / "out.json", *options) == 0
    return json_lines(tmp_path / "out.json")


def nearest(entries):
    people = [each for each in entries if each["label"] == "person"]
    return min(people, key=lambda each: each["position"][0])


def test_tracks_and_positions_reach_the_json_and_the_bag(tmp_path):
    lines = detect(tmp_path, "--bag", tmp_path / "out")
    assert {line["target_frame"] for line in lines} == {"base_link"}
    track = nearest(lines[-1]["tracks"])
    assert track["position"][0] - CAMERA_AHEAD == pytest.approx(AHEAD, rel=0.1)
    assert track["time_to_collision"] == pytest.approx(AHEAD / Crossing.SPEED, rel=0.3)
    assert nearest(lines[-1]["detections"])["position"] == track["position"]
    # Odometry gives a new track its speed at once.
    first = next(each for line in lines for each in line["tracks"] if each["id"] == track["id"])
    assert first["velocity"][0] == pytest.approx(-Crossing.SPEED, abs=2)

    bag = Recording(tmp_path / "out")
    *_, (_, cloud) = bag.messages("/obstacles")
    points = np.frombuffer(cloud.data, OBSTACLE)
    [point] = points[points["id"] == track["id"]]
    assert cloud.header.frame_id == "base_link"
    assert (point["x"], point["y"]) == pytest.approx(track["position"][:2], abs=1e-3)
    [(_, labels)] = bag.messages("/label_info")
    assert labels.class_map[point["class_id"]].class_name == "person"

    *_, (_, placed) = bag.messages("/detections_3d")
    [foot] = [
        each.results[0].pose.pose.position
        for each in placed.detections
        if each.id == str(track["id"])
    ]
    assert placed.header.frame_id == "cam"
    assert (foot.y, foot.z + CAMERA_AHEAD) == pytest.approx((1.5, track["position"][0]), abs=1e-3)
    *_, (_, tracks) = bag.messages("/tracks")
    assert [int(each.id) for each in tracks.detections] == [
        each["id"] for each in lines[-1]["tracks"]
    ]


def test_without_transforms_positions_are_from_the_ground_under_the_camera(tmp_path):
    line = detect(tmp_path, "--camera-height", 1.5, transforms=False)[-1]
    assert "target_frame" not in line
    assert nearest(line["tracks"])["position"][0] == pytest.approx(AHEAD, rel=0.1)


def test_a_calibration_for_other_frames_is_reported(tmp_path):
    line = detect(tmp_path, calibrated_rows=300)[-1]
    assert "calibration does not fit" in line["warning"]
    assert {track["position"] for track in line["tracks"]} == {None}
