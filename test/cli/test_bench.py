import json

import cv2
import numpy as np
import pytest
from samples import cli

from yolo_cr_ros.backends.base import CompiledBackend
from yolo_cr_ros.cli import keeping_up
from yolo_cr_ros.model.checkpoint import SHIPPED_NAMES, Checkpoint, locate
from yolo_cr_ros.settings import ModelSettings


def test_each_backend_is_timed_by_stage_and_checked(tmp_path):
    assert cli("bench", "--frames", 3, "--input-size", 320, "--json", tmp_path / "times.json") == 0
    results = json.loads((tmp_path / "times.json").read_text())
    assert len(results) >= 2
    for result in results.values():
        assert 0 < result["network"]["p50"] < result["total"]["p99"]
        assert result["agreement"]["matched"] > 10


def test_a_backend_with_wrong_boxes_fails_the_command(monkeypatch, capsys):
    pytest.importorskip("onnxruntime")
    predict = CompiledBackend.predict
    monkeypatch.setattr(CompiledBackend, "predict", lambda self, grey: predict(self, grey[:, ::-1]))
    assert cli("bench", "--frames", 1, "--input-size", 320, "--backend", "onnxruntime") == 1
    assert "are not the eager model's" in capsys.readouterr().err


def test_blank_frames_are_not_passed_off_as_fast(tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "blank.png"), np.zeros((64, 80), np.uint8))
    assert cli("bench", tmp_path / "blank.png", "--frames", 2, "--input-size", 320) == 1
    assert "cannot be timed: blank" in capsys.readouterr().err


@pytest.mark.parametrize("rate", [1, 9, 30, 60, 200, 5000])
def test_the_most_accurate_option_that_keeps_up_is_found(monkeypatch, rate):
    def milliseconds(checkpoint, input_size, **_):
        return {"edge": 4, "paper": 30, "large": 150}[checkpoint] * (input_size / 640) ** 2 + 0.5

    monkeypatch.setattr(keeping_up, "Detector", milliseconds)
    monkeypatch.setattr(keeping_up, "time_stages", lambda time, *_: {"total": {"p90": time}})
    options = keeping_up.best_first(ModelSettings())
    fitting = [option for option in options if milliseconds(*option[:2]) <= 800 / rate]
    *_, last = keeping_up.trials(ModelSettings(), [], rate)
    assert last.keeps_up == bool(fitting)
    assert not fitting or last.option.core_ap50 == max(option.core_ap50 for option in fitting)


def test_a_users_checkpoint_is_offered_at_the_size_that_it_trained_at(detector, capsys):
    arguments = ["--checkpoint", locate("edge"), "--backend", "torch", "--frames", 1]
    assert cli("bench", *arguments, "--input-size", 64, "--rate", 0.1) == 0
    assert f"input_size:={detector.input_size}" in capsys.readouterr().out


def test_the_ranking_is_of_the_shipped_weights():
    shipped = {
        name: Checkpoint.load(name).digest() for name in SHIPPED_NAMES if locate(name).exists()
    }
    ranked = json.loads(keeping_up.ACCURACY_FILE.read_text())["digests"]
    assert ranked == shipped, "run benchmarks/ranking.py"
