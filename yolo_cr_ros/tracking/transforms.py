"""The fixed transforms between a vehicle's frames, as /tf_static gives them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from yolo_cr_ros.tracking.tracks import Floats


@dataclass(frozen=True, eq=False)
class StaticTransforms:
    """Each frame's parent, and its (4, 4) pose in that parent."""

    parents: Mapping[str, tuple[str, Floats]] = field(default_factory=dict)

    def lookup(self, target: str, source: str) -> Floats | None:
        """The (4, 4) matrix that takes points from `source` to `target`, if the two are linked."""
        source_root, source_pose = self._in_root(source)
        target_root, target_pose = self._in_root(target)
        if source_root != target_root:
            return None
        return np.linalg.inv(target_pose) @ source_pose

    def _in_root(self, frame: str) -> tuple[str, Floats]:
        frame = frame.lstrip("/")  # as ROS 1 wrote names
        pose = np.eye(4)
        visited = set()  # a tree that was published with a loop must not hang the node
        while frame in self.parents and frame not in visited:
            visited.add(frame)
            frame, in_parent = self.parents[frame]
            pose = in_parent @ pose
        return frame, pose


def pose_matrix(rotation: Floats, translation: Floats | tuple[float, float, float]) -> Floats:
    pose = np.eye(4)
    pose[:3, :3] = rotation
    pose[:3, 3] = translation
    return pose


def rotation_of(x: float, y: float, z: float, w: float) -> Floats:
    """The matrix of a quaternion, which need not have unit length."""
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * (w * cross + cross @ cross) / (x * x + y * y + z * z + w * w)


def quaternion_of(rotation: Floats) -> tuple[float, float, float, float]:
    """x, y, z and w."""
    # This symmetric matrix is four times the quaternion's outer product with itself.
    outer = np.empty((4, 4))
    outer[:3, :3] = rotation + rotation.T + (1 - rotation.trace()) * np.eye(3)
    outer[3, :3] = outer[:3, 3] = (rotation - rotation.T)[(2, 0, 1), (1, 2, 0)]
    outer[3, 3] = 1 + rotation.trace()
    longest = outer[outer.diagonal().argmax()]
    x, y, z, w = (longest / np.linalg.norm(longest)).tolist()
    return x, y, z, w
