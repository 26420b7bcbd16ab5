"""What goes wrong on a vehicle, and what the node says of it."""

import array
import sys

import cv2
import numpy as np
import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import QoSProfile
from samples import ROOT
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String
from vehicle import figures, labels

from yolo_cr_ros.messages.vision_definitions import stamp_ns
from yolo_cr_ros.thermal.rendering import to_grey

FAULTY_NODE = (sys.executable, str(ROOT / "test/support/faulty_node.py"))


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


def test_a_backend_that_throws(vehicle, frames):
    vehicle.start(command=(*FAULTY_NODE, "throws"))
    camera = vehicle.camera(frames).connect()
    vehicle.wait(lambda: vehicle.says("the device fell off the bus"), camera.send)
    vehicle.detections.clear()
    assert "person" in labels(vehicle.wait(lambda: vehicle.detections, camera.send)[0])


def test_a_backend_that_hangs(vehicle, frames):
    vehicle.start(command=(*FAULTY_NODE, "hangs"))
    camera = vehicle.camera(frames)
    assert vehicle.wait(lambda: vehicle.says("stuck"), camera.send).level == DiagnosticStatus.ERROR
    vehicle.wait(lambda: vehicle.says("detecting"), camera.send)


def test_an_idle_node_wakes_seldom_and_still_finds_a_camera(vehicle, frames):
    node = psutil.Process(vehicle.start().pid)
    vehicle.wait(lambda: vehicle.says("no publisher"))
    vehicle.spin(4.5)
    before = node.num_ctx_switches().voluntary
    vehicle.spin(2)
    assert node.num_ctx_switches().voluntary - before < 16  # ten ticks a second would give twenty
    assert "person" in labels(vehicle.camera(frames).connect().ask())


def test_a_fast_camera_gets_its_newest_frame_answered_past_a_slow_subscriber(vehicle, frames):
    vehicle.start(command=(*FAULTY_NODE, "slow"))
    never_spun = type(vehicle.node)("slow_subscriber", namespace=vehicle.namespace)
    never_spun.create_subscription(Image, "overlay", print, 1)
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
    never_spun.destroy_node()
