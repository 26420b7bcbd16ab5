import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import recall

from yolo_cr_ros import Detections, Detector, InputError
from yolo_cr_ros.pipeline.selection import Selector
from yolo_cr_ros.settings import SelectionSettings


@pytest.mark.parametrize("scale", [0.25, 0.5, 1, 2])
def test_finds_the_street_in_the_frames_own_pixels(detector, street, scale):
    shot = street[0]
    found = detector(cv2.resize(shot.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    assert recall(found, shot.truth, scale) >= (0.8 if scale >= 0.5 else 0.6)
    assert list(found.scores) == sorted(found.scores, reverse=True)


@pytest.mark.parametrize("crop", [np.s_[:333], np.s_[:, :401]], ids=["wide", "upright"])
def test_other_aspect_ratios(detector, street, crop):
    assert recall(detector(street[0].image[crop]), street[0].truth) >= 0.6


@given(
    st.integers(1, 90),
    st.integers(1, 700),
    st.sampled_from(["u1", "u2", ">u2", "i2", "i4", "f4", "f8"]),
)
def test_any_frame_gives_boxes_inside_it(detector, street, rows, columns, dtype):
    frame = cv2.resize(street[0].image - 7000, (max(columns, 2 * rows), rows)) // 3
    found = detector(frame.astype(dtype))
    assert found.xyxy.shape == (len(found.scores), 4) == (len(found.labels), 4)
    assert (found.xyxy >= 0).all()
    assert (found.xyxy <= np.array(frame.shape[::-1] * 2) + 1e-3).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("sigma", [0, 0.4, 3, 30])
@pytest.mark.parametrize("size", [(60, 80), (512, 640)])
def test_blank_and_noise_give_nothing(detector, dtype, sigma, size):
    assert not detector(np.random.default_rng(0).normal(120, sigma, size).astype(dtype))


@pytest.mark.parametrize(
    "frame",
    [
        None,
        "a.png",
        np.zeros(5),
        np.zeros((0, 9)),
        np.zeros((4, 4, 2)),
        np.zeros((9, 9), bool),
        np.broadcast_to(np.uint8(0), (50_000, 50_000)),
    ],
    ids=["none", "path", "flat", "empty", "two channels", "bool", "huge"],
)
def test_what_is_not_a_frame_is_refused(detector, frame):
    with pytest.raises(InputError):
        detector(frame)


def test_calls_are_independent_even_across_threads(detector, street):
    frames = [shot.image for shot in street[::5]]
    alone = [detector(frame).xyxy.tolist() for frame in frames]
    with ThreadPoolExecutor(3) as pool:
        assert [found.xyxy.tolist() for found in pool.map(detector, frames[::-1])] == alone[::-1]


def test_thresholds(detector, street):
    def thresholds(**settings):
        return Selector(detector.checkpoint, SelectionSettings(**settings)).thresholds

    assert thresholds()["car"] == detector.checkpoint.calibration["car"].threshold
    assert "stroller" not in thresholds(confidence=0.01)
    assert thresholds(
        confidence=0.1, classes=["Stroller", "car"], class_confidence={"car": 0.7}
    ) == {"car": 0.7, "stroller": 0.1}
    everything, sure = (Detector(confidence=least)(street[0].image) for least in (0, 0.6))
    assert (
        sure.scores.tolist()
        == [score for score in everything.scores.tolist() if score >= 0.6]
        != []
    )


def test_a_thread_may_go_on_detecting_after_the_main_thread_has_ended(street, tmp_path):
    np.save(tmp_path / "frame.npy", street[0].image)
    program = """
import threading, numpy, yolo_cr_ros
detector = yolo_cr_ros.Detector()
def work():
    threading.main_thread().join()
    print(*detector(numpy.load("frame.npy")).labels)
threading.Thread(target=work).start()
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, timeout=200
    )
    assert "car" in done.stdout, done.stderr


def test_detections_take_track_ids_as_a_list():
    found = Detections([[0, 0, 4, 8], [5, 0, 9, 8]], [0.75, 0.25], ["person", "car"], [7, 3])
    assert list(found.where(found.scores > 0.5).rows()) == [([0, 0, 4, 8], 0.75, "person", 7)]
    with pytest.raises(InputError, match="as many track ids"):
        Detections(found.xyxy, found.scores, found.labels, [7])
