"""A camera's observations depend on its frames alone: not on threads, the clock or who asks."""

import threading
import time

import pytest

from yolo_cr_ros import Detector
from yolo_cr_ros.backends.base import Backend
from yolo_cr_ros.pipeline.clock import FrameClock
from yolo_cr_ros.pipeline.overlap import observe_overlapped
from yolo_cr_ros.pipeline.stream import Stream


def outcome(seen):
    return list(seen.detections.rows()), seen.fault, seen.warning


def one_by_one(detector, frames, lowest_score=None):
    stream = Stream(lowest_score=lowest_score)
    return [stream.observe(detector, frame.image, frame.stamp_ns) for frame in frames]


def prepared(detector, frames):
    stream = Stream()
    for number, frame in enumerate(frames):
        yield number, stream.prepare(detector, frame.image, frame.stamp_ns)


def test_overlapping_changes_nothing_and_leaves_no_thread(detector, street):
    threads = set(threading.enumerate())
    overlapped = [
        (tag, outcome(seen)) for tag, seen in observe_overlapped(prepared(detector, street))
    ]
    assert set(threading.enumerate()) <= threads
    assert overlapped == list(enumerate(map(outcome, one_by_one(detector, street))))


def test_a_failure_of_the_network_or_the_source_loses_no_other_frame(detector, street):
    class FailsOnce(Backend):
        name, calls_left = "failing", -1

        def predict(self, canvas):
            self.calls_left -= 1
            if self.calls_left == 0:
                raise RuntimeError("the device fell off the bus")
            return detector.backend.predict(canvas)

    backend = FailsOnce()
    failing = Detector(detector.checkpoint, backend=backend)
    backend.calls_left = 3  # the first frame takes two: its canvas and a band

    def breaking_off():
        yield from prepared(failing, street[:3])
        raise OSError("cut off")

    results = []
    with pytest.raises(OSError, match="cut off"):
        for _, result in observe_overlapped(breaking_off()):
            results.append(type(result).__name__)
    assert results == ["Observation", "RuntimeError", "Observation"]


def test_searching_deeper_as_eval_does_changes_only_all_boxes(detector, street):
    usual, deep = (one_by_one(detector, street[:10], lowest) for lowest in (None, 0.001))
    assert list(map(outcome, usual)) == list(map(outcome, deep))
    assert len(deep[0].all_boxes) > len(usual[0].all_boxes) >= len(usual[0].detections)


def test_unfilled_stamps_do_not_bring_in_the_wall_clock(detector, street, monkeypatch):
    def observe():
        stream = Stream()
        frames = [*street[:5], *[street[5]] * 15]
        return [outcome(stream.observe(detector, frame.image, 0)) for frame in frames]

    quick = observe()
    hours = iter(range(0, 10**9, 3600))
    for clock in ("time", "monotonic", "perf_counter"):
        monkeypatch.setattr(time, clock, lambda: next(hours))
    assert observe() == quick
    assert quick[5][1] is None
    assert quick[-1][1].startswith("frozen")


def test_time_follows_the_stamps_and_goes_on_by_arrivals_where_they_repeat():
    clock = FrameClock()
    ticks = [(100, 7000), (100, 7030), (100, 7070), (150, 7100), (300, 7200), (5, 7300)]
    times = [clock.tick(stamp * 10**6, received * 10**6) // 10**6 for stamp, received in ticks]
    assert times == [100, 130, 170, 170, 300, 5]
