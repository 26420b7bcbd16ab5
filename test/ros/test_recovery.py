"""A backend that throws or hangs. No hang here ends by itself."""

import signal
import time

from diagnostic_msgs.msg import DiagnosticStatus
from vehicle import FAULTY_NODE, labels

from yolo_cr_ros.ros.process import RESTART_STATUS


def go_wrong(vehicle, frames, fault):
    node = vehicle.start(command=(*FAULTY_NODE, fault))
    camera = vehicle.camera(frames).connect()
    node.send_signal(signal.SIGUSR1)
    return node, camera


def test_a_backend_that_throws(vehicle, frames):
    _, camera = go_wrong(vehicle, frames, "throws")
    vehicle.wait(lambda: vehicle.says("the device fell off the bus"), camera.send)
    assert "person" in labels(camera.ask())


def test_a_hang_is_reported_and_the_model_loaded_again(vehicle, frames):
    _, camera = go_wrong(vehicle, frames, "hangs-once")
    assert vehicle.wait(lambda: vehicle.says("stuck"), camera.send).level == DiagnosticStatus.ERROR
    vehicle.wait(lambda: vehicle.says("detecting"), camera.send)
    assert "person" in labels(camera.ask())


def test_the_node_asks_for_a_restart_if_the_model_does_not_load_again(vehicle, frames):
    node, camera = go_wrong(vehicle, frames, "hangs-for-good")
    vehicle.wait(lambda: node.poll() is not None, camera.send)
    assert node.returncode == RESTART_STATUS
    assert "the device is gone" in vehicle.log


def test_a_hang_that_stops_all_python_ends_the_process(vehicle, frames):
    node, camera = go_wrong(vehicle, frames, "hangs-with-the-gil")
    vehicle.wait(lambda: node.poll() is not None, camera.send)
    assert node.returncode == -signal.SIGALRM


def test_deactivating_neither_waits_for_the_network_nor_lets_its_frame_out(vehicle, frames):
    _, camera = go_wrong(vehicle, frames, "slow=2")
    assert vehicle.change_state("deactivate") == "inactive"  # so that the services are known
    assert vehicle.change_state("activate") == "active"
    vehicle.wait(lambda: vehicle.says("waiting for the first frame"))
    vehicle.wait(lambda: not vehicle.says("waiting for the first frame"), camera.send)
    vehicle.detections.clear()
    began = time.monotonic()
    assert vehicle.change_state("deactivate") == "inactive"
    assert time.monotonic() - began < 1
    # Not even a node that is active again may publish the frame from before.
    assert vehicle.change_state("activate") == "active"
    vehicle.spin(2.2)
    assert not vehicle.detections
