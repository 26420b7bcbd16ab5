"""Checks the data's images once, and sets frames aside for calibrating scores."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

from yolo_cr_ros.datasets.frames import Dataset, Frame, box_counts, fingerprints
from yolo_cr_ros.datasets.names import our_name
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.thermal.images import read_image
from yolo_cr_ros.thermal.rendering import to_grey
from yolo_cr_ros.training.augment.pool import FrameGroup, frame_novelty

log = logging.getLogger(__name__)

# The most varied sequences alone are held out if they give this share of the frames wanted.
_ENOUGH_HELD_OUT = 0.25


class Ingredient(NamedTuple):
    """One data set's part in a run."""

    dataset: Dataset
    share: float | None = None  # of the draws; None goes by the amount of data
    extra: bool = False  # trained on, but never held out to calibrate the scores


@dataclass(frozen=True)
class TrainingData:
    groups: list[FrameGroup]
    held_out: list[Frame]
    fingerprints: frozenset[str]

    @property
    def frames(self) -> list[Frame]:
        return [frame for group in self.groups for frame in group.frames]

    @property
    def box_counts(self) -> Counter[str]:
        return box_counts(self.frames)

    def digest(self) -> str:
        state = hashlib.sha256(repr([group.share for group in self.groups]).encode())
        for frame in self.frames:
            state.update(repr((frame.path.name, frame.truth.labels)).encode())
            state.update(frame.truth.xyxy.tobytes())
        return state.hexdigest()[:16]


class _Checked(NamedTuple):
    shape: tuple[int, int]
    fingerprints: set[str]


def prepare(ingredients: Sequence[Ingredient], held_out_share: float) -> TrainingData:
    groups = []
    held_out: list[Frame] = []
    marks: set[str] = set()
    for dataset, share, extra in ingredients:
        checked = check_images(dataset)
        labelled = [frame for frame in checked if frame.has_labels and not extra]
        ends = ends_of_sequences(labelled, held_out_share)
        set_aside = set(ends)
        frames = [frame for frame in checked if frame not in set_aside]
        if frames:
            groups.append(FrameGroup(frames, [checked[frame].shape for frame in frames], share))
        held_out += ends
        marks.update(*(entry.fingerprints for entry in checked.values()))
    if not groups:
        raise InputError("the training data has no readable frame")
    return TrainingData(groups, held_out, frozenset(marks))


def check_images(dataset: Dataset) -> dict[Frame, _Checked]:
    """The frames whose images can be used."""
    with ThreadPoolExecutor() as threads:
        results = zip(dataset.frames, threads.map(_check, dataset.frames), strict=True)
        checked = {frame: result for frame, result in results if result}
    problems = dataset.problems + Counter({"corrupt images": len(dataset.frames) - len(checked)})
    summary = replace(dataset, frames=list(checked), problems=problems).summary()
    log.info("%s: %s", ", ".join(map(str, dataset.files)), summary)
    return checked


def ends_of_sequences(frames: list[Frame], share: float) -> list[Frame]:
    """The end of each drive shows places that the rest does not. A dense video's end may not."""
    novelty = frame_novelty(frames)
    highest = novelty.max(initial=0)
    varied = [frame for frame, newness in zip(frames, novelty, strict=True) if newness == highest]
    sequences = defaultdict(list)
    for frame in varied if len(varied) >= _ENOUGH_HELD_OUT * len(frames) else frames:
        sequences[frame.sequence].append(frame)

    held_out: list[Frame] = []
    passed = 0
    for sequence in sequences.values():
        # Rounding the running total lets many short sequences add up to their share.
        passed += len(sequence)
        count = round(share * passed) - len(held_out)
        held_out += sequence[len(sequence) - count :]
    return held_out


def _check(frame: Frame) -> _Checked | None:
    try:
        image = read_image(frame.path)
        rows, columns = to_grey(image).shape
        marks = fingerprints(frame.path.name, image)
        # A mined frame is met again in the counts of the bag that it came from.
        if our_name(frame.path) and (original := frame.raw_path) and original != frame.path:
            marks |= fingerprints(original.name, read_image(original))
    except InputError as error:
        log.warning("skipping %s: %s", frame.path.name, error)
        return None
    return _Checked((rows, columns), marks)
