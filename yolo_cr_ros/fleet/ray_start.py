"""Starts a Ray that keeps to loopback, or joins a cluster.

Left to its defaults, Ray listens on every interface, finds its own address by way of a public DNS
server's, and asks three clouds' metadata services where it runs, even with usage reports off.
Not all of that has a public switch, so this reaches into `ray._private`. A release that moves
those names fails here, before anything has started.
"""

import logging
import os
import re
import secrets
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any
from unittest.mock import patch

from yolo_cr_ros.errors import InputError, one_line

LOCAL = "local"
_OBJECT_STORE_BYTES = 400_000_000  # holds the weights and a few chunks of results
_CONNECT_SECONDS = 10
_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name it works on Linux: a node's address is then loopback, without a look-up.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, workers would install packages
}


@contextmanager
def offline() -> Iterator[None]:
    """Within this, a Ray node that is started binds to loopback and looks nothing up."""
    with patch.dict(os.environ, _ENVIRONMENT):
        from ray._private import node, ray_constants

        with (
            # Ray reads the variable as it is imported, which may have happened already.
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
            # Ray starts this process without a dashboard too, only to query the clouds' metadata.
            patch.object(node.Node, "start_api_server", _nothing),
        ):
            yield


def no_other_accelerators() -> dict[str, float]:
    """A node's `resources`, without which it searches for TPUs, by way of cloud metadata."""
    from ray._private.accelerators import get_all_accelerator_resource_names

    return dict.fromkeys(get_all_accelerator_resource_names() - {"GPU"}, 0)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """`address` is `LOCAL`, or a cluster's: "auto", HOST:PORT or ray://HOST:PORT."""
    if address not in (LOCAL, "auto"):
        _check_reachable(address)
    with ExitStack() as stack:
        options = stack.enter_context(_local_options()) if address == LOCAL else {}
        stack.enter_context(offline())
        stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints its warnings among results
        import ray
        from ray._raylet import AuthenticationTokenLoader, Config

        # Ray reads its token once a process, and an earlier connection may have had another.
        Config.initialize("")
        AuthenticationTokenLoader.instance().reset_cache()
        stack.callback(ray.shutdown)
        on_termination = signal.getsignal(signal.SIGTERM)
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)
        except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise InputError(f"cannot use Ray at '{address}': {one_line(error)}") from None
        if signal.getsignal(signal.SIGTERM) is not on_termination:
            signal.signal(signal.SIGTERM, on_termination)
        yield


def _check_reachable(address: str) -> None:
    """Ray would try a wrong address for minutes."""
    form = re.fullmatch(r"(?:ray://)?\[?([\w.:-]+)]?:(\d{1,5})", address)
    if not form:
        raise InputError(f"--ray takes HOST:PORT, not '{address}'; give it after the inputs")
    try:
        socket.create_connection((form[1], int(form[2])), _CONNECT_SECONDS).close()
    except (OSError, OverflowError, UnicodeError) as error:
        raise InputError(f"no Ray cluster answers at {address}: {error}") from None


@contextmanager
def _local_options() -> Iterator[dict[str, Any]]:
    # Loopback is open to the machine's other users, and whoever reaches Ray can run code.
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with (
        # What a killed worker leaves half written goes with this.
        tempfile.TemporaryDirectory(prefix="yolo-cr-", ignore_cleanup_errors=True) as scratch,
        patch.dict(os.environ, token | _ENVIRONMENT, TMPDIR=scratch),
        # Ray's socket paths must be short, which a folder under TMPDIR need not be.
        tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as logs,
    ):
        from ray._private.node import Node

        # One machine needs no autoscaler and no forwarding of logs, which are slow to start.
        with patch.multiple(Node, start_monitor=_nothing, start_log_monitor=_nothing):
            yield {
                "include_dashboard": False,
                "num_cpus": _usable_cpus(),
                "resources": no_other_accelerators(),
                "object_store_memory": _OBJECT_STORE_BYTES,
                "_temp_dir": logs,
            }


def _nothing(*_: Any, **__: Any) -> None:
    """Stands in for the start of one of Ray's processes."""


def _usable_cpus() -> int:
    """Ray knows of a container's limit, but not of `taskset`."""
    from ray._private.utils import get_num_cpus

    return max(min(get_num_cpus(), len(os.sched_getaffinity(0))), 1)
