"""Catches mistakes in parameter files that ROS would pass over without a word."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from rclpy.node import Node

from yolo_cr_ros.errors import InputError, unknown_name
from yolo_cr_ros.ros.parameters import OWNED_BY_ROS, SETTINGS
from yolo_cr_ros.ros.spelling import meant_name

_WILDCARDS = {"**": r"(/\w+)*", "*": r"/\w+"}
Sections = dict[str, list[str]]  # the names of the parameters under each node's name


def check_parameter_files(argv: Sequence[str], node: Node) -> None:
    """A file may serve many nodes. Only what was plainly meant for this one must be right."""
    full_name = node.get_fully_qualified_name()
    for file in (value for option, value in pairwise(argv) if option == "--params-file"):
        sections = _read(file)
        for section, names in sections.items():
            if _matches(section, full_name) and not section.endswith("*"):
                _check_names(names, node)
        with_ours = [section for section, names in sections.items() if _sets_ours(names)]
        if any(_matches(section, full_name) for section in with_ours):
            continue
        for section in with_ours:
            if _was_meant_for(section, node):
                raise InputError(
                    f"{file} has its parameters under '{section}', which does not match this "
                    f"node, {full_name}; name the section '/**' or '{full_name}'"
                )


def _read(file: str) -> Sections:
    try:
        document = yaml.load(Path(file).read_bytes(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not YAML: {error}") from None
    return dict(_sections(document, ""))


def _sections(tree: Any, path: str) -> Iterator[tuple[str, list[str]]]:
    """A node's name may be spread over nested keys."""
    if not isinstance(tree, dict):
        return
    for key, branch in tree.items():
        if key == "ros__parameters":
            yield path, list(_dotted_names(branch, ""))
        else:
            yield from _sections(branch, f"{path.rstrip('/')}/{key.lstrip('/')}")


def _dotted_names(tree: Any, path: str) -> Iterator[str]:
    if isinstance(tree, dict):
        for key, branch in tree.items():
            yield from _dotted_names(branch, f"{path}.{key}" if path else key)
    elif path:
        yield path


def _check_names(names: Collection[str], node: Node) -> None:
    """In the node's own section, no name can be another node's."""
    for name in names:
        if not node.has_parameter(name) and not name.startswith(
            (*OWNED_BY_ROS, "class_confidence.")
        ):
            raise unknown_name("parameter", name, SETTINGS)


def _sets_ours(names: Collection[str]) -> bool:
    return any(part in SETTINGS for name in names for part in name.split("."))


def _matches(section: str, full_name: str) -> bool:
    parts = [_WILDCARDS.get(part, f"/{re.escape(part)}") for part in section.split("/") if part]
    return re.fullmatch("".join(parts), full_name) is not None


def _was_meant_for(section: str, node: Node) -> bool:
    """It forgets the namespace, or names the executable. `/rear/detector` is another detector."""
    namespace, _, name = section.rpartition("/")
    if namespace not in ("", "/**", node.get_namespace()):
        return False
    if name in ("*", "detector_node"):
        return True
    numbered = name.rstrip("_0123456789") == node.get_name().rstrip("_0123456789")
    if numbered:  # detector_2 is another detector too
        return name == node.get_name()
    return meant_name(name, [node.get_name()]) is not None
