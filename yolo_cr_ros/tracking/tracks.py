"""What the tracker knows of the objects in view."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.detections import Detections

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]
Table = NDArray[Any]  # a structured array, with a row for each track


@dataclass(frozen=True, eq=False)
class Tracks:
    """The tracked objects of one frame, one row each.

    Metres have x forward, y left and z up, from the ground under the camera. They are NaN
    without the camera's geometry, and for classes that do not stand on the ground.

    Attributes:
        ids: (N,) numbers that are never reused.
        xyxy: (N, 4) left, top, right and bottom, at the frame's pixel edges.
        scores: (N,) of each track's latest box.
        labels: N class names.
        measured: (N,) False while a track is carried through a gap.
        positions: (N, 3) m, of the foot of the side that faces the camera.
        velocities: (N, 3) m/s, relative to the vehicle.
        covariances: (N, 3, 3) m², of the positions.
        velocity_covariances: (N, 3, 3) (m/s)².
        times_to_collision: (N,) s until the object is level with the camera. Infinite where it
            is not closing. Whether it is then in the vehicle's path is for the planner to say.
        sizes: (N, 3) m: length, width as the camera sees it, and height. One view gives no
            length, so that is the class's usual one.
    """

    ids: NDArray[np.int64]
    xyxy: NDArray[np.float32]
    scores: NDArray[np.float32]
    labels: list[str]
    measured: NDArray[np.bool_]
    positions: Floats
    velocities: Floats
    covariances: Floats
    velocity_covariances: Floats
    times_to_collision: Floats
    sizes: Floats

    @classmethod
    def in_picture(
        cls,
        ids: NDArray[np.int64],
        xyxy: NDArray[np.float32],
        scores: NDArray[np.float32],
        labels: list[str],
        measured: NDArray[np.bool_],
    ) -> "Tracks":
        """Tracks that have no place on the ground."""
        count = len(ids)
        vectors = np.full((3, count, 3), np.nan)
        matrices = np.full((2, count, 3, 3), np.nan)
        return cls(
            ids,
            xyxy,
            scores,
            labels,
            measured,
            positions=vectors[0],
            velocities=vectors[1],
            covariances=matrices[0],
            velocity_covariances=matrices[1],
            times_to_collision=np.full(count, np.nan),
            sizes=vectors[2],
        )

    @classmethod
    def empty(cls) -> "Tracks":
        boxes = np.zeros((0, 4), np.float32)
        return cls.in_picture(np.zeros(0, np.int64), boxes, boxes[:, 0], [], np.zeros(0, bool))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def placed(self) -> NDArray[np.bool_]:
        """(N,) True for the tracks that have a position."""
        return ~np.isnan(self.positions[:, 0])

    def where(self, keep: NDArray[np.bool_]) -> "Tracks":
        return self.take(np.flatnonzero(keep))

    def take(self, rows: Rows) -> "Tracks":
        arrays = {name: getattr(self, name).take(rows, axis=0) for name in _ARRAYS}
        return Tracks(labels=[self.labels[row] for row in rows.tolist()], **arrays)

    def as_detections(self) -> Detections:
        return Detections(self.xyxy, self.scores, self.labels, self.ids)

    def moved(self, pose: Floats) -> "Tracks":
        """The same tracks in another frame, given this frame's (4, 4) pose in that one."""
        rotation = pose[:3, :3]
        return replace(
            self,
            positions=self.positions @ rotation.T + pose[:3, 3],
            velocities=self.velocities @ rotation.T,
            covariances=rotation @ self.covariances @ rotation.T,
            velocity_covariances=rotation @ self.velocity_covariances @ rotation.T,
        )

    def records(self) -> list[dict[str, Any]]:
        """Each track in JSON's types. JSON has no NaN or infinity, so those become None."""
        return [self._record(row) for row in range(len(self))]

    def _record(self, row: int) -> dict[str, Any]:
        seconds = float(self.times_to_collision[row])
        return {
            "id": int(self.ids[row]),
            "label": self.labels[row],
            "score": round(float(self.scores[row]), 4),
            "xyxy": _rounded(self.xyxy[row], 2),
            "measured": bool(self.measured[row]),
            "position": _rounded(self.positions[row], 3),
            "velocity": _rounded(self.velocities[row], 3),
            "covariance": _rounded(self.covariances[row], 6),
            "time_to_collision": round(seconds, 3) if math.isfinite(seconds) else None,
        }


_ARRAYS = [field.name for field in fields(Tracks) if field.name != "labels"]


def _rounded(values: NDArray[Any], decimals: int) -> list[Any] | None:
    if math.isnan(values.flat[0]):
        return None
    return values.astype(float).round(decimals).tolist()
