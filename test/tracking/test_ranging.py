"""Range, speed and time to collision, on simulated drives with noisy boxes."""

import math

import numpy as np
import pytest
from drives import SIZE, K, Thing, box_of, drive
from samples import detections

from yolo_cr_ros import Tracker
from yolo_cr_ros.tracking.mount import EgoMotion

DIP = math.radians(3)
rates = pytest.mark.parametrize("rate", [10, 30])


def range_errors(frames, after):
    """Of the first thing, as shares of its range. It must be the first track throughout."""
    errors = []
    for time, things, tracks in frames:
        if time >= after:
            assert tracks.ids[0] == 1
            errors.append(tracks.positions[0, 0] / things[0].ahead - 1)
    return np.abs(errors)


def bystanders(driven):
    return [Thing(45 - driven, 4, 1.5, "car"), Thing(38 - driven, -5, 1.7)]


@rates
@pytest.mark.parametrize("camera_height", [1.2, 1.65, 2.5])
@pytest.mark.parametrize("alone", [True, False])
def test_a_child_at_15_m_is_placed_within_a_tenth(rate, camera_height, alone):
    def scene(time):
        return [Thing(30 - 5 * time, 1, 1.1), *([] if alone else bystanders(5 * time))]

    frames = drive(scene, 3.2, rate, camera_height=camera_height)
    assert range_errors(frames, after=2.8).max() < 0.1


def test_a_camera_too_low_to_tell_a_lone_child_from_a_slope_states_its_doubt():
    *_, (_, _, tracks) = drive(lambda time: [Thing(15, 1, 1.1)], 2, camera_height=0.6)
    assert abs(tracks.positions[0, 0] - 15) < 2.5 * tracks.covariances[0, 0, 0] ** 0.5


@rates
def test_a_child_who_appears_at_15_m_is_placed_within_a_tenth(rate):
    frames = drive(lambda time: [Thing(15, 1, 1.1)], 3, rate)
    assert range_errors(frames, after=0.7).max() < 0.1


@rates
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seconds_to_dip", [0.001, 0.5])
def test_an_adult_stays_within_a_tenth_through_a_dip(rate, sign, seconds_to_dip):
    def pitch(time):
        return sign * DIP * np.clip((time - 1) / seconds_to_dip, 0, 1)

    frames = drive(lambda time: [Thing(35 - 5 * time, 1, 1.72)], 4.5, rate, pitch)
    assert range_errors(frames, after=0.7).max() < 0.1


def test_the_tracks_in_view_tell_the_pitch_for_a_newcomer():
    def scene(time):
        return [*bystanders(20), *([Thing(15, 1, 1.1)] if time > 2 else [])]

    *_, (_, _, tracks) = drive(scene, 3, pitch=lambda time: DIP * (time > 1))
    assert tracks.positions[2, 0] == pytest.approx(15, rel=0.1)


@rates
def test_closing_speed_and_time_to_collision(rate):
    def scene(time):
        return [Thing(40 - 8 * time, 3 - time), Thing(15 + 3 * time, -4, 1.5, "car")]

    *_, (_, things, tracks) = drive(scene, 3, rate)
    np.testing.assert_allclose(tracks.velocities, [[-8, -1, 0], [3, 0, 0]], atol=0.8)
    np.testing.assert_allclose(tracks.positions[:, 1], [each.left for each in things], atol=0.4)
    assert tracks.times_to_collision == pytest.approx([things[0].ahead / 8, np.inf], rel=0.15)


def test_the_closing_speed_catches_up_with_a_car_that_brakes():
    frames = drive(lambda time: [Thing(25 - 3 * max(time - 2, 0) ** 2, 0, 1.53, "car")], 3.8)
    *_, (time, things, tracks) = frames
    assert tracks.positions[0, 0] == pytest.approx(things[0].ahead, rel=0.05)
    assert tracks.velocities[0, 0] == pytest.approx(-6 * (time - 2), rel=0.25)


@pytest.mark.parametrize(
    ("label", "ahead", "height", "width"),
    [
        ("person", 10, 0.4, 1.7),
        ("person", 25, 0.4, 1.7),
        ("person", 8, 0.6, 0.6),
        ("cat", 8, 0.3, 0.4),
    ],
    ids=["lying", "lying far off", "crouching", "unknown class"],
)
def test_what_is_far_lower_than_its_class_is_not_placed_far_off(label, ahead, height, width):
    box = np.array([-width / 2, 1.5 - height, width / 2, 1.5]) * 640 / ahead + (320, 256) * 2
    tracker = Tracker(K, SIZE, 1.5)
    for frame in range(10):
        tracks = tracker.update(detections([box], [label]), frame * 33_333_333)
    assert tracks.positions[0, 0] == pytest.approx(ahead, rel=0.12)
    assert tracks.sizes[0, 2] == pytest.approx(height, rel=0.15)


def test_a_lone_car_on_a_steep_rise_is_not_taken_for_a_low_one():
    frames = drive(lambda time: [Thing(25, 0, 1.53, "car")], 1, pitch=lambda time: -1.5 * DIP)
    assert range_errors(frames, after=0.3).max() < 0.1


def test_someone_who_walks_behind_a_parked_car_does_not_seem_to_move_away():
    tracker = Tracker(K, SIZE, 1.65)
    whole = box_of(Thing(12, 2))
    for frame in range(90):
        hidden = np.clip((frame - 30) / 5, 0, 1) * 0.45 * (whole[3] - whole[1])
        tracks = tracker.update(detections([whole - (0, 0, 0, hidden)]), frame * 33_333_333)
        assert tracks.ids.tolist() == [1]
        assert tracks.positions[0, 0] == pytest.approx(12, rel=0.15)


def test_someone_is_followed_until_they_fill_the_picture():
    frames = drive(lambda time: [Thing(9 - 2 * time)], 3.8)
    assert range_errors(frames, after=0.5).max() < 0.15


def test_odometry_keeps_a_standing_person_standing_through_a_turn():
    speed, yaw_rate = 5.0, 0.3

    def scene(time):
        turned = yaw_rate * max(time - 1, 0)
        radius = speed / yaw_rate
        ahead = 28 - speed * min(time, 1) - radius * math.sin(turned)
        left = 7 - radius * (1 - math.cos(turned))
        cos, sin = math.cos(turned), math.sin(turned)
        return [Thing(cos * ahead + sin * left, cos * left - sin * ahead)]

    frames = list(drive(scene, 3, ego=lambda time: EgoMotion(speed, 0, yaw_rate * (time > 1))))
    assert range_errors(frames, after=0.5).max() < 0.1
    velocities = [tracks.velocities[0] for time, _, tracks in frames if time > 1.5]
    np.testing.assert_allclose(velocities, [[-speed, 0, 0]] * len(velocities), atol=1.0)
    assert abs(list(drive(scene, 3))[-1][2].velocities[0, 1]) > 2


def placed(boxes, labels=None):
    return Tracker(K, SIZE, 1.65).follow(detections(boxes, labels), 0).boxes


def test_every_road_user_has_a_position_and_doubt_widens_it():
    plain = box_of(Thing(20))
    above_the_horizon = plain - (0, 120, 0, 120)
    too_near_to_show_feet = [250, 20, 390, 512]
    tracks = placed(
        [plain, above_the_horizon, too_near_to_show_feet, plain], ["person"] * 3 + ["sign"]
    )
    assert tracks.placed.tolist() == [True, True, True, False]
    assert tracks.positions[:2, 0] == pytest.approx([20, 20], rel=0.05)
    assert tracks.positions[2, 0] < 2.5
    shares = np.sqrt(tracks.covariances[:3, 0, 0]) / tracks.positions[:3, 0]
    assert shares[0] < shares[1] < shares[2]


def test_an_unknown_class_is_placed_by_its_feet():
    tracks = placed([box_of(Thing(8, 1, 0.6))], ["wheelbarrow"])
    assert tracks.positions[0, :2] == pytest.approx([8, 1], rel=0.1)
    assert tracks.sizes[0, 2] == pytest.approx(0.6, rel=0.2)


def test_a_flood_of_boxes_is_placed_in_groups():
    rng = np.random.default_rng(0)
    tracker = Tracker(K, SIZE, 1.65)
    for frame in range(4):
        corners = rng.uniform(0, 480, (350, 2))
        boxes = np.hstack([corners, corners + rng.uniform(4, 30, corners.shape)])
        found = detections(boxes, ["person", "sign"] * 175)
        placed = tracker.follow(found, frame * 33_333_333).boxes.placed
        assert placed.tolist() == [True, False] * 175


def test_a_crowd_larger_than_one_update_is_placed():
    crowd = [
        Thing(12 + row * 6, (column - 7) * (0.8 + row * 0.4))
        for row in range(4)
        for column in range(15)
    ]
    *_, (_, _, tracks) = drive(lambda time: crowd, 1, noise=0.5)
    np.testing.assert_allclose(tracks.positions[:, 0], [each.ahead for each in crowd], rtol=0.1)
