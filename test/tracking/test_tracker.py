"""Identity and steadiness, in the picture alone."""

import doctest

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import detections

from yolo_cr_ros import Detections, InputError, Tracker
from yolo_cr_ros.tracking import tracker as tracker_module

FRAME_NS = 33_333_333
K = [[640, 0, 319.5], [0, 640, 255.5], [0, 0, 1]]
NOTHING = detections([])


def box(x, width=14, top=230, height=36):
    return [x, top, x + width, top + height]


def one(x, score=0.9, **shape):
    return detections([box(x, **shape)], scores=[score])


def follow(frames, frame_ns=FRAME_NS, **arguments):
    tracker = Tracker(image_size=(640, 512), **arguments)
    return [tracker.update(found, number * frame_ns) for number, found in enumerate(frames)]


def ids(frames, **arguments):
    return [tracks.ids.tolist() for tracks in follow(frames, **arguments)]


def test_the_documented_example():
    result = doctest.testmod(tracker_module)
    assert result.attempted
    assert not result.failed


def test_crossing_objects_keep_their_ids():
    frames = follow([detections([box(100 + 2 * t), box(219 - 2 * t)]) for t in range(60)])
    assert {tuple(tracks.ids) for tracks in frames[6:]} == {(1, 2)}
    assert frames[-1].xyxy[:, 0] == pytest.approx([218, 101], abs=1)


def test_a_tiny_object_that_moves_by_its_own_width():
    assert ids([one(100 + 4 * t, width=4, height=10) for t in range(30)])[6:] == [[1]] * 24


@pytest.mark.parametrize("frame_ns", [FRAME_NS, 100_000_000])
@pytest.mark.parametrize("score", [0.4, 0.99])
def test_a_blip_is_not_reported(score, frame_ns):
    assert not any(ids([one(300, score)] * 2 + [NOTHING] * 20, frame_ns=frame_ns))


def test_a_confident_near_person_is_reported_at_once_and_a_doubtful_one_soon():
    assert ids([one(300, width=40, height=110)]) == [[1]]
    doubtful = ids([one(300, 0.45, width=40, height=110)] * 15)
    assert doubtful[1] == []
    assert doubtful[-1] == [1]


def test_an_object_that_flickers_or_barely_scores_is_reported_all_the_same():
    assert ids([one(300), NOTHING] * 8)[-1] == [1]
    assert ids([one(300, 0.36)] * 15)[-1] == [1]


def test_frames_that_come_seconds_apart_do_not_read_as_an_empty_road():
    assert all(ids([one(300, 0.5)] * 4, frame_ns=2 * 10**9)[1:])


def test_weak_boxes_keep_a_track_alive_but_start_none():
    frames = follow([one(300)] * 10 + [one(300 + t / 2, 0.12) for t in range(90)])
    assert all(tracks.ids.tolist() == [1] and tracks.measured[0] for tracks in frames[10:])
    assert not any(ids([one(300, 0.12)] * 90))


def test_confidence_may_differ_by_class():
    found = detections([box(100), box(300)], ["person", "car"], [0.3, 0.3])
    assert follow([found] * 30, confidence={"Person": 0.15})[-1].labels == ["person"]


def test_a_track_is_carried_through_a_short_gap_and_keeps_its_id_through_a_long_one():
    frames = follow([NOTHING if 60 <= t < 95 else one(100 + 2 * t) for t in range(100)])
    assert [tracks.measured.tolist() for tracks in frames[59:68]] == [[True]] + [[False]] * 8
    assert frames[67].xyxy[0, 0] == pytest.approx(234, abs=2)
    assert not len(frames[80])
    assert frames[95].ids.tolist() == [1]


@pytest.mark.parametrize(("x", "size"), [(540, 1), (340, 1), (300, 3)])
def test_an_id_does_not_jump_to_someone_else(x, size):
    other = one(x, width=14 * size, height=36 * size)
    gap = 40 if x > 500 else 2
    assert ids([one(300)] * 30 + [NOTHING] * gap + [other] * 30)[-1] == [2]


def test_an_object_that_has_left_the_picture_does_not_pass_its_id_on():
    leaving = [one(x, width=min(14, 640 - x)) for x in range(560, 638, 3)]
    frames = ids([*leaving, *[NOTHING] * 3, *[one(626)] * 20])
    assert frames[len(leaving) + 2] == []
    assert frames[-1] == [2]


def test_ids_survive_a_bump_that_moves_every_box_by_more_than_its_height():
    def scene(top):
        return detections([box(x, 6, top, 16) for x in (100, 250, 400)])

    assert ids([scene(240)] * 20 + [scene(210)] * 5)[19:] == [[1, 2, 3]] * 6


def test_nothing_is_carried_while_the_camera_is_blind():
    blind = Detections([], [], [], fault="frozen")
    frames = ids([*[one(300)] * 60, blind, blind, NOTHING, one(300)])
    assert frames[59:] == [[1], [], [], [], [1]]


def test_another_class_is_another_track():
    cars = [detections([box(9)], ["car"])] * 10
    assert ids(cars + [one(9)] * 20)[-1] == [2]


def test_a_vehicle_whose_kind_flickers_is_one_track_and_takes_the_commoner_label():
    labels = ["car", "truck"] * 10 + ["truck"] * 20
    frames = [detections([box(9)], [label], [0.7]) for label in labels]
    tracks = follow(frames, camera_matrix=K, camera_height=1.5)[10:]
    assert all(each.ids.tolist() == [1] and each.placed.all() for each in tracks)
    assert (tracks[0].labels, tracks[-1].labels) == (["car"], ["truck"])


@pytest.mark.parametrize("stamp", [10**9, 9 * 10**9])
def test_a_jump_in_time_ends_all_tracks(stamp):
    tracker = Tracker()
    near = one(300, width=40, height=110)
    assert tracker.update(near, 5 * 10**9).ids.tolist() == [1]
    assert tracker.update(near, stamp).ids.tolist() == [2]


def test_stamps_that_stand_still_do_not_stop_time():
    frames = ids([one(300)] * 30 + [NOTHING] * 30, frame_ns=0)
    assert frames[29] == [1]
    assert frames[-1] == []


def test_without_geometry_tracks_are_2d():
    tracks = follow([one(300)] * 10)[-1]
    assert np.isnan(tracks.positions).all()
    assert tracks.records()[0]["position"] is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"camera_matrix": K, "camera_height": 1.5}, "image_size"),
        ({"camera_matrix": K, "image_size": (320, 256), "camera_height": 1.5}, "does not fit"),
        ({"camera_matrix": np.eye(4), "image_size": (640, 512), "camera_height": 1.5}, "3 by 3"),
        ({"camera_height": -1}, "camera_height"),
        ({"camera_pitch": 3}, "camera_pitch"),
        ({"confidence": 35}, "confidence"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Tracker(**arguments)


def test_a_box_of_nan_is_refused_and_harms_no_track():
    tracker = Tracker()
    near = one(300, width=40, height=110)
    tracker.update(near, 0)
    with pytest.raises(InputError, match="NaN"):
        tracker.update(one(np.nan), FRAME_NS)
    assert tracker.update(near, 2 * FRAME_NS).ids.tolist() == [1]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(0.1, 12), st.floats(-0.5, 1.5))
def test_any_boxes_get_unique_ids_and_a_finite_position(seed, height, pitch):
    rng = np.random.default_rng(seed)
    tracker = Tracker(K, (640, 512), height, pitch)
    boxes = np.sort(rng.uniform(-30, 660, (12, 2, 2)), axis=1).reshape(-1, 4)
    boxes[0, 2:] = boxes[0, :2]
    labels = rng.choice(["person", "car", "truck", "wombat"], 12).tolist()
    stamp = 0
    for _ in range(25):
        stamp += int(rng.choice([0, 1000, FRAME_NS, FRAME_NS, 10**9]))
        found = Detections(boxes + rng.normal(0, 3, boxes.shape), rng.random(12), labels)
        _, confident, placed = tracker.follow(found, stamp)
        assert len(set(placed.ids)) == confident.sum()
        assert np.isfinite(placed.positions).all()
        assert np.isfinite(placed.velocities).all()
        assert (np.linalg.eigvalsh(placed.covariances) > 0).all()
        assert (placed.times_to_collision >= 0).all()
