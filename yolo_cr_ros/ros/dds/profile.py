"""The DDS settings of our own processes. They take effect at rclpy.init."""

import importlib.metadata
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from yolo_cr_ros.ros.dds.buffers import receive_buffer_limit

_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_USERS_VARIABLES = (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
_USERS_FILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
_LOOPBACK_ONLY = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
_SPARE = "<locator><udpv4><port>{}</port><address>127.0.0.1</address></udpv4></locator>"
_LARGEST_BUFFER_BYTES = 16 * 1024 * 1024
_JAZZYS_RCLPY = 7


@contextmanager
def large_frame_profile(spare_ports: Sequence[int] = ()) -> Iterator[None]:
    """Apply fastdds.xml, unless the user has a Fast DDS configuration of their own."""
    if any(map(os.environ.get, _USERS_VARIABLES)) or any(map(os.path.exists, _USERS_FILES)):
        yield
        return
    template = Path(__file__).with_name("fastdds.xml").read_text()
    profile = template.format(
        receive_buffer=min(receive_buffer_limit(), _LARGEST_BUFFER_BYTES),
        # ROS confines only its own transports.
        interfaces=_LOOPBACK_ONLY if os.environ.get("ROS_LOCALHOST_ONLY") == "1" else "",
        spare_locators="".join(map(_SPARE.format, spare_ports)),
    )
    variable = profile_variable()
    with tempfile.NamedTemporaryFile("w", prefix="yolo_cr_ros-", suffix=".xml") as file:
        file.write(profile)
        file.flush()
        os.environ[variable] = file.name
        try:
            yield
        finally:
            del os.environ[variable]


def profile_variable() -> str:
    """Fast DDS 3, from Kilted on, renamed it and warns of the old name."""
    if distribution := os.environ.get("ROS_DISTRO"):
        renamed = distribution >= "kilted"
    else:  # ROS from wheels
        renamed = int(importlib.metadata.version("rclpy").partition(".")[0]) > _JAZZYS_RCLPY
    return _PROFILE_VARIABLES[0] if renamed else _PROFILE_VARIABLES[1]


def keep_on_this_machine() -> None:
    """This holds for child processes too."""
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    else:
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
