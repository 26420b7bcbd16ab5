"""What each of our ROS processes does around its node: signals, logs, exit status."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.ros.dds.profile import large_frame_profile

RESTART_STATUS = 75  # sysexits.h's EX_TEMPFAIL; the launch file starts the node again on it


class NeedsRestart(Exception):
    """This process can work no more, but a new one may."""


def run_process(work: Callable[[threading.Event], None], spare_ports: Sequence[int] = ()) -> int:
    """Run `work` between rclpy's init and shutdown. Its event is set by Ctrl-C or SIGTERM."""
    status = _exit_status(work, spare_ports)
    if any(thread.name in ("inference", "loading") for thread in threading.enumerate()):
        # Python's orderly exit would take the runtime apart under that thread, and crash or hang.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    return status


def _exit_status(work: Callable[[threading.Event], None], spare_ports: Sequence[int]) -> int:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    try:
        with large_frame_profile(spare_ports), _rclpy_running():
            work(stop)
    except NeedsRestart as error:
        print(f"error: {error}; exiting, to be started again", file=sys.stderr)
        return RESTART_STATUS
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except ImportError as error:
        print(f"error: {one_line(error)}; `yolo-cr doctor` gives the fix", file=sys.stderr)
        return 1
    finally:
        # ros2 launch repeats the signal, and Python drops its handlers as it exits.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
    return 0


@contextmanager
def _rclpy_running() -> Iterator[None]:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except Exception as error:  # rclpy's argument errors share no public base
        raise InputError(f"bad ROS arguments or parameter file: {one_line(error)}") from None
    try:
        yield
    finally:
        rclpy.shutdown()


def send_logs_to_ros(node_name: str) -> None:
    """The library logs through Python, such as which backend it falls back to."""
    from rclpy.logging import get_logger

    logger = get_logger(node_name)

    class ToRos(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            # rclpy ties a severity to each line of code that logs.
            if record.levelno >= logging.ERROR:
                logger.error(record.getMessage())
            elif record.levelno >= logging.WARNING:
                logger.warning(record.getMessage())
            else:
                logger.info(record.getMessage())

    ours = logging.getLogger("yolo_cr_ros")
    ours.handlers = [ToRos()]
    ours.propagate = False
    ours.setLevel(logging.INFO)
