"""Each setting's name, default, range and description.

The node's parameters, the launch arguments and the command line's options come from here.
"""

import math
import os
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.errors import InputError, unknown_name

AUTO = "auto"
_LEAST_INPUT_SIZE = 64


def _setting(
    default: Any,
    description: str,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    metadata = {"description": description, "limits": limits, "choices": choices}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    """Checks each value, and converts it from the ways that users type it."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            object.__setattr__(self, setting.name, _checked(setting, getattr(self, setting.name)))


@dataclass(frozen=True)
class ModelSettings(Settings):
    checkpoint: str = _setting(
        "edge", "A shipped name (edge, paper or large), or a checkpoint's path."
    )
    dictionary: str = _setting(
        "", "A confounder dictionary's path. Empty takes the one beside the checkpoint."
    )
    backend: str = _setting(
        AUTO,
        "The runtime. auto takes the fastest that works.",
        choices=(AUTO, "torch", "onnxruntime", "openvino", "tensorrt"),
    )
    threads: int = _setting(0, "CPU threads for the network. 0 lets the runtime choose.", (0, 256))
    input_size: int = _setting(
        0,
        "The longer side that frames are searched at. 0 takes the checkpoint's own.",
        (0, 2048),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.input_size < _LEAST_INPUT_SIZE:
            raise InputError(f"input_size must be 0 or at least {_LEAST_INPUT_SIZE}")


@dataclass(frozen=True)
class SelectionSettings(Settings):
    confidence: float | str = _setting(
        AUTO, "The lowest score to report. auto takes each class's shipped threshold.", (0.0, 1.0)
    )
    class_confidence: tuple[str, ...] = _setting(
        (), "Thresholds for single classes, such as person=0.2. They win over confidence."
    )
    classes: tuple[str, ...] = _setting(
        (), "The classes to report. Empty takes all that the checkpoint has learned."
    )
    iou: float = _setting(
        0.5, "Of two boxes of a class that overlap by more, the weaker is dropped.", (0.0, 1.0)
    )

    def thresholds_by_class(self) -> dict[str, float]:
        thresholds = {}
        for entry in self.class_confidence:
            name, _, value = entry.rpartition("=")
            if not name:
                raise InputError(f"class_confidence entries look like person=0.2, not '{entry}'")
            thresholds[canonical(name)] = _number(f"class_confidence of {name}", value, (0, 1))
        return thresholds


@dataclass(frozen=True)
class CameraSettings(Settings):
    polarity: str = _setting(
        "white_hot", "Which end of the scale is hot.", choices=("white_hot", "black_hot")
    )
    telemetry_rows_top: int = _setting(0, "Rows of data, not picture, at the top.", (0, 64))
    telemetry_rows_bottom: int = _setting(0, "Rows of data, not picture, at the bottom.", (0, 64))
    crop_top: int = _setting(0, "Pixels to leave out at the frame's top.", (0, 4096))
    crop_bottom: int = _setting(0, "Pixels to leave out at the frame's bottom.", (0, 4096))
    crop_left: int = _setting(0, "Pixels to leave out at the frame's left.", (0, 4096))
    crop_right: int = _setting(0, "Pixels to leave out at the frame's right.", (0, 4096))
    rotation: int = _setting(
        0, "Degrees clockwise, in steps of 90, that turn the picture upright.", (-270, 270)
    )
    mask: str = _setting(
        "", "An image that is black where the vehicle's own bonnet is, and white elsewhere."
    )
    freeze_timeout: float = _setting(
        0.3, "Seconds of identical frames that count as a frozen camera. 0 never does.", (0.0, 60.0)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rotation % 90:
            raise InputError(f"rotation must be 0, 90, 180 or 270, not {self.rotation}")


@dataclass(frozen=True)
class MountSettings(Settings):
    camera_height: float = _setting(
        0.0, "Metres from the ground up to the lens. 0 takes it from /tf_static.", (0.0, 100.0)
    )
    camera_pitch: float = _setting(
        0.0, "Radians that the camera looks down by. 0 takes it from /tf_static.", (-1.57, 1.57)
    )
    target_frame: str = _setting(
        "base_link", "The frame of tracks in 3D, where /tf_static links it to the camera."
    )
    airborne_classes: tuple[str, ...] = _setting(
        ("light", "sign"), "Classes that do not stand on the ground, and get no 3D position."
    )


@dataclass(frozen=True)
class NodeSettings(Settings):
    cameras: tuple[str, ...] = _setting(
        (), "Names of several cameras, each with its topics under its name. Fixed at start."
    )
    autostart: bool = _setting(True, "Configure and activate at start. Fixed at start.")


NODE_PARAMETER_GROUPS = (
    ModelSettings,
    SelectionSettings,
    CameraSettings,
    MountSettings,
    NodeSettings,
)


def pick(group: type[Settings], values: Mapping[str, Any]) -> Any:
    """Build `group` from those of `values` that belong to it."""
    names = [setting.name for setting in fields(group)]
    return group(**{name: values[name] for name in names if name in values})


def _checked(setting: Field[Any], value: Any) -> Any:
    name, default, limits = setting.name, setting.default, setting.metadata["limits"]
    word = str(value).strip().lower()
    if value is None or (default == AUTO and word == AUTO):
        return default
    if isinstance(default, bool):
        return boolean(name, value)
    if limits:
        number = _number(name, value, limits)
        if isinstance(default, int) and not number.is_integer():
            raise InputError(f"{name} must be a whole number, not {value!r}")
        return int(number) if isinstance(default, int) else number
    if isinstance(default, tuple):
        return _names(name, value)
    if choices := setting.metadata["choices"]:
        word = word.replace("-", "_")
        if word not in choices:
            raise unknown_name(name, word, choices)
        return word
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be a name or a path, not {value!r}")
    return os.fspath(value)


def boolean(name: str, value: Any) -> bool:
    """The words that ROS's launch conditions take."""
    word = str(value).strip().lower()
    if word not in ("true", "false", "1", "0"):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return word in ("true", "1")


def _number(name: str, value: Any, limits: tuple[float, float]) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not limits[0] <= number <= limits[1]:
        raise InputError(f"{name} must be a number from {limits[0]} to {limits[1]}, not {value!r}")
    return number


def _names(name: str, value: Any) -> tuple[str, ...]:
    """A list, or one string with commas, as a launch argument is."""
    if isinstance(value, str):
        value = value.strip("[] ").split(",")
    elif isinstance(value, Mapping):
        value = [f"{key}={entry}" for key, entry in value.items()]
    if not isinstance(value, list | tuple | set) or not all(isinstance(v, str) for v in value):
        raise InputError(f"{name} must be a list of names, not {value!r}")
    return tuple(filter(None, (entry.strip("'\" ") for entry in value)))
