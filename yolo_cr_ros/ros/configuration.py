"""The node's parameter values, checked and sorted into the settings that they stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any, NamedTuple

from rclpy.exceptions import InvalidTopicNameException
from rclpy.validate_topic_name import validate_topic_name

from yolo_cr_ros.class_names import canonical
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

_PER_CAMERA = [
    setting.name for group in (CameraSettings, MountSettings) for setting in fields(group)
]
_INHERIT = "inherit"  # one camera's value, while it follows the shared one


class CameraConfiguration(NamedTuple):
    settings: CameraSettings
    mount: MountSettings


class Configuration:
    """`front.polarity` overrides `polarity` for one camera. Names that are not ours are passed by.

    Attributes:
        values: Every parameter of ours, given or not.
        cameras: By name. A lone camera's name is empty.
    """

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.node: NodeSettings = pick(NodeSettings, given)
        self.model: ModelSettings = pick(ModelSettings, given)
        self.selection: SelectionSettings = pick(SelectionSettings, given)
        self.values: dict[str, Any] = {}
        for group in NODE_PARAMETER_GROUPS:
            self.values |= asdict(pick(group, given))
        self.cameras: dict[str, CameraConfiguration] = {}
        for camera in self.node.cameras or [""]:
            self._add_camera(camera, given)

    def changed(self, changes: Mapping[str, Any]) -> "Configuration":
        return Configuration({**self.values, **changes})

    def check_airborne(self, classes: Sequence[str]) -> None:
        """A misspelt name would give signs a position on the ground."""
        known = {canonical(name) for name in (*classes, *MountSettings().airborne_classes)}
        for camera in self.cameras.values():
            for name in camera.mount.airborne_classes:
                if canonical(name) not in known:
                    raise unknown_name("airborne class", name, sorted(known))

    def _add_camera(self, camera: str, given: Mapping[str, Any]) -> None:
        self._check_name(camera)
        offered = {name: given.get(f"{camera}.{name}", _INHERIT) for name in _PER_CAMERA}
        own = {name: value for name, value in offered.items() if value != _INHERIT}
        settings = pick(CameraSettings, self.values | own)
        mount = pick(MountSettings, self.values | own)
        self.cameras[camera] = CameraConfiguration(settings, mount)
        if camera:
            for name, value in (asdict(settings) | asdict(mount)).items():
                self.values[f"{camera}.{name}"] = value if name in own else _INHERIT

    def _check_name(self, camera: str) -> None:
        if camera in self.cameras:
            raise InputError(f"cameras lists '{camera}' twice")
        try:
            validate_topic_name(f"{camera}/image")
        except InvalidTopicNameException:
            raise InputError(f"camera name '{camera}' cannot be part of a topic name") from None
