import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import detections
from scored import evaluation, record

from yolo_cr_ros.evaluation.coco import average_precisions
from yolo_cr_ros.evaluation.records import outcomes_by_class
from yolo_cr_ros.evaluation.results import Evaluation, Subject
from yolo_cr_ros.evaluation.summary import detection_figures
from yolo_cr_ros.evaluation.tally import TallyWriter
from yolo_cr_ros.io.truth import Box, Truth

CLASSES = ["person", "car", "dog"]
A, B = (10, 10, 30, 50), (100, 10, 120, 50)


def random_records(seed):
    """With crowds, tied scores, faint false alarms, and more of a class than COCO scores."""
    rng = np.random.default_rng(seed)
    records = []
    for _ in range(6):
        corners = rng.uniform(0, 200, (9, 2))
        xyxy = np.hstack([corners, corners + rng.uniform(8, 130, (9, 2))])
        truth = [Box(CLASSES[i % 3], tuple(box), crowd=i == 0) for i, box in enumerate(xyxy)]
        picked = rng.integers(0, 9, 14)
        boxes = xyxy[picked] + rng.uniform(-3.5, 3.5, (14, 4))
        labels = [CLASSES[(i + (rng.random() < 0.2)) % 3] for i in picked]
        scores = rng.choice([0.06, 0.2, 0.5, 0.9], 14)
        scores[:3] = rng.uniform(0.001, 0.05, 3)
        clutter = rng.uniform(0, 300, (110, 2))
        boxes = np.vstack([boxes, np.hstack([clutter, clutter + rng.uniform(8, 130, (110, 2))])])
        labels += ["person"] * 110
        scores = np.append(scores, rng.uniform(0.001, 0.06, 110))
        records.append(record(truth, detections(boxes, labels, scores.tolist())))
    return records


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_equals_pycocotools(seed):
    coco, cocoeval = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    records, truth, results = random_records(seed), coco.COCO(), []
    truth.dataset = {
        "info": {},
        "images": [{"id": i} for i in range(6)],
        "categories": [{"id": i} for i in range(3)],
        "annotations": [],
    }

    def entry(image, box, label):
        size = [box[2] - box[0], box[3] - box[1]]
        return {
            "image_id": image,
            "category_id": CLASSES.index(label),
            "bbox": [*box[:2], *size],
            "area": size[0] * size[1],
        }

    for image, each in enumerate(records):
        for box, label, crowd in zip(
            each.truth.xyxy, each.truth.labels, each.truth.crowd, strict=True
        ):
            number = len(truth.dataset["annotations"]) + 1
            truth.dataset["annotations"].append(
                entry(image, box, label) | {"id": number, "iscrowd": int(crowd)}
            )
        results += [
            entry(image, box, label) | {"score": score}
            for box, score, label, _ in each.found.rows()
        ]
    truth.createIndex()
    reference = cocoeval.COCOeval(truth, truth.loadRes(copy.deepcopy(results)), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()

    ours = average_precisions(records, CLASSES)
    assert [ours["map50_95"], ours["map50"]] == pytest.approx(100 * reference.stats[:2], abs=0.01)
    assert ours["by_size"]["medium"]["ap50_95"] == pytest.approx(100 * reference.stats[4], abs=0.01)
    assert ours["core_ap50"] == pytest.approx(
        100 * reference.eval["precision"][0, :, :2, 0, -1].mean(), abs=0.01
    )
    assert ours["by_size"]["small"]["ap50_95"] in (
        None,
        pytest.approx(100 * reference.stats[3], abs=0.01),
    )


def test_outcomes_rank_detections_and_leave_out_those_in_a_crowd():
    truth = [Box("person", A), Box("person", (200, 0, 400, 100), crowd=True)]
    found = detections([B, (210, 10, 230, 50), A, A], scores=[0.9, 0.8, 0.7, 0.6])
    outcome = outcomes_by_class([record(truth, found)], ["person"])["person"]
    assert outcome.scores.tolist() == pytest.approx([0.9, 0.7, 0.6])
    assert (outcome.hits.tolist(), outcome.boxes) == ([False, True, False], 1)
    assert np.allclose(outcome.curves(), [[0, 1 / 2, 1 / 3], [0, 1, 1], [0, 2 / 3, 1 / 2]])


def test_an_overlap_of_exactly_a_half_is_a_hit():
    half = detections([(10, 10, 30, 30)])
    assert average_precisions([record([Box("person", A)], half)], ["person"])["map50"] == 100


def test_no_detections_score_zero():
    assert average_precisions([record([Box("car", A)], detections([]))], ["car"])["core_ap50"] == 0


def test_confusion():
    plots = pytest.importorskip("yolo_cr_ros.evaluation.plots")
    truth = [Box("person", A), Box("car", B)]
    found = detections([A, (300, 300, 320, 320)], ["car", "person"])
    counts = plots.confusion([evaluation([record(truth, found)])], ["person", "car"])
    assert counts.tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0]]


def test_recall_by_height_and_range():
    truth = Truth.of([Box("person", (0, 0, 5, 10)), Box("person", A), Box("person", B)])
    writer = TallyWriter()
    found = detections([A])
    writer.add("frame", 0, (512, 640), truth, found, found, ranges=np.array([np.inf, 12, 25]))
    figures = detection_figures([Evaluation(Subject("test"), writer.finish())])["classes"]["person"]
    assert figures["by_height"]["0-16"] == {"boxes": 1, "recall": 0}
    assert figures["by_height"]["32-64"] == {"boxes": 2, "recall": 50}
    assert [band["recall"] for band in figures["by_range"].values()] == [None, 100, 0, None, 0]


def test_miss_rate_against_false_alarms():
    # In 20 frames: half the people, then one false alarm, then a quarter more.
    found = [detections([A], scores=[0.9])] * 10 + [detections([A], scores=[0.3])] * 5
    found += [detections([B], scores=[0.5])] + [detections([])] * 4
    records = [record([Box("person", A)], each) for each in found]
    figures = detection_figures([evaluation(records)])["classes"]["person"]
    assert figures["miss_rate"] == {"0.01": 50, "0.1": 25, "1": 25}
    assert figures["log_average_miss_rate"] == pytest.approx(50 ** (3 / 9) * 25 ** (6 / 9))
    assert figures["false_per_frame"] == 0.05


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.integers(1, 5))
def test_pooled_parts_score_as_the_whole(seed, cut):
    records = random_records(seed)
    parts = [evaluation(records[:cut]), evaluation(records[cut:])]
    assert detection_figures(parts) == detection_figures([evaluation(records)])


def test_a_class_is_no_false_alarm_where_nobody_labelled_it():
    cars = evaluation([record([Box("car", A)], detections([A], ["car"], [0.5]))])
    others = [record([Box("person", A)], detections([B], ["car"]))]

    def precision(labelled):
        pooled = detection_figures([cars, evaluation(others, labelled=labelled)])
        return pooled["classes"]["car"]["precision"]

    assert precision(frozenset({"person"})) == 100
    assert precision(frozenset({"person", "car"})) == 50


def test_a_busy_frame_takes_under_six_kilobytes():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 600, (700, 2))
    xyxy = np.hstack([corners, corners + 20])
    labels = [f"class {number % 10}" for number in range(700)]
    truth = Truth.of(
        [Box(label, tuple(box)) for label, box in zip(labels, xyxy[:20], strict=False)]
    )
    found = detections(xyxy, labels, (0.9 / np.arange(1, 701)).tolist())
    published = found.where(found.scores > 0.05)
    writer = TallyWriter()
    for number in range(50):
        writer.add("bag", number, (512, 640), truth, found, published, published)
    assert len(pickle.dumps(writer.finish())) < 50 * 6000
