"""COCO average precision, by faster-coco-eval."""

from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster
from numpy.typing import NDArray

from yolo_cr_ros.class_names import CORE_CLASSES
from yolo_cr_ros.evaluation.records import Record

SIZES = ("small", "medium", "large")  # under 32x32 pixels, under 96x96, and the rest


def as_coco(
    records: list[Record], classes: list[str]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The labels as a COCO data set, and the detections as COCO results."""
    ids = {name: number for number, name in enumerate(classes, 1)}
    labelled: list[dict[str, Any]] = []
    results = []

    def entry(image: int, label: str, xyxy: list[float]) -> dict[str, Any]:
        width, height = xyxy[2] - xyxy[0], xyxy[3] - xyxy[1]
        box = {"bbox": [xyxy[0], xyxy[1], width, height], "area": width * height}
        return {"image_id": image, "category_id": ids[label], **box}

    for image, record in enumerate(records, 1):
        truth = record.truth
        for xyxy, label, crowd in zip(truth.xyxy.tolist(), truth.labels, truth.crowd, strict=True):
            labelled.append(
                {**entry(image, label, xyxy), "iscrowd": int(crowd), "id": len(labelled) + 1}
            )
        results += [
            {**entry(image, label, xyxy), "score": score}
            for xyxy, score, label, _ in record.found.rows()
            if label in ids
        ]
    dataset = {
        "images": [{"id": number} for number in range(1, len(records) + 1)],
        "categories": [{"id": number, "name": name} for name, number in ids.items()],
        "annotations": labelled,
    }
    return dataset, results


def average_precisions(records: list[Record], classes: list[str]) -> dict[str, Any]:
    """In percent, and None where there is no labelled box to score against."""
    dataset, results = as_coco(records, classes)
    truth = COCO(dataset)
    evaluator = COCOeval_faster(
        truth, truth.loadRes(results) if results else COCO(), "bbox", print_function=lambda *_: None
    )
    evaluator.evaluate()
    evaluator.accumulate()
    # (IoU thresholds, recalls, classes, all and then each size), at 100 detections a frame
    precision = evaluator.eval["precision"][..., -1]
    core = [index for index, name in enumerate(classes) if name in CORE_CLASSES]
    return {
        "core_ap50": _percent(precision[0][:, core, 0]),
        "core_classes": [classes[index] for index in core],
        "map50": _percent(precision[0, ..., 0]),
        "map50_95": _percent(precision[..., 0]),
        "by_size": {size: _both(precision[..., index]) for index, size in enumerate(SIZES, 1)},
        "classes": {name: _both(precision[:, :, index, 0]) for index, name in enumerate(classes)},
    }


def _both(precision: NDArray[np.float64]) -> dict[str, float | None]:
    return {"ap50": _percent(precision[0]), "ap50_95": _percent(precision)}


def _percent(precision: NDArray[np.float64]) -> float | None:
    defined = precision[precision >= 0]
    return 100 * float(defined.mean()) if defined.size else None
