import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from samples import ROOT
from sensor_msgs.msg import Image
from vehicle import BEST_EFFORT, NODE, figures, labels

from yolo_cr_ros.ros.dds.buffers import buffer_shortfall
from yolo_cr_ros.ros.dds.profile import large_frame_profile
from yolo_cr_ros.ros.subscription import MatchedSubscription, TopicSpec

VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
CAPPED_NODE = (sys.executable, str(ROOT / "test/support/capped_node.py"))


def test_the_users_profile_wins(monkeypatch):
    monkeypatch.setenv(VARIABLES[1], "mine.xml")
    with large_frame_profile():
        assert [os.environ.get(name) for name in VARIABLES] == [None, "mine.xml"]


def test_humbles_localhost_only_still_confines_us(monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    with large_frame_profile():
        assert "<address>127.0.0.1</address>" in Path(os.environ[VARIABLES[1]]).read_text()


def interfaces():
    running = {name for name, state in psutil.net_if_stats().items() if state.isup} - {"lo"}
    addresses = psutil.net_if_addrs()
    return sum(
        each.family == socket.AF_INET for name in running for each in addresses.get(name, [])
    )


def send_while_stopped(vehicle, process, camera, message):
    """The worst case: the node reads nothing until the whole burst has been sent."""
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    vehicle.detections.clear()
    camera.publisher.publish(message)
    process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("command", [NODE, CAPPED_NODE], ids=["this system's cap", "common cap"])
def test_large_best_effort_frames_arrive_whole(vehicle, frames, command):
    if interfaces() > 3:
        pytest.skip("four network interfaces leave Fast DDS no room for spare ports")
    process = vehicle.start(command=command)
    camera = vehicle.camera(frames, qos=BEST_EFFORT).connect()
    large_frames = frames[:3]
    if interfaces() <= 1:  # only then are there enough spare ports for four bytes a pixel
        large_frames.append(frames[3].astype(np.float32))
    for frame in large_frames:
        message = vehicle.message(frame)
        send_while_stopped(vehicle, process, camera, message)
        answer = vehicle.wait(lambda: vehicle.detections)[0]
        assert answer.header == message.header
        assert "person" in labels(answer)


def test_frames_that_dds_loses_are_reported_with_the_fix(vehicle, frames):
    process = vehicle.start(command=CAPPED_NODE)
    camera = vehicle.camera(frames, qos=BEST_EFFORT).connect()

    def lose_one():
        send_while_stopped(vehicle, process, camera, vehicle.message(np.tile(frames[0], (2, 2))))
        vehicle.spin(0.05)
        camera.send()

    status = vehicle.wait(lambda: vehicle.says("DDS loses frames"), lose_one)
    assert status.level != DiagnosticStatus.OK
    assert "sysctl" in status.message
    assert int(figures(status)["lost_frames"]) >= 1
    vehicle.wait(lambda: vehicle.says("detecting"), camera.send)


def test_incompatible_qos_is_named_and_then_mended(vehicle, frames):
    heard = []
    reliable = vehicle.camera(frames)
    subscription = MatchedSubscription(
        vehicle.node, [TopicSpec(f"{vehicle.namespace}/image", Image)], heard.append
    )
    vehicle.node.destroy_publisher(reliable.publisher)
    camera = vehicle.camera(frames, qos=BEST_EFFORT)
    vehicle.wait(lambda: "incompatible QoS" in subscription.explain_silence())
    assert "Best effort" in subscription.explain_silence()
    subscription.match()
    assert vehicle.wait(lambda: heard, camera.send)


def test_default_discovery_reaches_a_camera_on_another_host(vehicle, tmp_path):
    new_host = ["unshare", "--user", "--map-root-user", "--net"]
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("needs util-linux and iproute2")
    cable = subprocess.run([*new_host, "ip", "link", "add", "type", "veth"], capture_output=True)
    if cable.returncode:
        pytest.skip("this user may not create network namespaces")
    if buffer_shortfall():
        pytest.skip("net.core.rmem_max is too low for large frames from another host")
    (tmp_path / "camera").mkdir()
    script = ROOT / "test/support/two_hosts.sh"
    hosts = vehicle.run(*new_host, "bash", script, sys.executable, tmp_path / "camera")
    assert hosts.wait(120) == 0, vehicle.log
    assert "ten frames answered" in vehicle.log
