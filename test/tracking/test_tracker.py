import pytest
from samples import detections

from yolo_cr_ros.tracking.tracker import Tracker

FRAME_NS, SHAPE = 33_000_000, (512, 640)


def box(x, width=20):
    return [x, 200, x + width, 240]


def follow(frames):
    tracker = Tracker()
    return [
        tracker.update(found, (1 + number) * FRAME_NS, SHAPE).tolist()
        for number, found in enumerate(frames)
    ]


def test_crossing_objects_keep_their_ids():
    assert (
        follow([detections([box(100 + 4 * t), box(260 - 4 * t - 2)]) for t in range(40)])
        == [[1, 2]] * 40
    )


def test_a_tiny_object_that_moves_by_its_own_width():
    assert follow([detections([box(100 + 6 * t, width=6)]) for t in range(20)]) == [[1]] * 20


def test_an_object_is_found_again_after_an_occlusion():
    frames = [detections([] if 30 <= t < 42 else [box(100 + 5 * t)]) for t in range(50)]
    assert {track for ids in follow(frames) for track in ids} == {1}


def test_another_class_is_another_track():
    assert follow([detections([box(9)], ["car"]), detections([box(9)], ["person"])]) == [[1], [2]]


@pytest.mark.parametrize(
    ("stamp", "shape"), [(10**9, SHAPE), (9 * 10**9, SHAPE), (5 * 10**9 + FRAME_NS, (256, 320))]
)
def test_a_jump_in_time_or_size_ends_all_tracks(stamp, shape):
    tracker, found = Tracker(), detections([box(9)])
    assert tracker.update(found, 5 * 10**9, SHAPE).tolist() == [1]
    assert tracker.update(found, stamp, shape).tolist() == [2]


def test_an_object_that_speeds_up_while_unseen_is_found_again_but_a_far_one_is_new():
    frames = [detections([box(300)])] * 10 + [detections([])] * 25
    assert follow([*frames, detections([box(250)])])[-1] == [1]
    assert follow([*frames, detections([box(150)])])[-1] == [2]
