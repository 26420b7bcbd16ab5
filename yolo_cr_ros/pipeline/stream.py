"""One camera's way from a frame to its observation: grey, boxes, tracks and positions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.pipeline.canvas import Canvas
from yolo_cr_ros.pipeline.clock import FrameClock
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.selection import Candidates
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.pipeline.stopwatch import Stopwatch
from yolo_cr_ros.thermal.health import BLANK, FROZEN, FreezeWatch, is_blank
from yolo_cr_ros.thermal.images import Grey, Image
from yolo_cr_ros.thermal.rendering import to_grey
from yolo_cr_ros.thermal.tone_mapping import ToneMapper
from yolo_cr_ros.tracking.ground import Placement, place_on_ground
from yolo_cr_ros.tracking.tracker import Tracker

WEAK_SCORE = 0.1  # boxes down to this score are not reported, but can keep a track alive


@dataclass(frozen=True, eq=False)
class Prepared:
    """A frame that is ready for the network, with all that finishing it needs."""

    stream: "Stream"
    detector: Detector
    setup: CameraSetup
    stopwatch: Stopwatch
    stamp_ns: int | None
    time_ns: int | None  # by the stream's `FrameClock`
    grey: Grey  # the whole frame
    canvas: Canvas | None  # None if the frame is not to be searched
    fault: str | None = None
    warning: str | None = None


class Stream:
    """Keeps what carries over between a camera's frames: its tone curve, health and tracks.

    `observe` is `prepare`, `infer` and `finish` in a row. Each step takes the frames in order, but
    `prepare` may run ahead of `finish`, so it must read nothing that `finish` writes.

    Args:
        setup: The camera's settings and geometry.
        lowest_score: Where an observation's `all_boxes` ends. It changes nothing else.
    """

    def __init__(self, setup: CameraSetup | None = None, lowest_score: float | None = None) -> None:
        self._setup = setup or CameraSetup()
        self._lowest_score = WEAK_SCORE if lowest_score is None else min(lowest_score, WEAK_SCORE)
        self._clock = FrameClock()
        self._tone_mapper = ToneMapper()
        self._freeze_watch = FreezeWatch()
        self._tracker = Tracker()

    @property
    def setup(self) -> CameraSetup:
        return self._setup

    def reconfigure(self, **changes: Any) -> None:
        """Change fields of the setup from the next frame on, while another thread observes."""
        self._setup = replace(self._setup, **changes)

    def observe(
        self,
        detector: Detector,
        frame: Image,
        stamp_ns: int | None,
        received_ns: int | None = None,
        stopwatch: Stopwatch | None = None,
    ) -> Observation:
        """Turn the camera's next frame into detections, tracks, positions and health.

        Args:
            detector: It may differ from one frame to the next.
            frame: As the camera sent it, of any depth.
            stamp_ns: When it was taken. None is a still image, which owes nothing to other frames.
            received_ns: When it arrived, live or in a recording.
            stopwatch: Is given a lap for each stage.
        """
        prepared = self.prepare(detector, frame, stamp_ns, received_ns, stopwatch)
        [candidates] = infer([prepared])
        return self.finish(prepared, candidates)

    def prepare(
        self,
        detector: Detector,
        frame: Image,
        stamp_ns: int | None,
        received_ns: int | None = None,
        stopwatch: Stopwatch | None = None,
    ) -> Prepared:
        """All that comes before the network. The arguments are those of `observe`."""
        stopwatch = stopwatch or Stopwatch()
        setup = self._setup
        settings = setup.optics.settings
        time_ns = None if stamp_ns is None else self._clock.tick(stamp_ns, received_ns)

        rows = setup.optics.picture_rows(len(frame))
        picture = frame[rows]
        tone_mapper = None if time_ns is None else self._tone_mapper
        grey = to_grey(picture, tone_mapper, black_hot=settings.polarity == "black_hot")
        telemetry = (rows.start, len(frame) - rows.stop)
        whole = np.pad(grey, (telemetry, (0, 0))) if any(telemetry) else grey

        fault = None
        if is_blank(grey):
            fault = BLANK
        elif time_ns is not None and self._freeze_watch.frozen(
            picture, time_ns, settings.freeze_timeout
        ):
            fault = FROZEN
        canvas = None if fault else detector.prepare(grey, self._lowest_score)
        stopwatch.lap("prepare")
        return Prepared(self, detector, setup, stopwatch, stamp_ns, time_ns, whole, canvas, fault)

    def finish(self, prepared: Prepared, candidates: Candidates | None) -> Observation:
        """All that comes after the network. `candidates` is what `infer` gave for the frame."""
        all_boxes = self._search(prepared, candidates)
        detections = prepared.detector.reported(all_boxes)
        detections = replace(detections, fault=prepared.fault, warning=prepared.warning)
        prepared.stopwatch.lap("select")

        positions = None
        if not detections.fault:
            detections, positions = self._follow(prepared, detections)
        prepared.stopwatch.lap("track")
        return Observation(
            prepared.grey, prepared.stamp_ns, prepared.setup, detections, all_boxes, positions
        )

    def _search(self, prepared: Prepared, candidates: Candidates | None) -> Detections:
        """Every box, weak ones too, in the frame's own pixels and outside the mask."""
        if prepared.canvas is None or candidates is None:
            return Detections.empty()
        found = prepared.detector.finish(prepared.canvas, candidates)
        optics = prepared.setup.optics
        if top := optics.settings.telemetry_rows_top:
            found = replace(found, xyxy=found.xyxy + np.array([0, top, 0, top], np.float32))
        if optics.mask:
            found = found.where(~optics.mask.covers(found.xyxy, prepared.grey.shape))
        return found

    def _follow(
        self, prepared: Prepared, detections: Detections
    ) -> tuple[Detections, list[Placement] | None]:
        """Give the detections their track ids and, with the camera's geometry, positions."""
        shape = prepared.grey.shape
        if prepared.time_ns is not None:
            track_ids = self._tracker.update(detections, prepared.time_ns, shape)
            detections = replace(detections, track_ids=track_ids)
        setup = prepared.setup
        if setup.lens is None or not setup.mount.camera_height:
            return detections, None
        return detections, place_on_ground(detections, shape, setup.optics, setup.lens, setup.mount)


def infer(frames: Sequence[Prepared]) -> list[Candidates | None]:
    """Run the network on frames of any cameras that share a detector, as one batch on a GPU."""
    canvases = [frame.canvas for frame in frames if frame.canvas is not None]
    results = iter(frames[0].detector.infer(canvases))
    for frame in frames:
        frame.stopwatch.lap("network")
    return [None if frame.canvas is None else next(results) for frame in frames]
