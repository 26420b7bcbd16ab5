"""The objects worth a look: the largest that were missed or lost, and the surest false alarms."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.detections import box_area
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.evaluation.comparison import lost_boxes
from yolo_cr_ros.evaluation.objects import labelled_objects, numbered_by_id, numbered_by_overlap
from yolo_cr_ros.evaluation.results import Evaluation
from yolo_cr_ros.evaluation.tally import Rows, Tally
from yolo_cr_ros.io.source import SourceFrame
from yolo_cr_ros.thermal.images import Grey, Pixels
from yolo_cr_ros.thermal.rendering import to_grey
from yolo_cr_ros.thermal.view import FieldOfView

LOST = "Lost by the new model"
MISSES = "Worst misses"
FALSE_ALARMS = "Worst false alarms"

_SHOWN = 12  # people, and as many of the other classes
_CROP_SIDE = 192
_ALARM_MEMORY = 60  # frames after which a false alarm in the same place is another one


class Mistake(NamedTuple):
    """One object, in the frame where it is worst."""

    heading: str
    label: str
    badness: float  # a labelled box's area, or a false alarm's score
    source: str
    stamp_ns: int
    xyxy: list[float]
    frames: int  # in how many the mistake is made
    jpeg: bytes = b""

    @property
    def caption(self) -> str:
        what = f"{self.label} {self.badness:.2f}" if self.heading == FALSE_ALARMS else self.label
        often = f", in {self.frames} frames" if self.frames > 1 else ""
        where = Path(*Path(self.source).parts[-2:])
        return f"{what}{often}: {where} at {self.stamp_ns / 1e9:.2f} s"


def find_mistakes(evaluation: Evaluation, old: Evaluation | None = None) -> list[Mistake]:
    """A recording's worst. `old` is another model's evaluation on the same frames."""
    tally = evaluation.tally
    scored = [
        name
        for name in tally.classes
        if evaluation.labels_class(name) and not evaluation.subject.why_unscored(name)
    ]
    truths = tally.truths
    objects, _ = labelled_objects(tally)
    kinds = {MISSES: tally.labels_among(truths, scored) & ~truths["found"] & ~truths["crowd"]}
    if old:
        kinds[LOST] = lost_boxes(evaluation, old)
    mistakes = []
    for heading, wrong in kinds.items():
        rows = truths[wrong]
        mistakes += _once_each(heading, tally, rows, objects[wrong], box_area(rows["xyxy"]))

    alarms = tally.published[tally.published["false"] & tally.labels_among(tally.published, scored)]
    # A flickering alarm changes its id but keeps its place, and a moving one does the opposite.
    by_track = numbered_by_id(tally, alarms)
    by_place = numbered_by_overlap(tally, alarms, _ALARM_MEMORY)
    earliest_place = by_place[np.unique(by_track, return_index=True)[1]]
    mistakes += _once_each(FALSE_ALARMS, tally, alarms, earliest_place[by_track], alarms["score"])
    return mistakes


def worst(mistakes: Iterable[Mistake]) -> dict[str, list[Mistake]]:
    """Under each heading, people first."""
    ranked = sorted(mistakes, key=lambda mistake: -mistake.badness)
    galleries = {}
    for heading in (LOST, MISSES, FALSE_ALARMS):
        own = [each for each in ranked if each.heading == heading]
        people = [each for each in own if each.label == "person"]
        others = [each for each in own if each.label != "person"]
        galleries[heading] = people[:_SHOWN] + others[:_SHOWN]
    return galleries


def with_crops(
    mistakes: Sequence[Mistake], frames: Iterable[SourceFrame], view: FieldOfView
) -> list[Mistake]:
    """`frames` are the scored ones, read once more as far as is needed."""
    wanted = defaultdict(list)
    for index, mistake in enumerate(mistakes):
        wanted[mistake.source, mistake.stamp_ns].append(index)
    cropped = list(mistakes)
    for frame in frames:
        for index in wanted.pop((frame.source, frame.stamp_ns or 0), []):
            with suppress(InputError):  # another detector's topic may be of frames that we refuse
                jpeg = _crop(_rendered(frame.image, view), np.array(mistakes[index].xyxy))
                cropped[index] = mistakes[index]._replace(jpeg=jpeg)
        if not wanted:
            break
    return cropped


def _once_each(
    heading: str, tally: Tally, rows: Rows, objects: NDArray[np.intp], badness: NDArray[Any]
) -> list[Mistake]:
    order = np.argsort(-badness, kind="stable")
    picks = order[np.sort(np.unique(objects[order], return_index=True)[1])]
    person = rows["label"][picks] == tally.label("person")
    frames = np.bincount(objects)
    return [
        Mistake(
            heading,
            tally.classes[rows["label"][index]],
            float(badness[index]),
            tally.sources[rows["frame"][index]],
            int(tally.frames["stamp_ns"][rows["frame"][index]]),
            rows["xyxy"][index].astype(float).round(1).tolist(),
            int(frames[objects[index]]),
        )
        for index in [*picks[person][:_SHOWN], *picks[~person][:_SHOWN]]
    ]


def _rendered(image: Pixels, view: FieldOfView) -> Grey:
    """Without what the camera's settings crop off, but in the frame's own pixels."""
    grey = to_grey(view.picture(image), black_hot=view.settings.polarity == "black_hot")
    return view.whole(grey, image.shape)


def _crop(grey: Grey, xyxy: NDArray[np.floating]) -> bytes:
    scale = _CROP_SIDE / max(1.6 * (xyxy[2:] - xyxy[:2]).max(), 64)
    shift = _CROP_SIDE / 2 - (xyxy[:2] + xyxy[2:]) / 2 * scale
    transform = np.column_stack([np.eye(2) * scale, shift + (scale - 1) / 2])
    crop = cv2.cvtColor(cv2.warpAffine(grey, transform, (_CROP_SIDE,) * 2), cv2.COLOR_GRAY2BGR)
    corners = np.rint(xyxy.reshape(2, 2) * scale + shift).astype(int).tolist()
    cv2.rectangle(crop, corners[0], corners[1], (60, 60, 255))
    return cv2.imencode(".jpg", crop)[1].tobytes()
