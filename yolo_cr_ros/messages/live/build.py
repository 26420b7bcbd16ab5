"""Builds rclpy's messages by the names of their types."""

import array
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np


@cache
def installed_type(name: str) -> Any:
    """The class of a name such as "tf2_msgs/TFMessage", or None if its package is missing."""
    package, _, message = name.partition("/")
    try:
        return getattr(import_module(f"{package}.msg"), message)
    except ImportError:
        return None


def build(type_name: str, /, **fields: Any) -> Any:
    if isinstance(data := fields.get("data"), np.ndarray):
        # Given anything else, Humble checks every element in Python.
        fields["data"] = array.array("B", data.tobytes())
    return installed_type(type_name)(**fields)
