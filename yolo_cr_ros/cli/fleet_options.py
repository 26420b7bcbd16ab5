"""The options of every command that takes many recordings."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from yolo_cr_ros.settings import (
    CameraSettings,
    ModelSettings,
    MountSettings,
    SelectionSettings,
    pick,
)

if TYPE_CHECKING:
    from yolo_cr_ros.fleet.jobs import Model

SETTINGS = (ModelSettings, SelectionSettings, CameraSettings, MountSettings)


def add_ray(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ray",
        nargs="?",
        const="local",
        metavar="ADDRESS",
        help="Share the recordings out on Ray: on this machine, or on the cluster at ADDRESS.",
    )


def model_from(arguments: argparse.Namespace, **changes: Any) -> "Model":
    from yolo_cr_ros.fleet.jobs import Model

    values = vars(arguments) | changes
    return Model.load(pick(ModelSettings, values), pick(SelectionSettings, values))


def camera_from(arguments: argparse.Namespace) -> tuple[CameraSettings, MountSettings]:
    from yolo_cr_ros.thermal.view import FieldOfView

    camera = pick(CameraSettings, vars(arguments))
    FieldOfView(camera)  # refuses a bad mask once, and not for each recording
    return camera, pick(MountSettings, vars(arguments))


def settings_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """Every setting, for a report."""
    settings: dict[str, Any] = {}
    for group in SETTINGS:
        settings |= asdict(pick(group, vars(arguments)))
    return settings
