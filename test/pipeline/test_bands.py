from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_cr_ros import Detector
from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.pipeline.bands import BandPlanner, band_shape, with_band
from yolo_cr_ros.pipeline.canvas import draw_canvas
from yolo_cr_ros.pipeline.looks import Looks
from yolo_cr_ros.pipeline.points import Points
from yolo_cr_ros.thermal.rendering import to_grey

CLASSES = ("person", "car", "sign")
CANVAS = draw_canvas(np.zeros((512, 640), np.uint8), 640, None, with_bands=True)


def hints(*found):
    """Each is a class, its logit, and the top and bottom of its box on the canvas."""
    logits = np.full((len(found), len(CLASSES)), -20, np.float32)
    xyxy = np.zeros((len(found), 4), np.float32)
    for point, (label, logit, top, bottom) in enumerate(found):
        logits[point, CLASSES.index(label)] = logit
        xyxy[point] = 100, top, 110, bottom
    return Points(logits, xyxy)


def planned(*found, canvas=CANVAS, input_size=640):
    return BandPlanner(CLASSES, input_size).bands(canvas, hints(*found))


def covers(bands, row):
    return any(band.top <= row <= band.bottom for band in bands)


HORIZON = [("car", 1, 145, 155)] * 5


def test_a_frame_without_hints_gets_a_band_across_its_middle():
    [band] = planned()
    assert band.top < CANVAS.height / 2 < band.bottom


def test_the_band_goes_to_the_small_objects_and_not_to_the_near_ones():
    [band] = planned(("car", -4, 40, 50), ("person", 3, 180, 300))
    assert covers([band], 45)


@pytest.mark.parametrize(
    ("label", "logit", "gets_one"),
    [("person", -2.5, True), ("person", -4, False), ("car", 0, True), ("sign", 1, False)],
)
def test_road_users_away_from_the_horizon_get_a_further_band(label, logit, gets_one):
    bands = planned(*HORIZON, (label, logit, 270, 290))
    assert covers(bands, 150)
    assert covers(bands, 280) == gets_one


@given(st.lists(st.tuples(st.floats(0, 250), st.floats(4, 55)), max_size=30))
def test_small_people_on_any_rows_are_each_whole_in_some_band(people):
    found = [("person", 0, top, top + height) for top, height in people]
    bands = planned(*found)
    assert np.any([band.holds(hints(*found).xyxy, 0) for band in bands], axis=0).all()
    assert len({band.top for band in bands}) == len(bands)


def test_the_band_moves_to_take_in_a_car_that_juts_out_of_it():
    [before] = planned(*HORIZON * 9)
    car = ("car", 1, before.bottom - 45, before.bottom + 5)
    [after] = planned(*HORIZON * 9, car)
    assert after.holds(hints(*HORIZON, car).xyxy, 0.02).all()


def test_hints_below_the_faint_limit_move_no_band():
    """A low threshold brings such points along."""
    [alone] = planned(("car", -4, 40, 50))
    [among] = planned(("car", -4, 40, 50), *[("car", -5, 240, 250)] * 50)
    assert among.top == alone.top


@given(st.integers(1, 1400), st.integers(500, 1400), st.booleans(), st.integers(512, 1300))
def test_a_band_has_the_usual_shape_and_maps_back_to_its_rows(shorter, longer, upright, size):
    shape = (longer, shorter) if upright else (shorter, longer)
    picture = np.zeros(shape, np.uint8)
    picture[shape[0] // 3 :] = 255
    canvas = draw_canvas(picture, size, None, with_bands=True)
    edge = shape[0] // 3 * canvas.height / shape[0]
    [band] = planned(("person", 0, edge - 5, edge + 5), canvas=canvas, input_size=size)
    assert band.pixels.shape == band_shape(size)
    assert band.pixels.flags.c_contiguous
    edge_in_band = np.argmax(band.pixels[:, 0] > 128)
    assert edge_in_band * band.scale[1] + band.shift[1] == pytest.approx(edge, abs=1)


def test_a_band_replaces_small_boxes_inside_it_and_gives_none_that_it_cuts_off():
    [band] = planned(*HORIZON)
    small, tall, astride, outside = (145, 155), (110, 180), (85, 110), (250, 260)
    own = hints(*(("car", 0, *rows) for rows in (small, tall, astride, outside)))
    seen = hints(("person", 1, 100, 120), ("person", 2, 0, 50), ("person", 3, 180, 223))
    joined = with_band(own, band, seen)
    assert joined.logits.max(1).tolist() == [0, 0, 0, 1]
    np.testing.assert_array_equal(joined.xyxy[:3], own.xyxy[1:])


def test_the_pictures_own_edge_cuts_nothing_off():
    [band] = planned(("person", 0, 0, 10))
    assert len(with_band(hints(), band, hints(("person", 1, 0, 30))).xyxy) == 1


@pytest.mark.parametrize(
    ("frame", "input_size", "has_bands"),
    [
        ((512, 640), 640, True),
        ((1024, 1280), 1280, True),
        ((288, 384), 640, False),
        ((512, 640), 832, False),
        ((512, 640), 320, False),
    ],
)
def test_small_sensors_and_extreme_sizes_are_searched_whole(detector, frame, input_size, has_bands):
    canvas = Looks(detector.checkpoint, input_size).canvas(np.zeros(frame, np.uint8), None)
    assert (canvas.picture is not None) == has_bands


def test_a_checkpoint_that_was_made_for_whole_frames_gets_no_bands(detector):
    architecture = replace(detector.checkpoint.architecture, bands=False)
    whole = Detector(
        replace(detector.checkpoint, architecture=architecture), backend=detector.backend
    )
    canvas = whole.prepare(np.zeros((512, 640), np.uint8))
    assert (canvas.width, canvas.picture) == (640, None)


def test_people_at_the_top_and_the_bottom_of_one_frame_are_both_found(detector, street):
    shot = street[-1]
    people = shot.truth.xyxy[np.array(shot.truth.labels) == "person"]
    box = max(people, key=lambda box: box[3] - box[1]).reshape(2, 2)
    zoom = 32 / np.ptp(box[:, 1])
    shift = np.array([320, 40]) - box.mean(0) * zoom
    transform = np.column_stack([np.eye(2) * zoom, shift])
    upper = cv2.warpAffine(
        to_grey(shot.image), transform, (640, 432), borderMode=cv2.BORDER_REPLICATE
    )
    boxes = (box * zoom + shift).reshape(1, 4) + np.array([[0, 0, 0, 0], [0, 432, 0, 432]])
    found = detector(np.vstack([upper, upper[:80]]))
    assert (box_iou(boxes, found.xyxy[np.array(found.labels) == "person"]).max(1) > 0.5).all()
