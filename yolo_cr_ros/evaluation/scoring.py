"""Runs a detector over labelled frames, or reads a recorded topic, and tallies the result."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.datasets.frames import Frame, fingerprints
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.evaluation.objects import labelled_objects
from yolo_cr_ros.evaluation.ranges import labelled_ranges
from yolo_cr_ros.evaluation.results import Evaluation, Subject
from yolo_cr_ros.evaluation.summary import detection_figures
from yolo_cr_ros.evaluation.tally import LOWEST_SCORE, Rows, Tally, TallyWriter
from yolo_cr_ros.io.source import Source, SourceFrame
from yolo_cr_ros.io.truth import Truth
from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.pipeline.stream import Stream
from yolo_cr_ros.thermal.images import read_image
from yolo_cr_ros.thermal.view import FieldOfView


def score_frames(detector: Detector, frames: Sequence[Frame]) -> dict[str, Any]:
    """AP, precision and recall on labelled frames, each taken as a still.

    Returns:
        The keys of `yolo-cr eval --json` that need no tracks, such as `["core_ap50"]` and
        `["classes"]["person"]["recall"]`. Figures are in percent, and None where undefined.
    """
    stream = Stream(lowest_score=LOWEST_SCORE)
    writers: dict[frozenset[str], TallyWriter] = {}  # data sets differ in what they label
    for frame in frames:
        image = read_image(frame.path)
        seen = stream.observe(detector, image, None)
        writer = writers.setdefault(frame.labelled, TallyWriter())
        writer.add(str(frame.path), None, image.shape, frame.truth, seen.all_boxes, seen.detections)
    subject = Subject.of(detector)
    return detection_figures(
        [Evaluation(subject, each.finish(), labelled or None) for labelled, each in writers.items()]
    )


def score_observations(
    source: Source, detector: Detector, observations: Iterable[tuple[SourceFrame, Observation]]
) -> Evaluation:
    """`observations` is `replay` of the source with the detector, down to `LOWEST_SCORE`."""
    writer = TallyWriter()
    trained_frames = detector.checkpoint.trained_frames
    trained_on = 0
    for frame, seen in observations:
        if frame.truth is None:
            source.problems["frames without ground truth left out"] += 1
            writer.advance(frame.stamp_ns)
            continue
        writer.add(
            frame.source,
            frame.stamp_ns,
            frame.image.shape,
            frame.truth,
            seen.all_boxes,
            seen.detections,
            seen.tracks.as_detections(),
            labelled_ranges(frame.truth, seen.setup, seen.grey.shape),
        )
        trained_on += bool(_fingerprints(frame, seen.setup.view) & trained_frames)
    tally = writer.finish()
    if not len(tally.frames):
        raise InputError(f"no frame of {source.name} has the stamp of any ground truth")
    evaluation = Evaluation(
        Subject.of(detector),
        tally,
        source.labelled or None,
        frames_trained_on=trained_on,
        notes=(source.summary(len(tally.frames)),),
    )
    return _with_tracking(evaluation, tracks=tally.tracks, detections=tally.published)


def score_recorded(
    name: str,
    topic: str,
    truths: Mapping[int, Truth],
    answers: Mapping[int, Detections],
    classes: Sequence[str] = (),
    camera: tuple[CameraSetup, tuple[int, ...]] | None = None,
) -> Evaluation:
    """A frame that got no answer counts as one in which nothing was found.

    `truths` and `answers` are by stamp. `camera` is its setup and its frames' shape, if known.
    """
    if not truths.keys() & answers.keys():
        raise InputError(
            f"no stamp on {topic} is a ground-truth stamp: it must carry the images' own"
        )
    reported = {label for found in answers.values() for label in found.labels}
    labelled = {label for truth in truths.values() for label in truth.labels}
    if reported and labelled and not reported & labelled:
        raise InputError(
            f"{topic} names its classes {sorted(reported)}, and the ground truth {sorted(labelled)}"
        )
    # The frames need not be in the bag, and the plots then take their size from the boxes.
    corners = np.concatenate([truth.xyxy for truth in truths.values()]).max(0, initial=1)
    setup, shape = camera or (CameraSetup(), (int(corners[3]), int(corners[2])))
    writer = TallyWriter()
    for stamp, truth in truths.items():
        found = answers.get(stamp, Detections.empty())
        writer.add(
            name, stamp, shape, truth, found, found, None, labelled_ranges(truth, setup, shape)
        )
    tally = writer.finish()
    unanswered = len(truths.keys() - answers.keys())
    note = f"{name}: {len(truths)} frames; {unanswered} got no answer and count as misses"
    subject = Subject(f"recorded {topic}", frozenset(map(canonical, classes)))
    return _with_tracking(Evaluation(subject, tally, notes=(note,)), tracks=tally.published)


def _fingerprints(frame: SourceFrame, view: FieldOfView) -> set[str]:
    """Training may have had the frame whole, or cropped and upright as `mine` writes it."""
    name = Path(frame.source).name
    picture = view.picture(frame.image)
    marks = fingerprints(name, picture)
    if view.settings.rotation or picture.shape != frame.image.shape:
        with suppress(InputError):  # what is cropped off may be in colour
            marks |= fingerprints(name, frame.image)
    return marks


def _with_tracking(evaluation: Evaluation, **topics: Rows) -> Evaluation:
    """The tracks' counts take the place of their rows."""
    # Imported here, as training scores stills without the eval extra's SciPy.
    from yolo_cr_ros.evaluation.tracking import count_tracking, duration

    tally = evaluation.tally
    objects, is_video = labelled_objects(tally)
    evaluation = replace(evaluation, tally=replace(tally, tracks=tally.tracks[:0].copy()))
    if not is_video:
        return evaluation
    classes = [
        name for name in _followed_classes(tally) if not evaluation.subject.why_unscored(name)
    ]
    tracking = {
        topic: count_tracking(tally, rows, objects, classes) for topic, rows in topics.items()
    }
    return replace(evaluation, seconds=duration(tally), tracking=tracking)


def _followed_classes(tally: Tally) -> list[str]:
    """All, but for those that are labelled without track ids where others have them."""
    truths = tally.truths[~tally.truths["crowd"]]
    with_ids = set(truths["label"][truths["track"] >= 0].tolist())
    without = set(truths["label"].tolist()) - with_ids if with_ids else set()
    return [name for label, name in enumerate(tally.classes) if label not in without]
