import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from samples import cli, detections

pytest.importorskip("rosbags")

from fleets import write_drive

from yolo_cr_ros.backends.cache import cache_folder
from yolo_cr_ros.fleet.mining.signs import disagreement, doubt, flicker
from yolo_cr_ros.fleet.mining.variety import Candidate, choose, thumbnail
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.tracking.tracks import Tracks

A = (10, 10, 30, 50)
B = (100, 10, 120, 50)


def scene(seed):
    return cv2.resize(np.random.default_rng(seed).integers(0, 200, (6, 8), np.uint8), (160, 120))


def candidate(number, grey, worth, seconds=None):
    time_ns = None if seconds is None else int(seconds * 1e9)
    return Candidate("drive", number, time_ns, thumbnail(grey), detections([]), {"doubt": worth})


def test_sure_boxes_raise_no_doubt_however_many():
    sure = detections([A] * 20, scores=[0.99] * 20)
    doubtful = detections([A, B], scores=[0.5, 0.2])
    assert doubt(sure, sure) == pytest.approx(0.2, abs=1e-5)
    assert doubt(doubtful.where(doubtful.scores > 0.3), doubtful) == pytest.approx(0.7)


def test_a_dropped_track_and_a_blip_are_flicker():
    found = detections([A, B], scores=[0.9, 0.4], tracks=[1, 7])
    held = Tracks.in_picture(np.array([1, 2]), found.xyxy, found.scores, found.labels, np.ones(2))
    assert flicker(Observation(scene(0), 0, CameraSetup(), found, found, tracks=held)) == (
        pytest.approx(1.6)
    )


def test_disagreement_counts_misses_false_alarms_and_other_classes():
    referee = detections([A], scores=[1.0])
    answers = [[A], [], [A, B]]
    assert [disagreement(detections(each), referee) for each in answers] == [0, 1, 1]
    assert disagreement(detections([A], ["car"]), referee) == 2


def test_a_copy_is_never_chosen_even_if_brighter():
    frames = [(scene(0), 9), (scene(0) + 40, 8), (scene(1), 0), (scene(2), 3)]
    chosen = choose([candidate(number, *each) for number, each in enumerate(frames)], 4)
    assert [each.number for each in chosen] == [0, 3, 2]


def test_a_later_moment_beats_the_next_frames():
    moments = [(9, 0.0), (9, 0.1), (8, 0.3), (3, 5.0)]
    frames = [candidate(number, scene(number), *each) for number, each in enumerate(moments)]
    assert [each.number for each in choose(frames, 4)] == [0, 3, 2]


def test_mine_writes_pre_labels_and_raw_frames_of_every_camera_setting(street, tmp_path):
    turned = [replace(frame, image=~frame.image[::-1, ::-1]) for frame in street[::10]]
    for car in ("a", "b"):  # the same name, and the same pictures
        write_drive(tmp_path / "fleet" / car / "drive", turned, labelled=False)
    out = tmp_path / "mined"
    command = ["mine", tmp_path / "fleet", "--out", out, "--frames", 5, "--labeller", "edge"]
    command += ["--polarity", "black_hot", "--rotation", 180]
    assert cli(*command) == 0

    coco = json.loads((out / "coco.json").read_text())
    summary = json.loads((out / "mining.json").read_text())
    assert len(coco["images"]) == len(list(out.glob("images/*"))) == summary["picked"] == 3
    assert [each["frames"] for each in summary["recordings"]] == [3, 3]
    assert all(each["model_labelled"] for each in coco["annotations"])
    assert summary["labeller"]["sha256"] in coco["info"]["description"]
    for image in coco["images"]:
        [original] = [frame for frame in street if frame.stamp_ns == image["stamp_ns"]]
        raw = cv2.imread(str(out / "raw" / image["file_name"].replace(".png", ".tiff")), -1)
        assert np.ptp(raw.astype(int) - original.image) == 0
        boxes = [each["bbox"] for each in coco["annotations"] if each["image_id"] == image["id"]]
        nearest = np.abs(original.truth.xyxy[:, None, :2] - np.array(boxes)[:, :2]).max(2).min(1)
        assert np.median(nearest) < 4
    assert not list(cache_folder().rglob("*.npz"))

    assert cli(*command) == 1
    assert cli(*command, "--overwrite") == 0
    for labels in (out / "export.zip", out / "coco.json"):  # someone's hours of work
        labels.write_text("corrected")
        assert cli(*command, "--overwrite") == 1
        assert labels.read_text() == "corrected"
        (out / "export.zip").unlink(missing_ok=True)
    (out / "mining.json").unlink()
    assert cli(*command, "--overwrite") == 1  # it may be anyone's folder
