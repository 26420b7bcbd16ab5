"""The `detector_node` executable."""

import threading

from yolo_cr_ros.ros.process import run_process


def main() -> int:
    return run_process(_spin)


def _spin(stop: threading.Event) -> None:
    # Imported here, so that Ctrl-C during the slow imports is already handled.
    from rclpy.executors import SingleThreadedExecutor

    from yolo_cr_ros.ros.node import DetectorNode

    node, executor = DetectorNode(), SingleThreadedExecutor()
    try:
        node.start()
        executor.add_node(node)
        while not stop.is_set():
            executor.spin_once()  # the node's timer wakes this
    finally:
        node.release()
        node.destroy_node()


if __name__ == "__main__":
    raise SystemExit(main())
