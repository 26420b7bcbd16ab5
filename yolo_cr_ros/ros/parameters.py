"""The settings as described ROS parameters."""

from collections.abc import Sequence
from dataclasses import Field, fields
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from yolo_cr_ros.errors import InputError, unknown_name
from yolo_cr_ros.ros.configuration import Configuration
from yolo_cr_ros.ros.spelling import meant_name
from yolo_cr_ros.settings import NODE_PARAMETER_GROUPS, NodeSettings, SelectionSettings, pick

SETTINGS = {setting.name: setting for group in NODE_PARAMETER_GROUPS for setting in fields(group)}
OWNED_BY_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def declare_parameters(node: Node) -> Configuration:
    given = _overrides(node)
    configuration = Configuration(given)
    unknown = sorted(given.keys() - configuration.values.keys())
    others = [name for name in unknown if not name.startswith(OWNED_BY_ROS)]
    for name in others:
        _refuse_if_meant_for_us(name, configuration)
    if others:
        node.get_logger().warning(f"not the detector's parameters, so unused: {', '.join(others)}")

    for name, value in configuration.values.items():
        if node.has_parameter(name):  # by automatically_declare_parameters_from_overrides
            node.undeclare_parameter(name)
        descriptor = _descriptor(SETTINGS[name.rpartition(".")[2]])
        typed = as_parameter(name, value).value
        node.declare_parameter(name, typed, descriptor, ignore_override=True)
    return configuration


def requested_values(
    parameters: Sequence[Parameter], configuration: Configuration
) -> dict[str, Any]:
    """Those of a request's parameters that are ours. An embedding program may have its own."""
    values = {each.name: each.value for each in parameters if each.name in configuration.values}
    for name, value in values.items():
        if value is None:  # rclpy would delete the parameter, and it could never be set again
            raise InputError(f"{name} cannot be unset; set it to its default instead")
    return values


def as_parameter(name: str, value: Any) -> Parameter:
    if isinstance(value, tuple):
        value = list(value) or ""  # an empty list has no type in ROS
    return Parameter(name, value=value)


def _overrides(node: Node) -> dict[str, Any]:
    """All that was given, misspelt names too. rclpy's public way to them fails on `[]`."""
    given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    given = {name: "" if value is None else value for name, value in given.items()}
    # ROS flattens the YAML map {person: 0.2} into class_confidence.person.
    for name in [name for name in given if name.startswith("class_confidence.")]:
        entry = f"{name.partition('.')[2]}={given.pop(name)}"
        given["class_confidence"] = [*pick(SelectionSettings, given).class_confidence, entry]
    return given


def _refuse_if_meant_for_us(name: str, configuration: Configuration) -> None:
    """Nodes share the `/**` section of a file, so a name that is nothing like ours is theirs."""
    cameras = configuration.node.cameras
    owner, _, rest = name.partition(".")
    if not rest:
        meant = meant_name(name, SETTINGS)
    elif meant_name(owner, cameras):
        meant = meant_name(rest, SETTINGS)
    else:
        meant = meant_name(owner, ["class_confidence"])
    if meant:
        raise unknown_name("parameter", name, configuration.values)


def _descriptor(setting: Field[Any]) -> ParameterDescriptor:
    # Dynamic typing lets 1 stand for 1.0; the settings do the checking.
    descriptor = ParameterDescriptor(
        description=setting.metadata["description"],
        additional_constraints=", ".join(map(str, setting.metadata["choices"])),
        dynamic_typing=True,
        read_only=setting in fields(NodeSettings),
    )
    if limits := setting.metadata["limits"]:
        least, most = limits
        if isinstance(least, int):
            descriptor.integer_range = [IntegerRange(from_value=least, to_value=most, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=least, to_value=most)]
    return descriptor
