"""Follows any detector's boxes from frame to frame."""

import math
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yolo_cr_ros.class_names import FAMILIES, canonical
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.settings import MountSettings
from yolo_cr_ros.tracking.association import Measured, Predicted, associate, find_jolt
from yolo_cr_ros.tracking.box_filter import BoxFilter, Picture, jitter, to_state, to_xyxy
from yolo_cr_ros.tracking.groups import RangingGroups
from yolo_cr_ros.tracking.lens import Lens
from yolo_cr_ros.tracking.mount import EgoMotion, Mount
from yolo_cr_ros.tracking.roster import MEMORY_SECONDS, Roster
from yolo_cr_ros.tracking.sight import BOTTOM, Geometry
from yolo_cr_ros.tracking.sizes import ADULT
from yolo_cr_ros.tracking.tracks import Floats, Rows, Tracks

DEFAULT_CONFIDENCE = 0.35
# A person who scores this, and looks as large as an adult at this range, is reported at once.
_URGENT_SCORE = 0.8
_URGENT_METRES = 20.0
_SLOW_STEP = 0.4  # s; frames this far apart leave no time to wait for a track to be confirmed
_USUAL_STEP = 1 / 30  # s, until two stamps differ
_USUAL_FOCAL = 640.0  # pixels, where nothing is known of the camera
_LEAST_INSIDE = 0.8  # an unseen track with less of its box in the picture has left it
_FAMILY_OF = {kind: kinds[0] for kinds in FAMILIES.values() for kind in kinds}
_NO_ROWS = np.zeros(0, np.intp)


class Followed(NamedTuple):
    tracks: Tracks  # what `Tracker.update` returns
    confident: NDArray[np.bool_]  # which of the detections reach their threshold
    boxes: Tracks  # the track of each of those, in their order, confirmed or not


class Tracker:
    """Turns the boxes of one camera's frames into steady tracks, with range and speed.

    Args:
        camera_matrix: The (3, 3) matrix K. Without it or `camera_height`, tracks are 2D only.
        image_size: The frames' width and height.
        camera_height: Metres from the ground up to the lens.
        camera_pitch: Radians that the camera looks down by at rest. The tracker estimates what
            braking and slopes add.
        distortion: The lens's coefficients, as in sensor_msgs/CameraInfo.
        distortion_model: plumb_bob, rational_polynomial or equidistant.
        confidence: The score that starts a track, for all classes or by class name. Weaker boxes
            only continue one.
        airborne_classes: Classes that do not stand on the ground, and get no position.

    Example:
        >>> K = [[640, 0, 319.5], [0, 640, 255.5], [0, 0, 1]]
        >>> tracker = Tracker(K, image_size=(640, 512), camera_height=1.65)
        >>> tracks = tracker.update(Detections([[300, 250, 340, 362]], [0.9], ["person"]), 0)
        >>> round(tracks.positions[0, 0])
        10
    """

    def __init__(
        self,
        camera_matrix: ArrayLike | None = None,
        image_size: tuple[int, int] | None = None,
        camera_height: float | None = None,
        camera_pitch: float = 0.0,
        *,
        distortion: Sequence[float] = (),
        distortion_model: str = "plumb_bob",
        confidence: float | Mapping[str, float] = DEFAULT_CONFIDENCE,
        airborne_classes: Sequence[str] = MountSettings.airborne_classes,
    ) -> None:
        settings = MountSettings(camera_height=camera_height or 0.0, camera_pitch=camera_pitch)
        if image_size is not None and not (len(image_size) == 2 and min(image_size) > 0):
            raise InputError(f"image_size must be a width and a height, not {image_size!r}")
        geometry = None
        if camera_matrix is not None and settings.camera_height:
            if image_size is None:
                raise InputError("positions need image_size, the frames' width and height")
            lens = Lens(camera_matrix, image_size, distortion_model, distortion)
            lens.check_centre()
            geometry = Geometry(lens, Mount.pitched(settings.camera_height, settings.camera_pitch))

        self._roster = Roster()
        self._boxes = BoxFilter()
        self._classes: dict[str, int] = {}
        self._families = np.zeros(0, np.int64)  # by class: the number of the first of its family
        self._stamp_ns: int | None = None
        self._step = _USUAL_STEP
        self._ranging: RangingGroups | None = None
        self.set_confidence(confidence)
        self.set_camera(image_size, geometry, airborne_classes)

    def set_confidence(self, confidence: float | Mapping[str, float]) -> None:
        """Change the constructor's `confidence`. Tracks go on."""
        by_class = confidence if isinstance(confidence, Mapping) else {}
        common = DEFAULT_CONFIDENCE if isinstance(confidence, Mapping) else confidence
        if not all(0 <= threshold <= 1 for threshold in (common, *by_class.values())):
            raise InputError(f"confidence must be from 0 to 1, not {confidence!r}")
        self._thresholds = {canonical(name): value for name, value in by_class.items()}
        self._common_threshold = common
        self._traits: list[tuple[float, bool]] = []

    def set_camera(
        self,
        image_size: tuple[int, int] | None,
        geometry: Geometry | None,
        airborne_classes: Sequence[str],
    ) -> None:
        """Change what is known of the camera. Tracks keep their ids, and are placed afresh."""
        width, height = image_size or (math.inf, math.inf)
        focal = math.sqrt(width * height) if image_size else _USUAL_FOCAL  # of a usual lens
        self._picture = Picture(width, height, geometry.lens.focal if geometry else focal)
        if geometry is None:
            self._ranging = None
        elif not (self._ranging and self._ranging.serves(geometry, airborne_classes)):
            self._ranging = RangingGroups(geometry, airborne_classes)

    def reset(self) -> None:
        """End all tracks. Their ids are not used again."""
        self._keep(_NO_ROWS)

    def keep_classes(self, labels: Container[str]) -> None:
        """End the tracks of all other classes."""
        kept = np.array([label in labels for label in self._classes], bool)
        self._keep(np.flatnonzero(kept[self._roster.tracks["class"]]))

    def update(self, detections: Detections, stamp_ns: int, ego: EgoMotion | None = None) -> Tracks:
        """Take the next frame's boxes, and return the confirmed tracks.

        Args:
            detections: The frame's boxes, weak ones too. With a `fault` the camera is blind, and
                no track is reported again until a box continues it.
            stamp_ns: When the frame was taken. A step back, or one of over 1.5 s, ends all tracks.
            ego: The vehicle's own motion, if known.
        """
        self._take(detections, stamp_ns, ego, None)
        return self._describe().where(self._roster.reported())

    def follow(
        self,
        detections: Detections,
        stamp_ns: int,
        ego: EgoMotion | None = None,
        hidden_feet: NDArray[np.bool_] | None = None,
    ) -> Followed:
        """As `update`, and also give each confident box its id and position.

        `hidden_feet` marks the boxes that end at something in the way, such as the bonnet.
        """
        rows, columns, confident = self._take(detections, stamp_ns, ego, hidden_feet)
        row_of_box = np.zeros(len(detections), np.intp)
        row_of_box[columns] = rows
        everything = self._describe()
        reported = everything.where(self._roster.reported())
        return Followed(reported, confident, everything.take(row_of_box[confident]))

    def _take(
        self,
        detections: Detections,
        stamp_ns: int,
        ego: EgoMotion | None,
        hidden_feet: NDArray[np.bool_] | None,
    ) -> tuple[Rows, Rows, NDArray[np.bool_]]:
        """Returns the rows of tracks, those of their boxes, and which boxes are confident."""
        xyxy = detections.xyxy.astype(float)
        scores = detections.scores
        if not (np.isfinite(xyxy).all() and np.isfinite(scores).all()):
            raise InputError("the boxes or their scores hold NaN or infinity")
        slow = self._tick(stamp_ns) > _SLOW_STEP
        inside = self._advance(ego)
        if detections.fault or not (len(detections) or len(self._roster)):
            self._roster.stop_carrying()
            return _NO_ROWS, _NO_ROWS, np.zeros(len(detections), bool)

        classes, thresholds, people = self._classify(detections.labels)
        confident = scores >= thresholds
        boxes = to_state(np.minimum(np.maximum(xyxy, 0), self._picture.corners[1]))
        found = Measured(boxes, jitter(boxes), classes, self._families[classes], ~confident)
        rows, columns = self._match(found)

        # Weak boxes start nothing.
        unclaimed = confident.copy()
        unclaimed[columns] = False
        if unclaimed.any():
            self._boxes.add(boxes[unclaimed], self._picture)
            rows = np.concatenate([rows, self._roster.add(classes[unclaimed])])
            columns = np.concatenate([columns, np.flatnonzero(unclaimed)])

        near = xyxy[:, 3] - xyxy[:, 1] >= ADULT.height * self._picture.focal / _URGENT_METRES
        urgent = confident if slow else confident & people & near & (scores >= _URGENT_SCORE)
        self._roster.sight(rows, scores[columns], thresholds[columns], urgent[columns], self._step)
        renamed = self._roster.vote(rows, classes[columns], scores[columns])
        if self._ranging and len(renamed):  # their usual size is another, so they are placed afresh
            self._ranging.keep(np.delete(self._roster.tracks["id"], renamed))
        if self._ranging and len(rows):
            seen = xyxy.take(columns, axis=0)
            cut = self._picture.cuts(seen)
            if hidden_feet is not None:
                cut[:, BOTTOM] |= hidden_feet[columns]
            labels = [detections.labels[column] for column in columns.tolist()]
            self._ranging.correct(self._roster.tracks["id"][rows], labels, seen, cut, self._step)

        self._roster.end_if_unseen(np.flatnonzero(inside < _LEAST_INSIDE))
        return rows, columns, confident

    def _tick(self, stamp_ns: int) -> float:
        """Set the step to a new frame. Returns the seconds since the last one."""
        # Some drivers never fill the stamp. Their frames are taken to come evenly.
        if self._stamp_ns is not None and stamp_ns != self._stamp_ns:
            self._step = (int(stamp_ns) - self._stamp_ns) / 1e9
        self._stamp_ns = int(stamp_ns)
        elapsed = self._step
        if not 0 < elapsed <= MEMORY_SECONDS:
            self._step = _USUAL_STEP
            self.reset()
        return elapsed

    def _advance(self, ego: EgoMotion | None) -> Floats:
        """Carry the tracks on by a step. Returns how much of each is still in the picture."""
        alive = self._roster.age(self._step)
        if not alive.all():
            self._keep(np.flatnonzero(alive))
        if self._ranging:
            self._ranging.predict(self._step, ego)
            self._boxes.turn(ego.yaw_rate if ego else None, self._picture)
        if not len(self._roster):
            return np.zeros(0)
        self._boxes.predict(self._step, self._picture)
        return self._boxes.trim(self._picture)

    def _keep(self, rows: Rows) -> None:
        self._roster.keep(rows)
        self._boxes.keep(rows)
        if self._ranging:
            self._ranging.keep(self._roster.tracks["id"])

    def _classify(
        self, labels: list[str]
    ) -> tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.bool_]]:
        """Each box's class as a number, its threshold, and whether it is a person."""
        classes = [self._classes.setdefault(label, len(self._classes)) for label in labels]
        if len(self._traits) != len(self._classes):
            self._traits = [
                (self._thresholds.get(name, self._common_threshold), name == "person")
                for name in map(canonical, self._classes)
            ]
            families = [_FAMILY_OF.get(canonical(label), label) for label in self._classes]
            self._families = np.array([families.index(family) for family in families], np.int64)
        traits = np.array(self._traits, np.float32).reshape(-1, 2).take(classes, axis=0)
        return np.array(classes, np.int64), traits[:, 0], traits[:, 1] > 0

    def _match(self, found: Measured) -> tuple[Rows, Rows]:
        boxes = self._boxes
        classes = self._roster.tracks["class"]
        predicted = Predicted(
            boxes.boxes, boxes.variances, classes, self._families[classes], self._roster.penalties()
        )
        rows, columns = associate(predicted, found)
        steady = self._roster.steady(self._step)
        if (jolt := find_jolt(predicted, found, steady, rows, self._picture.focal)) is not None:
            boxes.shift(jolt)
            rows, columns = associate(predicted._replace(boxes=boxes.boxes), found)
        boxes.correct(
            rows, found.boxes.take(columns, axis=0), found.variances.take(columns, axis=0)
        )
        return rows, columns

    def _describe(self) -> Tracks:
        """Every track, tentative and hidden ones too."""
        roster = self._roster.tracks
        if not len(roster):
            return Tracks.empty()
        names = list(self._classes)
        tracks = Tracks.in_picture(
            roster["id"],
            to_xyxy(self._boxes.boxes).clip(*self._picture.corners).astype(np.float32),
            roster["score"],
            [names[number] for number in roster["class"].tolist()],
            roster["unseen"] == 0,
        )
        if self._ranging:
            self._ranging.describe(tracks)
        return tracks
