from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_cr_ros import Detections, Detector, InputError
from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.model.logits import logit
from yolo_cr_ros.pipeline.points import Points
from yolo_cr_ros.pipeline.selection import Selector
from yolo_cr_ros.settings import SelectionSettings

BOX, SHIFTED = [0, 0, 40, 40], [10, 0, 50, 40]  # they overlap by 0.6


def select(detector, boxes, **settings):
    """`boxes` are (xyxy, label, score), as the network would give them before NMS."""
    checkpoint = replace(detector.checkpoint, calibration={})
    logits = np.full((len(boxes), len(checkpoint.classes)), -20, np.float32)
    for point, (_, label, score) in enumerate(boxes):
        logits[point, checkpoint.classes.index(label)] = logit(np.float32(score))
    xyxy = np.array([box for box, _, _ in boxes], np.float32)
    selector = Selector(checkpoint, SelectionSettings(confidence=0.1, **settings))
    return selector.select(selector.candidates(Points(logits, xyxy)), 640, 512)


def test_iou():
    others = np.array([BOX, SHIFTED, [40, 0, 80, 40], [50, 50, 60, 60], [0, 0, 20, 20], [5] * 4])
    np.testing.assert_allclose(box_iou(np.array([BOX]), others), [[1, 0.6, 0, 0, 0.25, 0]])


@pytest.mark.parametrize(("iou", "kept"), [(0.55, [SHIFTED]), (0.65, [SHIFTED, BOX])])
def test_the_weaker_of_two_boxes_goes_if_they_overlap_by_more_than_iou(detector, iou, kept):
    found = select(detector, [(BOX, "person", 0.7), (SHIFTED, "person", 0.9)], iou=iou)
    assert found.xyxy.tolist() == kept


def test_a_person_in_front_of_a_car_is_kept(detector):
    assert select(detector, [(BOX, "person", 0.6), (BOX, "car", 0.9)]).labels == ["car", "person"]


def test_boxes_are_clipped_to_the_picture_and_those_in_the_padding_go(detector):
    found = select(detector, [([-5, 500, 30, 530], "car", 0.6), ([0, 515, 30, 540], "car", 0.9)])
    assert found.xyxy.tolist() == [[0, 500, 30, 512]]


@given(st.integers(0, 10**6), st.floats(0.1, 0.9))
def test_nms_keeps_what_a_plain_greedy_loop_does(detector, seed, iou):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 40, (30, 2))
    xyxy = np.hstack([corners, corners + rng.uniform(5, 50, (30, 2))])
    labels, scores = rng.choice(["person", "car"], 30), np.linspace(0.95, 0.2, 30)
    overlap = box_iou(xyxy, xyxy) * (labels[:, None] == labels)
    kept = []
    for index in range(30):
        if (overlap[index, kept] <= iou).all():
            kept.append(index)
    boxes = [(xyxy[index], labels[index], scores[index]) for index in rng.permutation(30)]
    np.testing.assert_allclose(select(detector, boxes, iou=iou).xyxy, xyxy[kept], atol=1e-4)


def test_iou_reaches_the_detector(detector, street):
    assert len(Detector(iou=1)(street[0].image)) > 2 * len(detector(street[0].image))


def test_another_selection_shares_the_backend_and_leaves_the_first_detector_alone(detector, street):
    before = detector(street[0].image).labels
    cars = detector.with_selection(SelectionSettings(classes=["car"]))
    assert cars.backend is detector.backend
    assert cars(street[0].image).labels == [label for label in before if label == "car"] != before
    assert detector(street[0].image).labels == before
    for name in ("checkpoint", "backend", "selection", "thresholds", "input_size"):
        with pytest.raises(AttributeError):
            setattr(detector, name, None)


@pytest.mark.parametrize(
    "arguments", [([BOX], [0.5, 0.6], ["car"]), (BOX, [0.5], ["car"]), ([BOX], ["high"], ["car"])]
)
def test_detections_that_do_not_add_up_are_refused(arguments):
    with pytest.raises(InputError):
        Detections(*arguments)
