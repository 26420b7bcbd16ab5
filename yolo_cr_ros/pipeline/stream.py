"""One camera's way from a frame to its observation: grey, boxes, tracks and positions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.pipeline.canvas import Canvas
from yolo_cr_ros.pipeline.clock import FrameClock
from yolo_cr_ros.pipeline.following import Follower
from yolo_cr_ros.pipeline.inspection import Inspection, Inspector, inspect_still, joined
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.orientation import OrientationWatch, check_orientation
from yolo_cr_ros.pipeline.selection import Candidates
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.pipeline.stopwatch import Stopwatch
from yolo_cr_ros.thermal.images import Grey, Pixels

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
    inspection: Inspection

    @property
    def fault(self) -> str | None:
        """What the pixels say. If there is a `canvas`, a road user in it may yet lift this."""
        return self.inspection.fault

    @property
    def warning(self) -> str | None:
        return None if self.fault else joined(self.inspection.warnings)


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
        self._inspector = Inspector()
        self._orientation_watch = OrientationWatch()
        self._follower = Follower()

    @property
    def setup(self) -> CameraSetup:
        return self._setup

    def reconfigure(self, **changes: Any) -> None:
        """Change fields of the setup from the next frame on, while another thread observes."""
        self._setup = replace(self._setup, **changes)

    def observe(
        self,
        detector: Detector,
        frame: Pixels,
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
        frame: Pixels,
        stamp_ns: int | None,
        received_ns: int | None = None,
        stopwatch: Stopwatch | None = None,
    ) -> Prepared:
        """All that comes before the network. The arguments are those of `observe`."""
        stopwatch = stopwatch or Stopwatch()
        setup = self._setup
        if stamp_ns is None:
            time_ns = None
            inspection = inspect_still(frame, setup.view)
        else:
            time_ns = self._clock.tick(stamp_ns, received_ns)
            inspection = self._inspector.inspect(frame, setup.view, stamp_ns, time_ns)
        whole = setup.view.whole(inspection.grey, frame.shape)
        canvas = None
        if inspection.worth_searching:
            canvas = detector.prepare(inspection.grey, self._lowest_score)
        stopwatch.lap("prepare")
        return Prepared(
            self, detector, setup, stopwatch, stamp_ns, time_ns, whole, canvas, inspection
        )

    def finish(self, prepared: Prepared, candidates: Candidates | None) -> Observation:
        """All that comes after the network. `candidates` is what `infer` gave for the frame."""
        all_boxes = self._search(prepared, candidates)
        fault, warning = self._judge(prepared, all_boxes)
        if fault:
            all_boxes = Detections.empty()
        boxes = prepared.detector.reported(all_boxes, down_to=WEAK_SCORE)
        boxes = replace(boxes, fault=fault, warning=warning)
        prepared.stopwatch.lap("select")

        followed = self._follower.follow(
            boxes, prepared.detector, prepared.setup, prepared.grey.shape, prepared.time_ns
        )
        prepared.stopwatch.lap("track")
        return Observation(
            prepared.grey,
            prepared.stamp_ns,
            prepared.setup,
            all_boxes=all_boxes,
            classes=tuple(prepared.detector.checkpoint.classes),
            **followed._asdict(),
        )

    def _search(self, prepared: Prepared, candidates: Candidates | None) -> Detections:
        """Every box, weak ones too, in the frame's own pixels and outside the mask."""
        if prepared.canvas is None or candidates is None:
            return Detections.empty()
        found = prepared.detector.finish(prepared.canvas, candidates)
        view = prepared.setup.view
        found = replace(found, xyxy=view.to_frame(found.xyxy, prepared.grey.shape))
        if view.mask:
            found = found.where(~view.mask.covers(found.xyxy, prepared.grey.shape))
        return found

    def _judge(self, prepared: Prepared, all_boxes: Detections) -> tuple[str | None, str | None]:
        """The frame's fault and warning, now that the network has had its say."""
        view, inspection = prepared.setup.view, prepared.inspection
        found = all_boxes
        if inspection.fault:
            found = replace(found, xyxy=view.to_picture(found.xyxy, prepared.grey.shape))
        fault, warnings = inspection.verdict(found)
        if inspection.fault:
            return fault, joined(warnings)
        trial = (inspection, found, prepared.detector.search, view.settings)
        if prepared.time_ns is None:
            turned = check_orientation(*trial)
        else:
            turned = self._orientation_watch.check(*trial, prepared.time_ns)
        return None, joined([*warnings, turned])


def infer(frames: Sequence[Prepared], share_cores: bool = False) -> list[Candidates | None]:
    """Run the network on frames of any cameras that share a detector, as one batch on a GPU."""
    canvases = [frame.canvas for frame in frames if frame.canvas is not None]
    results = iter(frames[0].detector.infer(canvases, share_cores))
    for frame in frames:
        frame.stopwatch.lap("network")
    return [None if frame.canvas is None else next(results) for frame in frames]
