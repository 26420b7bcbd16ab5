"""What goes wrong on a vehicle, and what the node says of it."""

import array
import signal
import sys
import time

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import QoSProfile
from samples import ROOT
from std_msgs.msg import Header, String
from vehicle import FAULTY_NODE, figures, labels

from yolo_cr_ros.messages.vision_definitions import stamp_ns
from yolo_cr_ros.thermal.rendering import to_grey

GREEDY_SUBSCRIBER = (sys.executable, str(ROOT / "test/support/greedy_subscriber.py"))


def ids(answer):
    return {each.id for each in answer.detections}


def test_bad_frames_are_logged_and_skipped(vehicle, frames):
    vehicle.start()
    skipped = vehicle.listen(Header, "skipped")
    camera = vehicle.camera(frames).connect()
    palette = vehicle.message(cv2.applyColorMap(to_grey(frames[0]), cv2.COLORMAP_INFERNO))
    for reason, changes in {
        "truncated": {"data": array.array("B", bytes(100))},
        "empty": {"height": 0, "width": 0, "data": array.array("B")},
        "unknown encoding": {"encoding": "bayer_rggb8"},
        "over the limit": {"height": 60000, "width": 60000},
        "false-colour": {"encoding": "bgr8", "step": palette.step, "data": palette.data},
    }.items():
        message = vehicle.message(frames[0])
        for name, value in changes.items():
            setattr(message, name, value)
        camera.publisher.publish(message)
        vehicle.wait(lambda header=message.header: header in skipped)
        vehicle.wait(lambda reason=reason: reason in vehicle.log)
        assert all(answer.header != message.header for answer in vehicle.detections)
        assert "person" in labels(camera.ask())


def test_padded_big_endian_rows_and_a_change_of_size(vehicle, frames):
    vehicle.start()
    camera = vehicle.camera(frames).connect()
    message = vehicle.message(np.pad(frames[0], ((0, 0), (0, 5))).byteswap())
    message.width, message.is_bigendian = 640, 1
    assert {"person", "car"} <= set(labels(camera.ask(message)))
    for size in ((320, 256), (1280, 1024)):
        answer = camera.ask(vehicle.message(cv2.resize(frames[1], size)))
        rightmost = max(each.bbox.center.position.x for each in answer.detections)
        assert 0.8 * size[0] < rightmost < size[0]


def test_tracks_survive_zero_stamps_and_end_when_time_jumps(vehicle, frames):
    vehicle.start("classes:=car", "confidence:=0.5")
    camera = vehicle.camera(frames).connect()

    def ids_at(number, stamp):
        return ids(camera.ask(vehicle.message(frames[number], stamp)))

    assert (first := ids_at(0, 50 * 10**9)) == ids_at(1, 50 * 10**9 + 33_000_000)
    assert not first & ids_at(2, 20 * 10**9)
    assert ids_at(3, 0) == ids_at(4, 0) != set()


def test_says_why_there_are_no_frames_and_follows_a_restarted_camera(vehicle, frames):
    vehicle.start()
    vehicle.camera(frames, "elsewhere")
    assert (
        vehicle.wait(lambda: vehicle.says(f"{vehicle.namespace}/elsewhere")).level
        == DiagnosticStatus.ERROR
    )
    assert vehicle.says("no publisher")

    wrong = vehicle.node.create_publisher(String, "image", 1)
    vehicle.wait(lambda: vehicle.says("wrong type") and vehicle.says("std_msgs/msg/String"))
    vehicle.node.destroy_publisher(wrong)

    for qos in (QoSProfile(depth=1), QoSProfile(depth=1, reliability=2)):
        camera = vehicle.camera(frames, qos=qos).connect()
        vehicle.wait(lambda: vehicle.says("detecting"), camera.send)
        vehicle.node.destroy_publisher(camera.publisher)
        vehicle.wait(lambda: vehicle.says("stalled"))


@pytest.mark.parametrize("fault", ["frozen", "blank"])
def test_a_blind_camera_gives_no_all_clear(vehicle, frames, fault):
    vehicle.start()
    tripled = vehicle.camera([frame for frame in frames for _ in range(3)]).connect()
    vehicle.wait(lambda: vehicle.says("detecting"), tripled.send)
    assert "frozen" not in vehicle.log

    blind = frames[0] if fault == "frozen" else np.full((512, 640), 7000, np.uint16)
    sent = []

    def send():
        sent.append(vehicle.message(blind))
        tripled.publisher.publish(sent[-1])

    assert (
        vehicle.wait(
            lambda: vehicle.says(fault) and len(sent) > 20 and vehicle.status(), send
        ).level
        == DiagnosticStatus.ERROR
    )
    too_late = stamp_ns(sent[0].header) + (0.5e9 if fault == "frozen" else 0)
    assert max((stamp_ns(answer.header) for answer in vehicle.detections), default=0) < too_late
    assert labels(tripled.connect().ask(vehicle.message(frames[17])))


def test_a_slow_network_does_not_delay_an_alarm(vehicle, frames):
    node = vehicle.start(command=(*FAULTY_NODE, "slow=30"))
    camera = vehicle.camera(frames).connect()
    node.send_signal(signal.SIGUSR1)
    for _ in range(5):
        camera.send()
        vehicle.spin(0.03)
    vehicle.detections.clear()
    flat = np.full((512, 640), 7000, np.uint16)
    status = vehicle.wait(
        lambda: vehicle.says("blank"), lambda: camera.publisher.publish(vehicle.message(flat))
    )
    assert status.level != DiagnosticStatus.OK
    assert "loaded again" not in vehicle.log  # the network has not answered yet


def test_stamps_from_the_wrong_time_and_a_second_camera_are_warned_of(vehicle, frames):
    vehicle.start()
    camera = vehicle.camera(frames).connect()

    def expect(text, offset):
        status = vehicle.wait(
            lambda: vehicle.says(text), lambda: camera.send(time.time_ns() + int(offset * 1e9))
        )
        assert status.level == (
            DiagnosticStatus.OK if text == "detecting" else DiagnosticStatus.WARN
        )

    expect("late stamps", -5)
    expect("detecting", 0)
    second = vehicle.camera(frames)
    expect("several cameras", 0)
    vehicle.node.destroy_publisher(second.publisher)
    expect("stamps ahead", 5)
    assert vehicle.detections


def test_a_fast_camera_gets_its_newest_frame_answered(vehicle, frames):
    node = vehicle.start(command=(*FAULTY_NODE, "slow=0.12"))
    vehicle.wait(vehicle.status)
    node.send_signal(signal.SIGUSR1)
    camera = vehicle.camera(frames).connect()
    for _ in range(40):
        newest = camera.send()
        vehicle.spin(0.01)
    so_far = len(vehicle.detections)
    vehicle.wait(lambda: vehicle.detections and vehicle.detections[-1].header == newest.header)
    # The frame in hand, then the newest; a third may have been on its way back.
    assert len(vehicle.detections) - so_far <= 3
    reported = figures(vehicle.status())
    assert int(reported["dropped_frames"]) > 0
    assert float(reported["latency_network_p50_ms"]) > 100
    assert float(reported["latency_total_p50_ms"]) < 2 * float(reported["latency_network_p50_ms"])
    assert {"input_rate_hz", "output_rate_hz", "frame_age_ms", "backend", "model"} <= set(reported)


def test_a_subscriber_that_acknowledges_nothing_holds_up_nobody(vehicle, frames):
    vehicle.start()
    subscriber = vehicle.start(command=GREEDY_SUBSCRIBER)
    camera = vehicle.camera(frames).connect()
    vehicle.wait(
        lambda: "heard overlay" in vehicle.log and "heard detections" in vehicle.log, camera.send
    )
    subscriber.send_signal(signal.SIGSTOP)
    try:
        seconds = []
        for _ in range(30):  # three times what any publisher's history holds
            began = time.monotonic()
            assert labels(camera.ask())
            seconds.append(time.monotonic() - began)
    finally:
        subscriber.kill()
        subscriber.wait()
    # A writer that waited for it would block for 100 ms a frame.
    assert min(seconds[15:]) < 0.1
