"""The `detector_node` executable."""

import argparse
import sys
import threading

from yolo_cr_ros.cli.checkup import RECEIVE_BUFFER_BYTES, receive_buffer_limit
from yolo_cr_ros.ros.dds.spare_sockets import free_ports, share_fragments
from yolo_cr_ros.ros.process import run_process


def main() -> int:
    spare_ports = free_ports() if receive_buffer_limit() < RECEIVE_BUFFER_BYTES else []
    return run_process(lambda stop: _spin(stop, spare_ports), spare_ports)


def _spin(stop: threading.Event, spare_ports: list[int]) -> None:
    # Imported here, so that Ctrl-C during the slow imports is already handled.
    import cv2
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.utilities import remove_ros_args

    from yolo_cr_ros.ros.node import DetectorNode

    cv2.setNumThreads(0)  # its pool would compete with the network's, and ignore `threads`
    parser = argparse.ArgumentParser("detector_node")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="Wins over any parameter file.",
    )
    settings = dict(
        each.partition("=")[::2] for each in parser.parse_args(remove_ros_args(sys.argv)[1:]).set
    )
    node, executor = DetectorNode(settings), SingleThreadedExecutor()
    try:
        share_fragments(spare_ports)
        node.start()
        executor.add_node(node)
        while not stop.is_set():
            try:
                executor.spin_once()  # the node's timer wakes this
            except RuntimeError as error:
                # Up to Jazzy, rclpy raises when asked for a lifecycle step that does not apply.
                if "transition" not in str(error).lower():
                    raise
                node.get_logger().warning(f"lifecycle request refused: {error}")
    finally:
        node.release()
        node.destroy_node()


if __name__ == "__main__":
    raise SystemExit(main())
