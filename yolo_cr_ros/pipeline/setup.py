"""All that is known of one camera before a frame arrives."""

from dataclasses import dataclass, field

from yolo_cr_ros.settings import CameraSettings, MountSettings
from yolo_cr_ros.thermal.optics import Optics
from yolo_cr_ros.tracking.ground import Lens


@dataclass(frozen=True)
class CameraSetup:
    """Immutable, so that a frame under way never sees half of a live change."""

    optics: Optics = field(default_factory=lambda: Optics(CameraSettings()))
    mount: MountSettings = field(default_factory=MountSettings)
    lens: Lens | None = None
