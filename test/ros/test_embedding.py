"""The node inside a program of the user's own."""

import logging
import subprocess
import sys
import threading

import pytest
import rclpy
from rclpy.executors import MultiThreadedExecutor, SingleThreadedExecutor
from rclpy.parameter import Parameter
from vehicle import labels

from yolo_cr_ros.ros.node import DetectorNode


@pytest.mark.parametrize("executor_type", [SingleThreadedExecutor, MultiThreadedExecutor])
def test_it_runs_in_the_programs_own_context_and_executor(
    vehicle, frames, monkeypatch, executor_type
):
    monkeypatch.setattr(sys, "argv", ["program", "--ros-args", "--params-file", "/nowhere"])
    handlers = list(logging.getLogger("yolo_cr_ros").handlers)
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    node = DetectorNode(
        context=context,
        namespace=vehicle.namespace,
        cli_args=["--ros-args", "-r", "image:=thermal"],
        parameter_overrides=[Parameter("classes", value=["car"]), Parameter("mine", value=1)],
        automatically_declare_parameters_from_overrides=True,
    )
    executor = executor_type(context=context)
    executor.add_node(node)
    spinner = threading.Thread(target=executor.spin)
    spinner.start()
    try:
        camera = vehicle.camera(frames, "thermal").connect()
        assert set(labels(camera.ask())) == {"car"}
        changes = [Parameter("classes", value=["person"]), Parameter("mine", value=2)]
        assert node.set_parameters_atomically(changes).successful
        assert set(labels(camera.ask())) == {"person"}
    finally:
        executor.shutdown()
        spinner.join()
        node.destroy_node()
        context.shutdown()
    assert "inference" not in [thread.name for thread in threading.enumerate()]
    assert logging.getLogger("yolo_cr_ros").handlers == handlers


def test_importing_the_node_changes_nothing_for_the_process():
    code = """
import logging, os, signal, threading, warnings
import cv2, cv_bridge, PIL.Image, rclpy.lifecycle, tqdm
def state():
    return (dict(os.environ), list(warnings.filters), cv2.getNumThreads(), threading.active_count(),
            signal.getsignal(signal.SIGINT), logging.getLogger("yolo_cr_ros").handlers[:])
before = state()
import yolo_cr_ros.ros.main, yolo_cr_ros.ros.node
assert state() == before, [(a, b) for a, b in zip(before, state()) if a != b]
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
