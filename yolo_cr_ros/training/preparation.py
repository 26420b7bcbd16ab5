"""Checks a data set's images once, and sets frames aside for calibrating scores."""

import logging
from collections import defaultdict
from dataclasses import dataclass

from yolo_cr_ros.datasets.frames import Dataset, Frame, box_counts, fingerprints
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.thermal.images import read_image
from yolo_cr_ros.thermal.rendering import to_grey
from yolo_cr_ros.training.augment.pool import frame_novelty

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingData:
    frames: list[Frame]
    held_out: list[Frame]
    classes: tuple[str, ...]  # those with boxes, commonest first
    fingerprints: frozenset[str]


def readable_part(dataset: Dataset) -> tuple[Dataset, frozenset[str]]:
    """The frames whose images can be used, and their fingerprints."""
    readable, marks = Dataset([], dataset.problems.copy(), dataset.files), set()
    for frame in dataset.frames:
        try:
            image = read_image(frame.path)
            to_grey(image)
        except InputError as error:
            log.warning("skipping %s: %s", frame.path.name, error)
            readable.problems["corrupt images"] += 1
        else:
            readable.frames.append(frame)
            marks |= fingerprints(frame.path.name, image)
    log.info("%s: %s", ", ".join(map(str, dataset.files)), readable.summary())
    return readable, frozenset(marks)


def prepare(dataset: Dataset, held_out_share: float) -> TrainingData:
    readable, marks = readable_part(dataset)
    held_out = _ends_of_sequences(readable.frames, held_out_share)
    set_aside = set(held_out)
    frames = [frame for frame in readable.frames if frame not in set_aside]
    counts = box_counts(frames)
    if not counts:
        raise InputError("the training data has no readable frame with a box")
    classes = tuple(name for name, _ in counts.most_common())
    return TrainingData(frames, held_out, classes, marks)


def _ends_of_sequences(frames: list[Frame], share: float) -> list[Frame]:
    """The end of each drive shows places that the rest does not. A dense video's end may not."""
    novelty = frame_novelty(frames)
    sequences, highest = defaultdict(list), novelty.max(initial=0)
    for frame, newness in zip(frames, novelty, strict=True):
        if newness == highest:
            sequences[frame.sequence].append(frame)
    return [
        frame
        for sequence in sequences.values()
        for frame in sequence[len(sequence) - round(share * len(sequence)) :]
    ]
