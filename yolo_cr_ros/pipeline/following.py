"""Runs the tracker on one camera's boxes, with the geometry that its setup gives."""

from dataclasses import replace
from typing import NamedTuple

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.pipeline.inspection import joined
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.thermal.view import FrameShape
from yolo_cr_ros.tracking.mount import EgoMotion, Mount
from yolo_cr_ros.tracking.tracker import Tracker
from yolo_cr_ros.tracking.tracks import Tracks

_STALE_ODOMETRY_NS = 500_000_000


class Following(NamedTuple):
    """The fields of an `Observation` that the tracker decides."""

    detections: Detections
    tracks: Tracks
    positions: Tracks | None
    mount: Mount | None
    ego: EgoMotion | None


class Follower:
    """The tracker works in the upright picture. Boxes come and go in the frame's own pixels."""

    def __init__(self) -> None:
        self._tracker = Tracker()
        self._detector: Detector | None = None
        self._camera: tuple[object, ...] = ()  # all that the geometry was made from
        self._picture_size = (0, 0)
        self._mount: Mount | None = None  # None unless the lens is usable too
        self._problem: str | None = None

    def follow(
        self,
        boxes: Detections,
        detector: Detector,
        setup: CameraSetup,
        shape: FrameShape,
        time_ns: int | None,
    ) -> Following:
        """Track one frame.

        Args:
            boxes: The weak ones too, with the frame's fault and warning.
            detector: Whose thresholds tell the two kinds apart.
            setup: The camera's.
            shape: The frame's.
            time_ns: None for a still image. Its boxes are placed, but get no ids or tracks.
        """
        view = setup.view
        if detector is not self._detector:
            self._detector = detector
            self._tracker.set_confidence(detector.thresholds)
            self._tracker.keep_classes(detector.thresholds)  # a new model may not know the others
        camera = (shape, view, setup.mount, setup.lens, setup.transforms, setup.frame_id)
        if camera != self._camera:
            self._camera = camera
            self._set_camera(setup, shape)
        if time_ns is None:
            self._tracker.reset()

        ego = self._ego_motion(setup, time_ns)
        upright = replace(boxes, xyxy=view.to_picture(boxes.xyxy, shape))
        hidden_feet = view.hides_feet(boxes.xyxy, shape) if self._mount and view.mask else None
        tracks, confident, of_boxes = self._tracker.follow(upright, time_ns or 0, ego, hidden_feet)

        detections = boxes.where(confident)
        detections = replace(
            detections,
            track_ids=None if time_ns is None else of_boxes.ids,
            warning=joined([boxes.warning, self._problem]),
        )
        tracks = replace(tracks, xyxy=view.to_frame(tracks.xyxy, shape))
        positions = replace(of_boxes, xyxy=detections.xyxy, labels=detections.labels)
        return Following(
            detections,
            Tracks.empty() if time_ns is None else tracks,
            positions if self._mount else None,
            self._mount,
            ego,
        )

    def _set_camera(self, setup: CameraSetup, shape: FrameShape) -> None:
        self._problem = None
        try:
            geometry = setup.geometry(shape)
        except InputError as error:
            geometry = None
            self._problem = f"no 3D output: {error}"
        self._mount = geometry.mount if geometry else None

        rows, columns = setup.view.window(shape)
        cropped = (rows.stop - rows.start, columns.stop - columns.start)
        height, width = setup.view.upright_shape(cropped)
        if (width, height) != self._picture_size:
            self._picture_size = (width, height)
            self._tracker.reset()
        self._tracker.set_camera((width, height), geometry, setup.mount.airborne_classes)

    def _ego_motion(self, setup: CameraSetup, time_ns: int | None) -> EgoMotion | None:
        odometry = setup.odometry
        if not (self._mount and odometry) or time_ns is None:
            return None
        if abs(odometry.stamp_ns - time_ns) > _STALE_ODOMETRY_NS:
            return None
        target_to_child = setup.transforms.lookup(odometry.frame, self._mount.target_frame or "")
        if target_to_child is None or not self._mount.target_frame:
            return self._mount.ego_motion(odometry, None)
        return self._mount.ego_motion(odometry, target_to_child @ self._mount.level_to_target)
