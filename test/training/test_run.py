import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from samples import TINY, cli, recall, write_coco

from yolo_cr_ros import Detector, InputError
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.training import run
from yolo_cr_ros.training.folder import RunFolder
from yolo_cr_ros.training.learner import Learner
from yolo_cr_ros.training.recipe import RECIPES, Recipe
from yolo_cr_ros.training.run import Plan, Run

SMALL = {"batch": 2, "canvas": (96, 128), "grids": ((1, 1),)}
QUICK = Plan(Recipe(**SMALL), TINY, steps=6, held_out_share=0)


@pytest.fixture
def dataset(coco_folder):
    return read_dataset([coco_folder], "train")


def test_learns_from_scratch(dataset, street, tmp_path):
    shape = replace(
        TINY,
        backbone=(16, 32, 32, 32),
        neck=(32, 16, 16),
        head_inputs=(16,) * 3,
        box_head=16,
        class_head=16,
    )
    recipe = Recipe(batch=2, canvas=(128, 192), grids=((1, 1),), learning_rate=0.03)
    result = Run(dataset, Plan(recipe, shape, steps=250, held_out_share=0.25), tmp_path).complete()
    checkpoint = Checkpoint.load(result)
    assert checkpoint.training["held_out_frames"] == 3
    assert checkpoint.calibration["car"].learned
    assert recall(Detector(result, backend="torch")(street[25].image), street[25].truth) >= 0.6


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_killed_run_resumes_to_the_same_weights(dataset, tmp_path, monkeypatch, recipe):
    plan = replace(QUICK, recipe=replace(RECIPES[recipe], **SMALL))
    whole = Checkpoint.load(Run(dataset, plan, tmp_path / "whole").complete())
    learn = Learner.learn
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(run, "_SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(Learner, "learn", lambda *a: sys.exit() if a[2] == 3 else learn(*a))
        Run(dataset, plan, tmp_path / "killed").complete()
    with pytest.raises(InputError, match="other data or settings"):
        Run(dataset, replace(plan, seed=1), tmp_path / "killed").complete()

    resumed = Checkpoint.load(Run(dataset, plan, tmp_path / "killed").complete())
    for name, weights in whole.weights.items():
        np.testing.assert_allclose(resumed.weights[name], weights, atol=1e-3, err_msg=name)
    with pytest.raises(InputError, match="finished run"):
        Run(dataset, plan, tmp_path / "killed").complete()


def test_two_runs_cannot_share_a_folder(dataset, tmp_path):
    other = RunFolder(tmp_path)
    other.claim("another run")
    with pytest.raises(InputError, match="another run is using"):
        Run(dataset, QUICK, tmp_path).complete()


def test_loader_processes_give_the_same_weights(dataset, tmp_path):
    alone, helped = (Run(dataset, QUICK, tmp_path / str(n)).complete(workers=n) for n in (0, 1))
    assert Checkpoint.load(alone).digest() == Checkpoint.load(helped).digest()


def test_the_time_budget_ends_a_run_and_a_corrupt_image_does_not(street, tmp_path, caplog):
    write_coco(tmp_path, street[:3])
    (tmp_path / "data/frame1.png").write_bytes(b"rubbish")
    with caplog.at_level("INFO", "yolo_cr_ros"):
        result = Run(
            read_dataset([tmp_path], "train"),
            replace(QUICK, steps=None, minutes=0.01),
            tmp_path / "run",
        ).complete()
    assert "1 corrupt images" in caplog.text
    assert Checkpoint.load(result).training["seconds"] >= 0.6


def test_two_processes_fine_tune_on_other_classes(street, tmp_path):
    file = write_coco(tmp_path / "data", street[:4]) / "coco.json"
    file.write_text(file.read_text().replace('"person"', '"Deer"'))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    train = [
        "train",
        file,
        "--checkpoint=edge",
        "--steps=2",
        "--batch=2",
        "--learning-rate=1e-4",
        "--out",
        tmp_path / "run",
    ]
    variables = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*torchrun, "-m", "yolo_cr_ros", *train], check=True, timeout=200, env=variables)
    tuned = Detector(tmp_path / "run/model.safetensors", backend="torch")
    assert tuned.checkpoint.classes == ("deer", "car")
    assert tuned.checkpoint.trained_frames > Checkpoint.load("edge").trained_frames
    assert "car" in tuned(street[20].image).labels


def test_ablation(coco_folder, street, tmp_path, monkeypatch, capsys):
    from yolo_cr_ros.cli import train
    from yolo_cr_ros.training import ablation

    monkeypatch.setitem(train.RECIPES, "default", QUICK.recipe)
    monkeypatch.setitem(train.ARCHITECTURES, "edge", TINY)
    monkeypatch.setattr(ablation, "Detector", lambda *a, **k: Detector(*a, backend="torch", **k))
    assert cli("ablate", coco_folder, "--out", tmp_path) == 1
    assert "are training frames" in capsys.readouterr().err

    validation = write_coco(tmp_path / "val", street[25:26])
    assert cli("ablate", coco_folder, "--val", validation, "--steps", 2, "--out", tmp_path) == 0
    table = json.loads((tmp_path / "ablation.json").read_text())
    assert [len(scores) for scores in table.values()] == [5] * 7
    assert (
        len({Checkpoint.load(tmp_path / name / "model.safetensors").digest() for name in table})
        >= 6
    )
