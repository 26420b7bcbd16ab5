import cv2
import numpy as np
import pytest
from samples import recall

from yolo_cr_ros import InputError
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.pipeline.stream import Stream
from yolo_cr_ros.settings import CameraSettings
from yolo_cr_ros.thermal.health.freezing import FROZEN
from yolo_cr_ros.thermal.view import FieldOfView


def observe(detector, frames, seconds_apart=1 / 30, **settings):
    stream = Stream(CameraSetup(FieldOfView(CameraSettings(**settings))))
    return [
        stream.observe(detector, frame, round(number * seconds_apart * 1e9))
        for number, frame in enumerate(frames)
    ]


def test_black_hot(detector, street):
    [seen] = observe(detector, [~street[0].image], polarity="black_hot")
    assert recall(seen.detections, street[0].truth) >= 0.8


def test_telemetry_rows_neither_disturb_the_picture_nor_hide_a_freeze(detector, street):
    rng = np.random.default_rng(0)
    frames = [
        np.vstack([rng.integers(0, 65535, (2, 640), np.uint16), street[0].image]) for _ in range(12)
    ]
    seen = observe(detector, frames, telemetry_rows_top=2)
    np.testing.assert_allclose(
        seen[0].detections.xyxy - [0, 2, 0, 2], detector(street[0].image).xyxy, atol=1e-3
    )
    assert seen[0].grey.shape == (514, 640)
    assert seen[-1].fault == FROZEN


def test_a_slow_camera_that_sends_each_frame_three_times_is_healthy(detector, street):
    frames = [shot.image for shot in street[:3] for _ in range(3)]
    assert not any(seen.fault for seen in observe(detector, frames, seconds_apart=0.2))


def test_the_mask_hides_only_what_it_covers(detector, street, tmp_path):
    mask = np.full((64, 80), 255, np.uint8)
    mask[:, 36:52] = mask[36:] = 0  # the near car, and everyone's legs
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    [seen] = observe(detector, [street[0].image], mask=tmp_path / "mask.png")
    assert seen.detections.labels.count("car") == detector(street[0].image).labels.count("car") - 1
    assert "person" in seen.detections.labels

    cv2.imwrite(str(tmp_path / "black.png"), mask * 0)
    with pytest.raises(InputError, match="black all over"):
        FieldOfView(CameraSettings(mask=tmp_path / "black.png"))
