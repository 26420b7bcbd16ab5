"""The `detector_node` executable: all that concerns the process, and not the node."""

import argparse
import signal
import sys
import threading
import time
from functools import partial
from typing import Any

from yolo_cr_ros.errors import one_line, unknown_name
from yolo_cr_ros.ros.dds.spare_sockets import share_fragments, spare_ports
from yolo_cr_ros.ros.process import NeedsRestart, run_process, send_logs_to_ros

_FROZEN_PYTHON_SECONDS = 30


def main() -> int:
    ports = spare_ports()
    return run_process(partial(_run_node, ports), ports)


def _run_node(ports: list[int], stop: threading.Event) -> None:
    # Imported here, so that Ctrl-C during the slow imports is already handled.
    import cv2
    from rclpy.parameter import Parameter

    from yolo_cr_ros.ros.node import DetectorNode
    from yolo_cr_ros.ros.parameter_files import check_parameter_files
    from yolo_cr_ros.ros.parameters import SETTINGS

    cv2.setNumThreads(0)  # its pool would compete with the network's, and ignore `threads`
    settings = _settings()
    overrides = [Parameter(name, value=text) for name, text in settings.items()]
    node = DetectorNode(parameter_overrides=overrides)
    try:
        send_logs_to_ros(node.get_logger().name)
        check_parameter_files(sys.argv, node)
        for name in settings:
            if not node.has_parameter(name):
                raise unknown_name("parameter", name, SETTINGS)
        share_fragments(ports)
        node.start()
        threading.Thread(target=_put_off_the_alarm, name="heartbeat", daemon=True).start()
        _spin(node, stop)
    finally:
        node.destroy_node()


def _settings() -> dict[str, str]:
    from rclpy.utilities import remove_ros_args

    parser = argparse.ArgumentParser("detector_node")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="Wins over any parameter file.",
    )
    entries = parser.parse_args(remove_ros_args(sys.argv)[1:]).set
    return {name: value for name, _, value in (entry.partition("=") for entry in entries)}


def _spin(node: Any, stop: threading.Event) -> None:
    from rclpy.executors import SingleThreadedExecutor

    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not stop.is_set() and not node.given_up:
            _spin_once(executor, node)
    finally:
        executor.shutdown()
    if node.given_up:
        raise NeedsRestart(node.given_up)


def _spin_once(executor: Any, node: Any) -> None:
    try:
        executor.spin_once()  # the node's timer wakes this
    except (RuntimeError, TypeError, ValueError) as error:
        # rclpy's own services raise on a parameter of no known type and, up to Jazzy, on a
        # lifecycle step that does not apply.
        node.get_logger().error(f"request refused: {one_line(error)}", throttle_duration_sec=1)


def _put_off_the_alarm() -> None:
    """A runtime that hangs with the GIL held stops all Python. SIGALRM then ends the process."""
    while True:
        signal.alarm(_FROZEN_PYTHON_SECONDS)
        time.sleep(_FROZEN_PYTHON_SECONDS / 6)


if __name__ == "__main__":
    raise SystemExit(main())
