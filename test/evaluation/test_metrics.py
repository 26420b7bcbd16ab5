import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import detections

from yolo_cr_ros.datasets.frames import Box, Truth
from yolo_cr_ros.evaluation.records import Record, outcomes_by_class

pytest.importorskip("faster_coco_eval")

from yolo_cr_ros.evaluation.coco import average_precisions
from yolo_cr_ros.evaluation.identity import identity_scores
from yolo_cr_ros.evaluation.plots import confusion

CLASSES = ["person", "car", "dog"]
A, B = (10, 10, 30, 50), (100, 10, 120, 50)


def record(truth, found, number=0):
    return Record("frame", number * 33_000_000, (512, 640), Truth.of(truth), found)


def random_records(seed):
    rng, records = np.random.default_rng(seed), []
    for _ in range(6):
        corners = rng.uniform(0, 200, (9, 2))
        xyxy = np.hstack([corners, corners + rng.uniform(8, 130, (9, 2))])
        truth = [Box(CLASSES[i % 3], tuple(box), crowd=i == 0) for i, box in enumerate(xyxy)]
        picked = rng.integers(0, 9, 14)
        boxes = (xyxy[picked] + rng.uniform(-3.5, 3.5, (14, 4))).tolist()
        labels = [CLASSES[(i + (rng.random() < 0.2)) % 3] for i in picked]
        records.append(
            record(truth, detections(boxes, labels, sorted(rng.random(14), reverse=True)))
        )
    return records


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
    assert [ours["map50_95"], ours["map50"]] == pytest.approx(100 * reference.stats[:2], abs=1e-9)
    assert ours["by_size"]["medium"]["ap50_95"] == pytest.approx(100 * reference.stats[4])
    assert ours["core_ap50"] == pytest.approx(
        100 * reference.eval["precision"][0, :, :2, 0, -1].mean()
    )
    # The curves in the report match boxes by the same rules.
    recalls = [
        each.hits.sum() / each.boxes for each in outcomes_by_class(records, CLASSES).values()
    ]
    assert recalls == pytest.approx(reference.eval["recall"][0, :, 0, -1])


def test_no_detections_score_zero():
    assert average_precisions([record([Box("car", A)], detections([]))], ["car"])["core_ap50"] == 0


def test_confusion():
    truth = [Box("person", A), Box("car", B)]
    found = detections([A, (300, 300, 320, 320)], ["car", "person"])
    assert confusion([record(truth, found)], ["person", "car"]).tolist() == [
        [0, 0, 1],
        [1, 0, 0],
        [0, 1, 0],
    ]


@pytest.mark.parametrize(
    ("tracks", "switches", "idf1"),
    [
        ([(1, 2)] * 4, 0, 100),
        ([(1, 2)] * 3 + [(2, 1)], 2, 75),
        ([(1, 2)] * 2 + [(3, 2)] * 2, 1, 75),
        ([(1, 2), (), (), (1, 2)], 0, 200 / 3),
    ],
    ids=["steady", "swapped", "reborn", "gap"],
)
def test_identity(tracks, switches, idf1):
    truth = [Box("person", A, track=7), Box("person", B, track=8)]
    records = [
        record(truth, detections([A, B][: len(ids)], tracks=ids), i) for i, ids in enumerate(tracks)
    ]
    assert identity_scores(records) == {"id_switches": switches, "idf1": pytest.approx(idf1)}
