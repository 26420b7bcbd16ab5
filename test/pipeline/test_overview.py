import cv2
import numpy as np
import pytest

from yolo_cr_ros import Detector
from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.pipeline.canvas import draw_canvas
from yolo_cr_ros.pipeline.overview import (
    draw_overview,
    needs_overview,
    overview_shape,
    with_overview,
)
from yolo_cr_ros.pipeline.points import Points
from yolo_cr_ros.thermal.rendering import to_grey


@pytest.fixture(scope="module")
def far_sighted(detector):
    return Detector(backend=detector.backend, input_size=1280)


def close_up(shot, columns):
    """The tallest person, zoomed to 430 of 512 rows, and their box."""
    people = shot.truth.xyxy[np.array(shot.truth.labels) == "person"]
    corners = max(people, key=lambda box: box[3] - box[1]).reshape(2, 2)
    zoom = 430 / np.ptp(corners[:, 1])
    shift = np.array([columns / 2, 256]) - corners.mean(0) * zoom
    transform = np.column_stack([np.eye(2) * zoom, shift])
    grey = cv2.warpAffine(to_grey(shot.image), transform, (columns, 512), flags=cv2.INTER_CUBIC)
    return grey, (corners * zoom + shift).reshape(1, 4)


@pytest.mark.parametrize("columns", [640, 400], ids=["wide", "upright"])
def test_a_large_input_size_still_finds_the_nearest_person(far_sighted, street, columns):
    grey, box = close_up(street[-1], columns)
    found = far_sighted(grey)
    people = found.xyxy[np.array(found.labels) == "person"]
    assert box_iou(box, people).max(initial=0) > 0.5


def test_the_usual_size_looks_again_only_when_something_is_near(detector, street):
    def looks_again(grey):
        canvas = detector.prepare(grey)
        return needs_overview(canvas, detector.backend.predict(canvas.pixels))

    assert looks_again(close_up(street[-1], 640)[0])
    assert not looks_again(to_grey(street[0].image))


def test_each_frame_of_a_batch_gets_its_own_overview(detector, street):
    greys = [to_grey(street[0].image), close_up(street[-1], 640)[0], close_up(street[0], 400)[0]]
    canvases = [detector.prepare(grey) for grey in greys]
    for canvas, together in zip(canvases, detector.infer(canvases), strict=True):
        [alone] = detector.infer([canvas])
        np.testing.assert_array_equal(together.xyxy, alone.xyxy)


def test_only_large_boxes_are_taken_from_the_overview():
    canvas = draw_canvas(np.zeros((512, 640), np.uint8), 640, None)
    own = Points(np.float32([[0]]), np.float32([[0, 0, 9, 9]]))
    seen = Points(np.float32([[1], [2]]), np.float32([[0, 0, 9, 9], [10, 20, 30, 120]]))
    joined = with_overview(own, seen, canvas, 640)
    assert joined.xyxy.tolist() == [[0, 0, 9, 9], [40, 80, 120, 480]]
    assert joined.logits.tolist() == [[0], [2]]


@pytest.mark.parametrize("input_size", [64, 320, 641, 960, 2048])
@pytest.mark.parametrize("frame", [(120, 160), (640, 512), (720, 1280)])
@pytest.mark.parametrize("with_bands", [False, True])
def test_every_frames_overview_has_the_shape_that_was_warmed_up(input_size, frame, with_bands):
    canvas = draw_canvas(np.zeros(frame, np.uint8), input_size, None, with_bands)
    assert draw_overview(canvas, input_size).shape == overview_shape(input_size)
