"""All that is known of one camera before a frame arrives."""

from dataclasses import dataclass, field

import numpy as np

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.settings import CameraSettings, MountSettings
from yolo_cr_ros.thermal.view import FieldOfView, FrameShape
from yolo_cr_ros.tracking.lens import Lens
from yolo_cr_ros.tracking.mount import Mount, Odometry, find_mount
from yolo_cr_ros.tracking.sight import Geometry
from yolo_cr_ros.tracking.transforms import StaticTransforms


@dataclass(frozen=True)
class CameraSetup:
    """Immutable, so that a frame under way never sees half of a live change."""

    view: FieldOfView = field(default_factory=lambda: FieldOfView(CameraSettings()))
    mount: MountSettings = field(default_factory=MountSettings)
    # What the vehicle says of itself, live or in a bag.
    lens: Lens | None = None
    transforms: StaticTransforms = field(default_factory=StaticTransforms)
    frame_id: str = ""  # of the images
    odometry: Odometry | None = None  # the latest

    def find_mount(self) -> Mount | None:
        """By the settings and the transforms. Raises InputError if those make no sense."""
        return find_mount(self.mount, self.transforms, self.frame_id, self.view.optical_to_upright)

    def geometry_problem(self, why_no_lens: str) -> str | None:
        """What is amiss with a camera that has a mount, by its settings or the transforms."""
        target = self.mount.target_frame
        try:
            mount = self.find_mount()
        except InputError as error:
            return f"no 3D output: {error}"
        if mount is None:
            return None
        if self.lens is None:
            return f"no 3D output: {why_no_lens}"
        if mount.target_frame is None and target != MountSettings.target_frame:
            return f"3D output is in the camera's frame: /tf_static does not link it to {target}"
        return None

    def geometry(self, shape: FrameShape) -> Geometry | None:
        """For boxes in the upright picture. Raises InputError if the lens does not fit `shape`."""
        try:
            mount = self.find_mount()
        except InputError:  # `geometry_problem` tells those who want 3D
            return None
        if self.lens is None or mount is None:
            return None
        view = self.view
        without_telemetry = (view.picture_rows(shape[0]), slice(0, shape[1]))
        lens = self.lens.fitted(shape, [without_telemetry, view.window(shape)])
        # Cropping and turning are affine, so the images of three points give the whole map.
        points = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 0, 0]], np.float32)
        right, down, origin = view.to_frame(points, shape)[:, :2]
        to_frame = np.eye(3)
        to_frame[:2] = np.column_stack([right - origin, down - origin, origin])
        return Geometry(lens.after(to_frame), mount)
