import numpy as np
import pytest
from samples import detections
from scored import evaluation, record

from yolo_cr_ros.io.truth import Box

pytest.importorskip("scipy")

from yolo_cr_ros.evaluation.comparison import compare, split_into_stretches
from yolo_cr_ros.evaluation.gallery import FALSE_ALARMS, MISSES, find_mistakes, worst
from yolo_cr_ros.evaluation.summary import summarise

A = (10, 10, 30, 50)


def drive(seen):
    """One person in each frame of a 10 Hz video, who is found where `seen` is true."""
    found = [detections([A] * int(each)) for each in seen]
    records = [record([Box("person", A)], each, number) for number, each in enumerate(found)]
    return [evaluation(records, seconds=len(records) / 10)]


def changes(new, old):
    return compare(new, old, summarise(new), summarise(old))["classes"]["person"]


def test_one_long_loss_is_less_certain_than_as_many_scattered_ones():
    frames = np.arange(400)
    old = drive(frames >= 0)
    scattered = changes(drive(frames % 20 > 0), old)
    together = changes(drive(frames >= 20), old)
    for each in (scattered, together):
        assert each["recall"]["change"] == pytest.approx(-5)
        assert (each["lost"], each["gained"]) == (20, 0)
    for key in ("recall", "ap50"):
        assert scattered[key]["high"] < 0 < together[key]["high"]


def test_the_interval_holds_the_true_change_nineteen_times_in_twenty():
    rng = np.random.default_rng(0)
    old = drive(np.ones(200))
    covered = 0
    for _ in range(30):
        change = changes(drive(np.repeat(rng.random(20) < 0.6, 10)), old)["recall"]
        covered += change["low"] <= -40 <= change["high"]
    assert covered >= 26


def test_one_stretch_gives_no_interval():
    change = changes(drive([1, 0, 0]), drive([1, 1, 1]))["recall"]
    assert change["change"] < 0
    assert change["low"] is None


def test_no_stretch_crosses_a_pause_or_a_recording():
    numbers = [*range(30), *range(100, 103)]
    paused = evaluation([record([], detections([]), each) for each in numbers], seconds=3.3)
    first, second = split_into_stretches([paused, paused])
    assert first.tolist() == [0] * 30 + [1] * 3
    assert second.tolist() == [2] * 30 + [3] * 3


@pytest.mark.parametrize("ids", [True, False])
def test_the_gallery_shows_each_object_once_and_people_first(ids):
    records = []
    for number in range(30):
        truth = [
            Box("car", (200 + number, 100, 400 + number, 300), track=1 if ids else -1),
            Box("person", (10, 10, 30, 50 + number), track=2 if ids else -1),
        ]
        flickers = number % 2
        alarm = detections([(500, 10, 520, 50)] * flickers, tracks=[number] * flickers)
        records.append(record(truth, alarm, number))
    galleries = worst(find_mistakes(evaluation(records)))
    assert [(each.label, each.frames) for each in galleries[MISSES]] == [
        ("person", 30),
        ("car", 30),
    ]
    assert galleries[MISSES][0].xyxy == [10, 10, 30, 79]
    assert [each.frames for each in galleries[FALSE_ALARMS]] == [15]
