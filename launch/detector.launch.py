"""Starts the detector, and on request a bag player and RViz."""

import sys
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from yolo_cr_ros.errors import InputError, unknown_name
from yolo_cr_ros.settings import NODE_PARAMETER_GROUPS, NodeSettings, boolean

PACKAGE = "yolo_cr_ros"
ARGUMENTS = {
    "image_topic": (
        "image",
        "The camera's image topic. With cameras, one for each, in their order.",
    ),
    "namespace": ("", "The namespace of the node and its topics."),
    "params_file": ("", "A YAML file of parameters. Launch arguments win over it."),
    "bag": ("", "Replay this bag, video or image folder, and end when it does."),
    "bag_topic": ("", "The image topic in the bag, where it has several."),
    "lock_step": ("false", "Wait for each frame's answer instead of keeping the recorded rate."),
    "use_sim_time": ("", "Measure the age of frames by /clock."),
    "rviz": ("false", "Open RViz on the overlay and the markers."),
}
# Left empty, a parameter keeps the value from params_file, or its default.
PARAMETERS = {
    setting.name: ("", setting.metadata["description"])
    for group in NODE_PARAMETER_GROUPS
    for setting in fields(group)
}


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in (ARGUMENTS | PARAMETERS).items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    _check(context)
    files = [str(Path(given["params_file"]).expanduser())] if given["params_file"] else []
    # Not ROS parameters: where two files give one a different type, rcl may keep the first.
    settings = [f"--set={name}={given[name]}" for name in _our_parameters(given) if given[name]]
    sim_time = given["use_sim_time"]
    clock = [{"use_sim_time": boolean("use_sim_time", sim_time)}] if sim_time else []
    common = {
        "namespace": given["namespace"] or None,
        "remappings": _remappings(given),
        "output": "screen",
    }
    # Inside a vehicle's own launch file, the detector's end must not stop the other nodes.
    on_exit = _end if given["bag"] or _is_top_level() else None
    nodes = [
        Node(
            package=PACKAGE,
            executable="detector_node",
            parameters=[*files, *clock],
            arguments=settings,
            on_exit=on_exit,
            **common,
        )
    ]
    if given["bag"]:
        options = [
            given["bag"],
            f"--topic={given['bag_topic']}",
            *["--lock-step"] * boolean("lock_step", given["lock_step"]),
        ]
        nodes.append(
            Node(
                package=PACKAGE, executable="player_node", arguments=options, on_exit=_end, **common
            )
        )
    if boolean("rviz", given["rviz"]):
        view = Path(__file__).parents[1] / "config" / "detector.rviz"
        nodes.append(
            Node(package="rviz2", executable="rviz2", arguments=["-d", str(view)], **common)
        )
    return nodes


def _check(context: LaunchContext) -> None:
    """launch itself ignores a missing parameter file and a misspelt argument."""
    file = context.launch_configurations["params_file"]
    if file and not Path(file).expanduser().is_file():
        raise InputError(f"params_file {file}: no such file")
    if context.launch_configurations["bag"] and context.launch_configurations["cameras"]:
        raise InputError("bag replays one camera, so it cannot be combined with cameras")
    # When another launch file includes this one, the command line's arguments are that file's.
    if _is_top_level():
        for name in {word.partition(":=")[0] for word in context.argv} - ARGUMENTS.keys():
            if not _is_parameter(name):
                raise unknown_name("launch argument", name, ARGUMENTS | PARAMETERS)


def _is_top_level() -> bool:
    this = Path(__file__)
    by_name = (PACKAGE, this.name) in pairwise(
        word for word in sys.argv if not word.startswith("-")
    )
    return by_name or any(
        Path(word).resolve() == this.resolve() for word in sys.argv if word.endswith(".py")
    )


def _is_parameter(name: str) -> bool:
    """One camera's, such as front.polarity, counts too."""
    return name.rpartition(".")[2] in PARAMETERS


def _our_parameters(given: dict[str, str]) -> list[str]:
    """A file that includes this one may have dotted arguments of its own, such as lidar.mask."""
    owners, alone = ("", *_cameras(given)), _is_top_level()
    names = filter(_is_parameter, given)
    return [name for name in names if alone or name.rpartition(".")[0] in owners]


def _cameras(given: dict[str, str]) -> tuple[str, ...]:
    return NodeSettings(given["cameras"]).cameras  # type: ignore[arg-type]


def _remappings(given: dict[str, str]) -> list[tuple[str, str]]:
    cameras = _cameras(given)
    if not cameras or given["image_topic"] == "image":
        return [("image", given["image_topic"])]
    topics = [topic.strip() for topic in given["image_topic"].split(",")]
    if len(topics) != len(cameras):
        raise InputError(f"image_topic must list one topic for each of {', '.join(cameras)}")
    return [(f"{camera}/image", topic) for camera, topic in zip(cameras, topics, strict=True)]


def _end(event: Any, context: LaunchContext) -> list[Shutdown]:
    """launch exits with 0 whatever its processes did, unless a handler raises."""
    if event.returncode and not context.is_shutdown:
        raise InputError(f"{event.process_name} failed; its reason is above")
    return [Shutdown(reason=f"{event.process_name} ended")]
