"""Starts the detector, and on request a bag player and RViz."""

import inspect
import signal
import sys
from dataclasses import fields
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, EmitEvent, GroupAction, OpaqueFunction, Shutdown
from launch.events import matches_action
from launch.events.process import ShutdownProcess
from launch_ros.actions import Node

from yolo_cr_ros.errors import InputError, unknown_name
from yolo_cr_ros.ros.process import RESTART_STATUS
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
LAUNCHS_OWN_ARGUMENTS = {
    *("launch-prefix", "launch-prefix-filter", "emulate_tty"),
    *("sigterm_timeout", "sigkill_timeout"),
}
RESPAWN_SECONDS = 1.0


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in (ARGUMENTS | PARAMETERS).items()
    ]
    # The group keeps our defaults from a file that includes this one.
    actions = [GroupAction([*declarations, OpaqueFunction(function=_nodes)])]
    if (before := _configurations_before_the_include()) is not None:
        actions.append(OpaqueFunction(function=_restore_configurations, args=[before]))
    return LaunchDescription(actions)


def _configurations_before_the_include() -> dict[str, Any] | None:
    """An include sets its arguments in the includer's scope, where a second include inherits them.

    launch reads this file just before it does so, but hands it no context. Its caller has one.
    """
    frame = inspect.currentframe()
    while frame is not None:
        context = frame.f_locals.get("context")
        if isinstance(context, LaunchContext):
            return dict(context.launch_configurations)
        frame = frame.f_back
    return None


def _restore_configurations(context: LaunchContext, before: dict[str, Any]) -> None:
    configurations = context.launch_configurations
    for name in [name for name in configurations if name in ARGUMENTS or _is_parameter(name)]:
        if name in before:
            configurations[name] = before[name]
        else:
            del configurations[name]


def _nodes(context: LaunchContext) -> list[Node]:
    _check(context)
    given = context.launch_configurations
    node = partial(
        Node, namespace=given["namespace"] or None, remappings=_remappings(given), output="screen"
    )
    nodes = [node(package=PACKAGE, executable="detector_node", **_detector_options(given))]
    if given["bag"]:
        options = [given["bag"], f"--topic={given['bag_topic']}"]
        if boolean("lock_step", given["lock_step"]):
            options.append("--lock-step")
        nodes.append(
            node(package=PACKAGE, executable="player_node", arguments=options, on_exit=_end)
        )
    if boolean("rviz", given["rviz"]):
        view = Path(__file__).parents[1] / "config" / "detector.rviz"
        nodes.append(node(package="rviz2", executable="rviz2", arguments=["-d", str(view)]))
    return nodes


def _detector_options(given: dict[str, str]) -> dict[str, Any]:
    parameters: list[Any] = []
    if given["params_file"]:
        parameters.append(str(Path(given["params_file"]).expanduser()))
    if given["use_sim_time"]:
        parameters.append({"use_sim_time": boolean("use_sim_time", given["use_sim_time"])})
    # Not ROS parameters: where two files give one a different type, rcl may keep the first.
    settings = [f"--set={name}={given[name]}" for name in _our_parameters(given) if given[name]]
    options: dict[str, Any] = {"parameters": parameters, "arguments": settings}
    if given["bag"]:  # a replay with a gap in it is of no use
        return options | {"on_exit": _end}
    return options | {"on_exit": _respawn_or_end, "respawn": True, "respawn_delay": RESPAWN_SECONDS}


def _check(context: LaunchContext) -> None:
    """launch itself ignores a missing parameter file and a misspelt argument."""
    file = context.launch_configurations["params_file"]
    if file and not Path(file).expanduser().is_file():
        raise InputError(f"params_file {file}: no such file")
    if context.launch_configurations["bag"] and context.launch_configurations["cameras"]:
        raise InputError("bag replays one camera, so it cannot be combined with cameras")
    # When another launch file includes this one, the command line's arguments are that file's.
    if _is_top_level():
        names = {word.partition(":=")[0] for word in context.argv}
        for name in names - ARGUMENTS.keys() - LAUNCHS_OWN_ARGUMENTS:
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
    names = [name for name in given if _is_parameter(name)]
    if _is_top_level():
        return names
    owners = ("", *_cameras(given))
    return [name for name in names if name.rpartition(".")[0] in owners]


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


def _respawn_or_end(event: Any, context: LaunchContext) -> list[Any]:
    """A new process helps after a hang or a crash, but not after a bad parameter."""
    crashed = event.returncode < 0 and -event.returncode not in (signal.SIGINT, signal.SIGTERM)
    if crashed or event.returncode == RESTART_STATUS:
        return []
    if _is_top_level():
        return _end(event, context)
    # This calls off the respawn, and lets the vehicle's other nodes go on.
    return [EmitEvent(event=ShutdownProcess(process_matcher=matches_action(event.action)))]


def _end(event: Any, context: LaunchContext) -> list[Shutdown]:
    """launch exits with 0 whatever its processes did, unless a handler raises."""
    if event.returncode and not context.is_shutdown:
        raise InputError(f"{event.process_name} failed; its reason is above")
    return [Shutdown(reason=f"{event.process_name} ended")]
