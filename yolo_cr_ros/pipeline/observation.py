"""All that the pipeline makes of one frame. Publishers and writers only convert it."""

from dataclasses import dataclass, field

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.thermal.images import Grey
from yolo_cr_ros.tracking.mount import EgoMotion, Mount
from yolo_cr_ros.tracking.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Observation:
    grey: Grey  # the whole frame, as the network saw it
    stamp_ns: int | None  # None for a still image
    setup: CameraSetup  # as it was when the frame arrived
    detections: Detections  # at the detector's thresholds
    all_boxes: Detections  # those, and the weaker ones down to the stream's lowest score
    classes: tuple[str, ...] = ()  # the checkpoint's, in the order that numbers them
    # The confirmed tracks, with metres from the ground under the camera. A still image has none.
    tracks: Tracks = field(default_factory=Tracks.empty)
    # These two are None without the camera's geometry.
    positions: Tracks | None = None  # one row for each of the detections, confirmed or not
    mount: Mount | None = None
    ego: EgoMotion | None = None  # None without recent odometry

    @property
    def fault(self) -> str | None:
        """Why the frame was not searched. With a fault, no detections is not a clear road."""
        return self.detections.fault

    @property
    def warning(self) -> str | None:
        """Why to trust the detections less."""
        return self.detections.warning
