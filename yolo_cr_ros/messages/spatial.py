"""Tracks as the 3D messages of vision_msgs and sensor_msgs, for rclpy and for bags alike."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.tracking.mount import LEVEL_CAMERA
from yolo_cr_ros.tracking.tracks import Floats, Tracks
from yolo_cr_ros.tracking.transforms import quaternion_of

# Builds a message from its type's name, such as "geometry_msgs/Point", and all of its fields.
Build = Callable[..., Any]

OBSTACLE = np.dtype(
    [
        *((name, "<f4") for name in ("x", "y", "z", "vx", "vy", "vz")),
        ("id", "<u4"),
        ("class_id", "<u4"),
        *((name, "<f4") for name in ("time_to_collision", "score", "width", "sigma")),
        ("measured", "<u4"),
    ]
)
_CODES = {"<u4": 6, "<f4": 7}  # PointField's UINT32 and FLOAT32
_OBSTACLE_HEIGHT = 0.4  # m; Nav2's collision monitor keeps 0.05 to 0.5 m by default
_UNKNOWN_ANGLE_VARIANCE = math.pi**2


@dataclass(frozen=True, eq=False)
class FramedTracks:
    """The tracks that have a position, in the frame that they are published in."""

    header: Any
    tracks: Tracks
    level_axes: Floats  # (3, 3): its columns are ahead of the camera, left and up

    @classmethod
    def of(cls, build: Build, image_header: Any, seen: Observation) -> "FramedTracks":
        """In the target frame where the camera is linked to it, and else in the image's."""
        assert seen.mount is not None
        frame_id = seen.mount.target_frame
        pose = seen.mount.level_to_target if frame_id else seen.mount.level_to_optical
        header = build(
            "std_msgs/Header", stamp=image_header.stamp, frame_id=frame_id or image_header.frame_id
        )
        return cls(header, seen.tracks.where(seen.tracks.placed).moved(pose), pose[:3, :3])

    @property
    def centres(self) -> Floats:
        """(N, 3): the middle of each near side."""
        return self.tracks.positions + self.tracks.sizes[:, 2:] / 2 * self.level_axes[:, 2]

    @property
    def middles(self) -> Floats:
        """(N, 3): the middle of each object, half its length behind its near side."""
        return self.centres + self.tracks.sizes[:, :1] / 2 * self.level_axes[:, 0]


def to_detections_3d(build: Build, header: Any, seen: Observation) -> Any:
    """In the image's optical frame. Each box is upright, with axes right, down and forward."""
    assert seen.mount is not None
    assert seen.positions is not None
    pose = seen.mount.level_to_optical
    framed = FramedTracks(
        header, seen.positions.where(seen.positions.placed).moved(pose), pose[:3, :3]
    )
    placed = framed.tracks
    upright = quaternion(build, framed.level_axes @ LEVEL_CAMERA)
    detections = []
    for row, centre in enumerate(framed.centres):
        hypothesis = build(
            "vision_msgs/ObjectHypothesis",
            class_id=placed.labels[row],
            score=float(placed.scores[row]),
        )
        foot = build(
            "geometry_msgs/PoseWithCovariance",
            pose=pose_at(build, placed.positions[row], upright),
            covariance=with_unknown_angles(placed.covariances[row]),
        )
        # One view gives no depth, so the box's depth repeats its width.
        size = xyz(build, "Vector3", placed.sizes[row, (1, 2, 1)])
        detection = build(
            "vision_msgs/Detection3D",
            header=header,
            results=[
                build("vision_msgs/ObjectHypothesisWithPose", hypothesis=hypothesis, pose=foot)
            ],
            bbox=build(
                "vision_msgs/BoundingBox3D", center=pose_at(build, centre, upright), size=size
            ),
            id="" if seen.detections.track_ids is None else str(placed.ids[row]),
        )
        detections.append(detection)
    return build("vision_msgs/Detection3DArray", header=header, detections=detections)


def to_obstacles(build: Build, image_header: Any, seen: Observation) -> Any:
    """A sensor_msgs/PointCloud2 with one point for each track, low on its near side."""
    framed = FramedTracks.of(build, image_header, seen)
    tracks = framed.tracks
    lifts = np.minimum(tracks.sizes[:, 2:] / 2, _OBSTACLE_HEIGHT)
    points = np.zeros(len(tracks), OBSTACLE)
    points["x"], points["y"], points["z"] = (tracks.positions + lifts * framed.level_axes[:, 2]).T
    points["vx"], points["vy"], points["vz"] = tracks.velocities.T
    points["id"] = tracks.ids
    points["class_id"] = [seen.classes.index(label) for label in tracks.labels]
    points["time_to_collision"] = tracks.times_to_collision
    points["score"] = tracks.scores
    points["width"] = tracks.sizes[:, 1]
    points["sigma"] = np.sqrt(np.linalg.eigvalsh(tracks.covariances)[:, -1])
    points["measured"] = tracks.measured
    fields = [
        build(
            "sensor_msgs/PointField", name=name, offset=offset, datatype=_CODES[dtype.str], count=1
        )
        for name, (dtype, offset, *_) in (OBSTACLE.fields or {}).items()
    ]
    return build(
        "sensor_msgs/PointCloud2",
        header=framed.header,
        height=1,
        width=len(points),
        fields=fields,
        is_bigendian=False,
        point_step=OBSTACLE.itemsize,
        row_step=points.nbytes,
        data=points.view(np.uint8),
        is_dense=True,
    )


def xyz(build: Build, name: str, vector: Iterable[float]) -> Any:
    x, y, z = map(float, vector)
    return build(f"geometry_msgs/{name}", x=x, y=y, z=z)


def quaternion(build: Build, rotation: Floats) -> Any:
    x, y, z, w = quaternion_of(rotation)
    return build("geometry_msgs/Quaternion", x=x, y=y, z=z, w=w)


def pose_at(build: Build, position: Floats, orientation: Any) -> Any:
    return build(
        "geometry_msgs/Pose", position=xyz(build, "Point", position), orientation=orientation
    )


def with_unknown_angles(covariance: Floats) -> Floats:
    """(3, 3) -> the 36 values of a pose's or a twist's covariance."""
    whole = np.eye(6) * _UNKNOWN_ANGLE_VARIANCE
    whole[:3, :3] = covariance
    return whole.ravel()
