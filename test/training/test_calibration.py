from dataclasses import replace

import numpy as np
import pytest
from samples import cli

from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.evaluation.records import Outcomes
from yolo_cr_ros.model.checkpoint import Checkpoint, ClassCalibration
from yolo_cr_ros.training.calibration import calibrate, fit_calibration, in_families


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


def test_people_get_the_lowest_threshold_that_is_still_precise():
    rng = np.random.default_rng(0)
    scores = np.sort(rng.beta(0.6, 0.3, 4000))[::-1].clip(0.01, 0.99)
    hits = rng.random(4000) < scores
    outcome = Outcomes(scores, hits, hits.sum())
    fitted = fit_calibration({"person": outcome, "car": outcome}, {})
    assert fitted["person"].threshold < fitted["car"].threshold - 0.1
    assert hits[scores >= fitted["person"].threshold].mean() >= 0.79


def test_rare_vehicles_are_reported_with_the_common_one():
    rare = ClassCalibration(threshold=0.25, learned=False)
    joined = in_families({"car": ClassCalibration(threshold=0.4), "truck": rare, "dog": rare})
    assert joined["truck"] == ClassCalibration(threshold=0.4, learned=True, family="vehicle")
    assert joined["dog"] == rare


def test_the_command_refits_only_what_the_data_can_judge(coco_folder, tmp_path):
    assert cli("calibrate", coco_folder, "--held-out=1", "--out", tmp_path / "new") == 0
    before, after = Checkpoint.load("edge"), Checkpoint.load(tmp_path / "new")
    assert after.digest() == before.digest()
    assert after.calibration["car"].offset != before.calibration["car"].offset
    assert after.calibration["sign"] == before.calibration["sign"]


def test_a_checkpoint_runs_at_the_size_that_it_was_calibrated_for(coco_folder, tmp_path):
    common = ["calibrate", coco_folder, "--held-out=1", "--out", tmp_path / "new"]
    assert cli(*common, "--input-size=10") != 0
    assert cli(*common, "--input-size=320") == 0
    resized = Checkpoint.load(tmp_path / "new")
    assert resized.architecture.input_size == 320
    assert resized.weights_digest() == Checkpoint.load("edge").weights_digest()


def test_a_fine_tunes_rare_vehicles_keep_their_own_thresholds(coco_folder, detector):
    parent = detector.checkpoint
    inherited = dict.fromkeys(parent.classes, ClassCalibration(threshold=0.3))
    inherited["car"] = ClassCalibration(threshold=0.05)
    result = calibrate(parent, read_dataset([coco_folder], "train").frames, inherited).calibration
    assert result["car"].threshold != 0.3
    assert result["truck"] == ClassCalibration(threshold=0.3, family="vehicle")


def test_a_checkpoint_may_have_another_word_for_a_class(coco_folder, detector, tmp_path):
    parent = detector.checkpoint
    classes = tuple(name.replace("person", "pedestrian") for name in parent.classes)
    dictionary = replace(parent.dictionary, classes=classes)
    replace(parent, classes=classes, dictionary=dictionary, calibration={}).save(tmp_path / "old")
    common = [coco_folder, "--checkpoint", tmp_path / "old", "--out"]

    assert cli("calibrate", *common, tmp_path / "new", "--held-out=1") == 0
    assert Checkpoint.load(tmp_path / "new").calibration["pedestrian"].learned
    assert cli("dictionary", *common, tmp_path / "entries", "--class-map", "car=bus") == 0
    rebuilt = Checkpoint.load("edge", tmp_path / "entries").dictionary
    changed = (rebuilt.entries != dictionary.entries).any(1)
    assert set(np.compress(changed, classes)) == {"pedestrian", "bus"}
