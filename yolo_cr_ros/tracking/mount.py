"""Where a camera sits on the vehicle, and how it moves.

The *level frame* stands on the ground under the camera. It has x ahead of the camera, y to its
left and z up. Tracks are estimated in it.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.settings import MountSettings
from yolo_cr_ros.tracking.tracks import Floats
from yolo_cr_ros.tracking.transforms import StaticTransforms, pose_matrix

# The frames whose z = 0 is taken for the ground, best first. After them comes the target frame.
_GROUND_FRAMES = ("base_footprint", "base_link")
_LEAST_HEIGHT = 0.05  # m
_STRAIGHT_DOWN = math.sin(math.radians(80))
LEVEL_CAMERA = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # optical frame -> level frame


class EgoMotion(NamedTuple):
    """How the ground point under the camera moves, along the level frame's axes."""

    forward: float  # m/s
    left: float  # m/s
    yaw_rate: float  # rad/s, positive to the left


class Odometry(NamedTuple):
    """The twist of a nav_msgs/Odometry, along the axes of its child frame."""

    stamp_ns: int
    frame: str
    linear: tuple[float, float, float]
    angular: tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Mount:
    height: float  # m from the ground up to the lens
    optical_to_level: Floats  # (3, 3)
    # Where /tf_static links the camera to the vehicle: the frame to publish in, and the level
    # frame's (4, 4) pose in that one and in the vehicle's own.
    target_frame: str | None = None
    level_to_target: Floats = field(default_factory=lambda: np.eye(4))
    level_to_vehicle: Floats = field(default_factory=lambda: np.eye(4))

    @classmethod
    def pitched(cls, height: float, pitch: float) -> "Mount":
        """An upright camera that looks down by `pitch` radians."""
        cos = math.cos(pitch)
        sin = math.sin(pitch)
        return cls(height, np.array([[0, -sin, cos], [-1, 0, 0], [0, -cos, -sin]]))

    @property
    def level_to_optical(self) -> Floats:
        """(4, 4)"""
        rotation = self.optical_to_level.T
        return pose_matrix(rotation, -self.height * rotation[:, 2])

    def ego_motion(self, odometry: Odometry, level_to_child: Floats | None) -> EgoMotion:
        """Odometry of a frame that is not linked to the camera is taken for the vehicle's own."""
        pose = self.level_to_vehicle if level_to_child is None else level_to_child
        roll_rate, pitch_rate, yaw_rate = odometry.angular
        spin = [[0, -yaw_rate, pitch_rate], [yaw_rate, 0, -roll_rate], [-pitch_rate, roll_rate, 0]]
        velocity = (odometry.linear + spin @ pose[:3, 3]) @ pose[:3, :3]
        return EgoMotion(velocity[0], velocity[1], float(odometry.angular @ pose[:3, 2]))


def find_mount(
    settings: MountSettings, transforms: StaticTransforms, frame_id: str, optical_to_upright: Floats
) -> Mount | None:
    """The mount by the transforms. `camera_height` and `camera_pitch` win where they are not 0.

    Args:
        settings: The camera's.
        transforms: All that /tf_static has given.
        frame_id: Of the camera's images.
        optical_to_upright: (3, 3): the turn that the `rotation` setting makes.
    """
    by_settings = Mount.pitched(settings.camera_height, settings.camera_pitch).optical_to_level
    by_settings = by_settings @ optical_to_upright
    # A robot among several has a prefix on all its frames.
    prefix, slash, _ = settings.target_frame.lstrip("/").rpartition("/")
    ground_frames = [prefix + slash + name for name in _GROUND_FRAMES]
    frame_id = frame_id.lstrip("/")
    for vehicle_frame in (*ground_frames, settings.target_frame):
        if (camera := transforms.lookup(vehicle_frame, frame_id)) is not None:
            break
    if camera is not None and frame_id in ground_frames:
        # The driver names the vehicle's own frame. That does not say how high the camera is, and
        # optical axes published under that name would put everything in the sky.
        if not settings.camera_height:
            return None
        camera[2, 3] = settings.camera_height
    elif camera is None or vehicle_frame == frame_id:
        return Mount(settings.camera_height, by_settings) if settings.camera_height else None

    optical_to_vehicle = camera[:3, :3]
    if optical_to_vehicle[2, 2] > math.sqrt(0.5):
        # No camera here looks at the sky. Its driver names the body's frame, which has z up.
        optical_to_vehicle = optical_to_vehicle @ LEVEL_CAMERA
    optical_to_vehicle = _as_in_the_picture(optical_to_vehicle, optical_to_upright)
    # The picture's right side gives the heading even of a camera that looks straight down.
    right = optical_to_vehicle @ optical_to_upright[0]
    heading = yaw_rotation(math.atan2(right[0], -right[1]))
    height = settings.camera_height or float(camera[2, 3])
    if height < _LEAST_HEIGHT:
        raise InputError(
            f"/tf_static puts {frame_id} {height:.2f} m above {vehicle_frame}: "
            "set camera_height to its height over the ground"
        )
    optical_to_level = by_settings if settings.camera_pitch else heading.T @ optical_to_vehicle
    level_to_vehicle = pose_matrix(heading, camera[:3, 3] - (0, 0, height))

    vehicle_to_target = transforms.lookup(settings.target_frame, vehicle_frame)
    if vehicle_to_target is None:
        return Mount(height, optical_to_level, level_to_vehicle=level_to_vehicle)
    level_to_target = vehicle_to_target @ level_to_vehicle
    return Mount(height, optical_to_level, settings.target_frame, level_to_target, level_to_vehicle)


def _as_in_the_picture(optical_to_vehicle: Floats, optical_to_upright: Floats) -> Floats:
    """Roll the camera by quarter turns, until the picture's lower edge is towards the ground.

    A transform may leave out that a camera is mounted upside down, or state it although the driver
    turns the frames back. What is detected stands upright in the picture, so the picture wins.
    """
    down = -optical_to_upright @ optical_to_vehicle[2]  # along the picture's axes
    if down[2] > _STRAIGHT_DOWN:  # such a picture has no upright
        return optical_to_vehicle
    turns = round(math.atan2(down[0], down[1]) / (math.pi / 2))
    return optical_to_vehicle @ yaw_rotation(-turns * math.pi / 2)  # about the optical axis


def yaw_rotation(yaw: float) -> Floats:
    cos = math.cos(yaw)
    sin = math.sin(yaw)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
