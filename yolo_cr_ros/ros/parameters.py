"""The settings as described ROS parameters."""

from collections.abc import Mapping
from dataclasses import Field, asdict, fields
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name

from yolo_cr_ros.errors import InputError, unknown_name
from yolo_cr_ros.settings import (
    NODE_PARAMETER_GROUPS,
    CameraSettings,
    ModelSettings,
    MountSettings,
    NodeSettings,
    SelectionSettings,
    pick,
)

_SETTINGS = {setting.name: setting for group in NODE_PARAMETER_GROUPS for setting in fields(group)}
_PER_CAMERA = [
    setting.name for group in (CameraSettings, MountSettings) for setting in fields(group)
]
_OWNED_BY_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class Configuration:
    """A checked set of parameter values. `front.polarity` overrides `polarity` for one camera."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._given = {k: v for k, v in values.items() if not k.startswith(_OWNED_BY_ROS)}
        self.node: NodeSettings = pick(NodeSettings, values)
        self.model: ModelSettings = pick(ModelSettings, values)
        self.selection: SelectionSettings = pick(SelectionSettings, values)
        self.values = {
            k: v for group in NODE_PARAMETER_GROUPS for k, v in asdict(pick(group, values)).items()
        }
        self.cameras: dict[str, tuple[CameraSettings, MountSettings]] = {}
        for camera in self.node.cameras or [""]:
            _check_camera_name(camera, taken=list(self.cameras))
            own = {name: values.get(f"{camera}.{name}", self.values[name]) for name in _PER_CAMERA}
            self.cameras[camera] = optics, mount = (
                pick(CameraSettings, own),
                pick(MountSettings, own),
            )
            if camera:
                self.values |= {
                    f"{camera}.{k}": v for k, v in (asdict(optics) | asdict(mount)).items()
                }
        for name in self._given.keys() - self.values.keys():
            raise unknown_name("parameter", name, self.values)

    def changed(self, changes: Mapping[str, Any]) -> "Configuration":
        return Configuration({**self._given, **changes})


def declare_parameters(node: Node) -> Configuration:
    """The node must have declared its overrides automatically, which reveals misspelt ones."""
    given = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
    configuration = Configuration(given)
    for name, value in configuration.values.items():
        if name in given:
            node.undeclare_parameter(name)
        descriptor = _descriptor(_SETTINGS[name.rpartition(".")[2]])
        node.declare_parameter(name, as_parameter_value(value), descriptor, ignore_override=True)
    return configuration


def as_parameter_value(value: Any) -> Any:
    # An empty list has no type in ROS, so it is the empty string.
    return (list(value) or "") if isinstance(value, tuple) else value


def _descriptor(setting: Field[Any]) -> ParameterDescriptor:
    # Dynamic typing lets 1 stand for 1.0; the settings do the checking.
    descriptor = ParameterDescriptor(
        description=setting.metadata["description"],
        additional_constraints=", ".join(setting.metadata["choices"]),
        dynamic_typing=True,
        read_only=setting in fields(NodeSettings),
    )
    if limits := setting.metadata["limits"]:
        if isinstance(limits[0], int):
            descriptor.integer_range = [
                IntegerRange(from_value=limits[0], to_value=limits[1], step=1)
            ]
        else:
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=limits[0], to_value=limits[1])
            ]
    return descriptor


def _check_camera_name(name: str, taken: list[str]) -> None:
    if name in taken:
        raise InputError(f"cameras lists '{name}' twice")
    try:
        validate_topic_name(f"{name}/image")
    except InvalidTopicNameException:
        raise InputError(f"camera name '{name}' cannot be part of a topic name") from None
