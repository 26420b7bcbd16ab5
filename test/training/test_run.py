import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from samples import TINY, cli, recall, write_coco
from small_training import QUICK, small

from yolo_cr_ros import Detector, InputError
from yolo_cr_ros.model.architecture import ARCHITECTURES
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.training import ablation, run
from yolo_cr_ros.training.folder import RunFolder
from yolo_cr_ros.training.interface import train
from yolo_cr_ros.training.learner import Learner
from yolo_cr_ros.training.recipe import RECIPES

SMALL = replace(
    TINY,
    backbone=(16, 32, 32, 32),
    neck=(32, 16, 16),
    head_inputs=(16,) * 3,
    box_head=16,
    class_head=16,
)


def killed_at_step_3(monkeypatch, *arguments, **options):
    learn = Learner.learn
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(run, "_SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(Learner, "learn", lambda *a: sys.exit() if a[2] == 3 else learn(*a))
        train(*arguments, **options)


def test_learns_from_scratch(coco_folder, street, tmp_path):
    recipe = small(canvas=(128, 192))
    recipe = replace(recipe, tiling=replace(recipe.tiling, close_up_share=0.0))
    result = train(
        coco_folder,
        tmp_path,
        recipe=recipe,
        shape=SMALL,
        learning_rate=0.03,
        steps=250,
        held_out=0.25,
    )
    checkpoint = Checkpoint.load(result)
    assert checkpoint.training["held_out_frames"] == 3
    assert checkpoint.calibration["car"].learned
    assert recall(Detector(result, backend="torch")(street[25].image), street[25].truth) >= 0.6


def test_a_teacher_makes_unlabelled_frames_training_data(coco_folder, tmp_path):
    frames = shutil.copytree(coco_folder / "data", tmp_path / "frames")
    with pytest.raises(InputError):
        train(frames, tmp_path / "alone", **QUICK)
    options = QUICK | {"shape": SMALL, "steps": 40, "teacher": "edge", "learning_rate": 0.03}
    student = Checkpoint.load(train(frames, tmp_path / "taught", **options))
    assert student.classes == Checkpoint.load("edge").classes
    log = student.training["log"]
    assert not any(row["class"] for row in log)  # nothing was taught as background
    missed = [row["teacher's feature"] for row in log]
    assert np.mean(missed[-10:]) < 0.95 * np.mean(missed[:10])


@pytest.mark.parametrize(
    "changes", [{}, {"recipe": small("paper")}, {"shape": None, "checkpoint": "edge"}]
)
def test_a_killed_run_resumes_to_the_same_weights(coco_folder, tmp_path, monkeypatch, changes):
    options = QUICK | changes
    whole = Checkpoint.load(train(coco_folder, tmp_path / "whole", **options))
    killed_at_step_3(monkeypatch, coco_folder, tmp_path / "killed", **options)
    with pytest.raises(InputError, match="other data or settings"):
        train(coco_folder, tmp_path / "killed", seed=1, **options)

    resumed = Checkpoint.load(train(coco_folder, tmp_path / "killed", **options))
    for name, weights in whole.weights.items():
        np.testing.assert_allclose(resumed.weights[name], weights, atol=1e-3, err_msg=name)
    with pytest.raises(InputError, match="finished run"):
        train(coco_folder, tmp_path / "killed", **options)


@pytest.mark.parametrize("role", ["checkpoint", "teacher"])
def test_a_run_does_not_go_on_with_another_model_of_the_same_name(
    coco_folder, tmp_path, monkeypatch, role
):
    first, second = (train(coco_folder, tmp_path / str(n), seed=n, **QUICK) for n in (1, 2))
    killed_at_step_3(monkeypatch, coco_folder, tmp_path / "run", **QUICK, **{role: first})
    with pytest.raises(InputError, match="other data or settings"):
        train(coco_folder, tmp_path / "run", **QUICK, **{role: second})
    moved = first.parent.rename(tmp_path / "moved") / first.name
    train(coco_folder, tmp_path / "run", **QUICK, **{role: moved})


@pytest.mark.parametrize(
    "wrong", [{"steps": -1}, {"steps": 0}, {"minutes": -1}, {"batch": -2}, {"workers": -1}]
)
def test_a_length_or_count_that_cannot_be_is_refused(coco_folder, tmp_path, monkeypatch, wrong):
    monkeypatch.setattr(Learner, "learn", lambda *_: pytest.fail("it started to train"))
    with pytest.raises(InputError, match=f"--{next(iter(wrong))} must be"):
        train(coco_folder, tmp_path, **QUICK | wrong)


def test_a_run_goes_on_after_an_upgrade_changes_the_defaults(coco_folder, tmp_path, monkeypatch):
    monkeypatch.setitem(RECIPES, "default", small())
    monkeypatch.setitem(ARCHITECTURES, "edge", TINY)
    killed_at_step_3(monkeypatch, coco_folder, tmp_path, steps=5, held_out=0)
    monkeypatch.setitem(RECIPES, "default", small(learning_rate=0.02))
    monkeypatch.setitem(ARCHITECTURES, "edge", SMALL)
    result = Checkpoint.load(train(coco_folder, tmp_path, steps=5, held_out=0))
    assert result.architecture == TINY
    assert [row["step"] for row in result.training["log"]] == [1, 2, 3, 4, 5]


def test_a_run_that_release_0_1_left_unfinished_goes_on(street, tmp_path, caplog):
    folder = shutil.copytree(os.path.dirname(__file__) + "/format_1", tmp_path / "run")
    data = write_coco(tmp_path / "data", street[:3])
    with caplog.at_level("INFO", "yolo_cr_ros"):
        result = train(data, folder, **QUICK)
    assert "resuming at step 3" in caplog.text
    assert Checkpoint.load(result).training["step"] == 6


def test_two_runs_cannot_share_a_folder(coco_folder, tmp_path):
    other = RunFolder(tmp_path)
    other.claim()
    with pytest.raises(InputError, match="another run is using"):
        train(coco_folder, tmp_path, **QUICK)


def test_loader_processes_give_the_same_weights(coco_folder, tmp_path):
    alone, helped = (train(coco_folder, tmp_path / str(n), workers=n, **QUICK) for n in (0, 2))
    for name, weights in Checkpoint.load(alone).weights.items():
        np.testing.assert_allclose(Checkpoint.load(helped).weights[name], weights, atol=1e-3)


def test_the_time_budget_ends_a_run_and_a_corrupt_image_does_not(street, tmp_path, caplog):
    write_coco(tmp_path, street[:3])
    (tmp_path / "data/frame1.png").write_bytes(b"rubbish")
    with caplog.at_level("INFO", "yolo_cr_ros"):
        result = train(tmp_path, tmp_path / "run", **QUICK | {"steps": None, "minutes": 0.01})
    assert "1 corrupt images" in caplog.text
    assert Checkpoint.load(result).training["seconds"] >= 0.6


def test_a_diverging_run_ends_with_one_line(coco_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(RECIPES, "default", small())
    monkeypatch.setitem(ARCHITECTURES, "edge", TINY)
    assert cli("train", coco_folder, "--learning-rate=1e30", "--steps=20", "--out", tmp_path) == 1
    assert "error: training diverged at step" in capsys.readouterr().err.splitlines()[-1]
    assert not list(tmp_path.glob("*.safetensors"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_a_replayed_step_learns_as_an_eager_one_does(coco_folder, tmp_path, monkeypatch):
    from yolo_cr_ros.training import learner
    from yolo_cr_ros.training.replay import on_device

    options = QUICK | {"steps": 12, "workers": 0, "teacher": "edge"}
    replayed = Checkpoint.load(train(coco_folder, tmp_path / "replayed", **options))
    monkeypatch.setattr(learner, "ReplayedStep", lambda step: step)
    monkeypatch.setattr(learner, "pinned", lambda batch: on_device(batch, torch.device("cuda")))
    eager = Checkpoint.load(train(coco_folder, tmp_path / "eager", **options))
    for ours, theirs in zip(replayed.training["log"], eager.training["log"], strict=True):
        assert sum(ours.values()) == pytest.approx(sum(theirs.values()), rel=0.1)


def test_two_processes_learn_one_dictionary_and_exit_cleanly(street, tmp_path):
    data = write_coco(tmp_path / "data", street[:4])
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    options = ["--checkpoint=edge", "--may-forget", "--input-size=256", "--steps=2", "--batch=2"]
    command = ["-m", "yolo_cr_ros", "train", data, *options, "--out", tmp_path / "run"]
    variables = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*torchrun, *command], check=True, timeout=200, env=variables)
    tuned = Checkpoint.load(tmp_path / "run/model.safetensors")
    assert tuned.trained_frames > Checkpoint.load("edge").trained_frames
    car = tuned.classes.index("car")
    assert (tuned.dictionary.entries[car] != Checkpoint.load("edge").dictionary.entries[car]).any()


def test_ablation(coco_folder, street, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(RECIPES, "default", small())
    monkeypatch.setitem(ARCHITECTURES, "edge", TINY)
    monkeypatch.setattr(ablation, "Detector", lambda *a, **k: Detector(*a, backend="torch", **k))
    assert cli("ablate", coco_folder, "--out", tmp_path) == 1
    assert "are training frames" in capsys.readouterr().err

    validation = write_coco(tmp_path / "val", street[25:26])
    assert cli("ablate", coco_folder, "--val", validation, "--steps", 2, "--out", tmp_path) == 0
    table = json.loads((tmp_path / "ablation.json").read_text())
    assert [len(scores) for scores in table.values()] == [5] * 7
    digests = {Checkpoint.load(tmp_path / name / "model.safetensors").digest() for name in table}
    assert len(digests) >= 6
