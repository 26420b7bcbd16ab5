"""A vehicle is reported even where its kind is unsure."""

from types import SimpleNamespace

import numpy as np
import pytest

from yolo_cr_ros.backends.base import Prediction
from yolo_cr_ros.model.checkpoint import ClassCalibration
from yolo_cr_ros.model.logits import logit
from yolo_cr_ros.pipeline.points import points_reaching
from yolo_cr_ros.pipeline.selection import Selector
from yolo_cr_ros.settings import SelectionSettings

VEHICLE = ClassCalibration(threshold=0.4, family="vehicle")
CHECKPOINT = SimpleNamespace(
    classes=("person", "car", "truck", "bus"),
    calibration={"person": ClassCalibration(), "car": VEHICLE, "truck": VEHICLE, "bus": VEHICLE},
)


def found(*points, **settings):
    """Each point has the four classes' scores, and all have the same box."""
    selector = Selector(CHECKPOINT, SelectionSettings(**settings))
    boxes = np.array([[10, 10, 50, 40]] * len(points), np.float32)
    prediction = Prediction(logit(np.array(points, np.float32)), boxes.__getitem__)
    likely = points_reaching(selector.least_logits(), prediction)
    result = selector.select(selector.candidates(likely), 100, 100)
    return dict(zip(result.labels, result.scores.tolist(), strict=True))


def test_the_likeliest_kind_gets_the_evidence_for_all():
    assert found([0.01, 0.2, 0.25, 0.2]) == {"truck": pytest.approx(1 - 0.8 * 0.75 * 0.8)}
    assert found([0.01, 0.2, 0.1, 0.05]) == {}


def test_a_vehicle_gets_one_box_and_hides_no_person():
    assert list(found([0.3, 0.9, 0.1, 0.01], [0.01, 0.1, 0.6, 0.01])) == ["car", "person"]


def test_a_kind_that_is_left_out_takes_no_box_from_the_others():
    assert found([0.01, 0.45, 0.5, 0.01], classes=["car"]) == {"car": pytest.approx(0.45)}
