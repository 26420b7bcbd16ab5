"""Made-up frames of labels and detections, for the tests of evaluation."""

from yolo_cr_ros.evaluation.records import Record, tally_of
from yolo_cr_ros.evaluation.results import Evaluation, Subject
from yolo_cr_ros.io.truth import Truth


def record(truth, found, number=0):
    """Frame `number` of a 10 Hz video."""
    return Record("frame", number * 100_000_000, (512, 640), Truth.of(truth), found)


def evaluation(records, **fields):
    return Evaluation(Subject("test"), tally_of(records), **fields)
