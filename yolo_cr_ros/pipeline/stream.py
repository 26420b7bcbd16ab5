"""One camera's way through the detector: frame -> grey -> boxes -> tracks."""

from dataclasses import dataclass, replace

import numpy as np

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.pipeline.stopwatch import Stopwatch
from yolo_cr_ros.thermal.health import BLANK, FROZEN, FreezeWatch, is_blank
from yolo_cr_ros.thermal.images import Grey, Image
from yolo_cr_ros.thermal.optics import Optics
from yolo_cr_ros.thermal.rendering import to_grey
from yolo_cr_ros.thermal.tone_mapping import ToneMapper
from yolo_cr_ros.tracking.tracker import Tracker


@dataclass(frozen=True)
class Observation:
    grey: Grey  # the whole frame, as the network saw it
    detections: Detections
    fault: str | None = None  # with a fault, no detections does not mean a clear road


class Stream:
    """Keeps what carries over between a camera's frames: its tone curve, health and tracks."""

    def __init__(self, optics: Optics, track: bool = True) -> None:
        self.optics = optics
        self._tone_mapper, self._freeze_watch = ToneMapper(), FreezeWatch()
        self._tracker = Tracker() if track else None

    def observe(
        self, detector: Detector, frame: Image, stamp_ns: int | None, stopwatch: Stopwatch
    ) -> Observation:
        """`stamp_ns` is None for a still image, which is neither tracked nor ever frozen."""
        settings, mask = self.optics.settings, self.optics.mask
        rows = self.optics.picture_rows(len(frame))
        picture, top, bottom = frame[rows], rows.start, len(frame) - rows.stop
        grey = to_grey(picture, self._tone_mapper, black_hot=settings.polarity == "black_hot")
        whole = np.pad(grey, ((top, bottom), (0, 0))) if top or bottom else grey
        if is_blank(grey):
            return Observation(whole, Detections.empty(), BLANK)
        if stamp_ns is not None and self._freeze_watch.frozen(
            picture, stamp_ns, settings.freeze_timeout
        ):
            return Observation(whole, Detections.empty(), FROZEN)

        found = detector.detect(grey, stopwatch)
        if top:
            found = replace(found, xyxy=found.xyxy + np.array([0, top, 0, top], np.float32))
        if mask:
            found = found.where(~mask.covers(found.xyxy, whole.shape))
        if self._tracker and stamp_ns is not None:
            found = replace(found, track_ids=self._tracker.update(found, stamp_ns, whole.shape))
        stopwatch.lap("track")
        return Observation(whole, found)
