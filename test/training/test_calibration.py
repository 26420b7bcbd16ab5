import numpy as np
import pytest

from yolo_cr_ros.evaluation.records import Outcomes
from yolo_cr_ros.training.calibration import fit_calibration


def test_recovers_a_known_miscalibration_and_spots_an_unlearned_class():
    rng = np.random.default_rng(0)
    logits = np.sort(rng.uniform(-3, 2, 4000))[::-1]
    scores = 1 / (1 + np.exp(-logits))
    hits = rng.random(4000) < 1 / (1 + np.exp(-(1.6 * logits + 0.7)))
    unseen = Outcomes(scores[:9], np.zeros(9, bool), 2)
    outcomes = {"car": Outcomes(scores, hits, hits.sum()), "dog": unseen, "deer": unseen}
    fitted = fit_calibration(outcomes, {"car": 900, "dog": 9, "deer": 300})
    assert (fitted["car"].slope, fitted["car"].offset) == pytest.approx((1.6, 0.7), abs=0.15)
    # Deer are common in training, and were merely missing from the held-out frames.
    assert [name for name, entry in fitted.items() if entry.learned] == ["car", "deer"]
