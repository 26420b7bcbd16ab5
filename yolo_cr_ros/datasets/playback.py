"""Labelled data as a source of frames, for scoring it or writing it to a bag."""

from collections.abc import Iterator
from pathlib import Path

from yolo_cr_ros.datasets.frames import Dataset
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.datasets.options import DEFAULT_OPTIONS, LabelOptions, Split
from yolo_cr_ros.datasets.recordings import open_labelled_bag
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.readers import is_bag
from yolo_cr_ros.io.source import USUAL_RATE, Source, SourceFrame
from yolo_cr_ros.thermal.images import read_image

_FIRST_STAMP_NS = 1_000_000_000  # zero would read as "no stamp"
_PAUSE_SECONDS = 2.0  # between sequences: longer than any track is remembered


def open_labelled(
    path: Path, split: Split, options: LabelOptions = DEFAULT_OPTIONS, raw: bool = False
) -> Source:
    """A data set or a labelled bag, as frames that carry their `truth`."""
    if is_bag(path):
        return open_labelled_bag(path, options)
    return Labelled(read_dataset([path], split, options), raw)


class Labelled(Source):
    """A data set played as a camera would send it, with a pause between sequences to end tracks.

    Args:
        dataset: The frames, in order.
        raw: Play the 16-bit originals, and leave out the frames that have none.
        rate: Frames a second. By default it is the sequence's own, or else 30.
    """

    def __init__(self, dataset: Dataset, raw: bool = False, rate: float | None = None) -> None:
        name = ", ".join(map(str, dataset.files))
        paths = [(frame, frame.raw_path if raw else frame.path) for frame in dataset.frames]
        self._frames = [(frame, path) for frame, path in paths if path]
        self._rate = rate
        if not self._frames:
            raise InputError(
                f"{name} has no 16-bit originals in analyticsData/, thermal_16_bit/ or raw/"
            )
        super().__init__(
            name, len(self._frames), dataset.problems.copy(), frozenset(dataset.declared)
        )
        self.problems["frames without a 16-bit original left out"] = len(paths) - len(self._frames)

    def __iter__(self) -> Iterator[SourceFrame]:
        seconds = 0.0
        sequence = None
        for number, (frame, path) in enumerate(self._frames):
            own_rate = frame.place.rate if frame.place else None
            if sequence is not None:
                seconds += 1 / (self._rate or own_rate or USUAL_RATE)
            if sequence not in (None, frame.sequence):
                seconds += _PAUSE_SECONDS
            sequence = frame.sequence
            try:
                image = read_image(path)
            except InputError as error:
                self.skip(error)
                continue
            stamp_ns = _FIRST_STAMP_NS + round(seconds * 1e9)
            yield SourceFrame(str(path), image, stamp_ns, truth=frame.truth, number=number)
