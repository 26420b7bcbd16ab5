import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.architecture import ARCHITECTURES
from yolo_cr_ros.model.checkpoint import Checkpoint, ClassCalibration, dictionary_beside, locate
from yolo_cr_ros.model.loading import build_network


@pytest.fixture(scope="module")
def shipped():
    return Checkpoint.load("edge")


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_shipped_checkpoints_have_their_shape_and_history(name):
    checkpoint = Checkpoint.load(name)
    shape = ARCHITECTURES[name]
    assert replace(checkpoint.architecture, input_size=shape.input_size) == shape
    assert checkpoint.training["step"] > 0
    assert checkpoint.calibration["person"].learned
    assert not checkpoint.calibration["stroller"].learned


def test_round_trip(shipped, tmp_path):
    shipped.save(tmp_path / "copy.safetensors")
    copy = Checkpoint.load(tmp_path / "copy.safetensors")
    assert copy.digest() == shipped.digest()
    for name in ("classes", "calibration", "training", "trained_frames"):
        assert getattr(copy, name) == getattr(shipped, name)


def test_a_pickle_is_refused_without_being_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "plain.pt").write_bytes(pickle.dumps(Payload()))
    torch.save({"weight": torch.ones(1)}, tmp_path / "zipped.pt")
    for name in ("plain.pt", "zipped.pt"):
        with pytest.raises(InputError, match="pickle"):
            Checkpoint.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kept", [0, 5, 3000, -1])
def test_a_truncated_file_is_refused(tmp_path, kept):
    (tmp_path / "cut").write_bytes(locate("edge").read_bytes()[:kept])
    with pytest.raises(InputError, match="truncated"):
        Checkpoint.load(tmp_path / "cut")


@pytest.mark.parametrize(
    ("metadata", "reason"),
    [
        (None, "another program"),
        ({"kind": "checkpoint", "format_version": "3"}, "format version 3"),
        ({"kind": "checkpoint", "format_version": "1"}, "incomplete"),
    ],
)
def test_other_safetensors_files_are_refused(tmp_path, metadata, reason):
    save_file({"weight": np.ones(1)}, tmp_path / "other", metadata)
    with pytest.raises(InputError, match=reason):
        Checkpoint.load(tmp_path / "other")


def test_a_dictionary_is_not_a_checkpoint():
    with pytest.raises(InputError, match="is a dictionary"):
        Checkpoint.load(dictionary_beside(locate("edge")))


def test_a_dictionary_must_fit_and_is_matched_by_name(shipped, tmp_path):
    own, path = shipped.dictionary, tmp_path / "dictionary"
    for reason, misfit in {
        "its shape": replace(own, entries=own.entries[:, :-1]),
        "its classes": replace(own, classes=("deer", *own.classes[1:])),
        "NaN": replace(own, entries=own.entries * np.nan),
    }.items():
        misfit.save(path)
        with pytest.raises(InputError, match=reason):
            Checkpoint.load("edge", path)
    replace(own, classes=own.classes[::-1], entries=own.entries[::-1]).save(path)
    assert Checkpoint.load("edge", path).digest() == shipped.digest()


def test_files_of_format_1_open_whole():
    """The files and the logits are as release 0.1.0 gave them."""
    stored = Checkpoint.load(Path(__file__).parent / "format_1/tiny.safetensors")
    assert (stored.architecture.input_size, stored.classes) == (640, ("car", "person"))
    assert not stored.architecture.bands
    assert stored.calibration == {"car": ClassCalibration(1.5, 0.5, 0.3, True)}
    assert (stored.training, stored.trained_frames) == ({"step": 1}, {"abc"})
    pattern = torch.arange(64 * 64.0).view(1, 1, 64, 64) * 37 % 256
    logits = build_network(stored)(pattern).class_logits[0, [9, 70, 82]].detach()
    then = [
        [-6.166200160980225, -6.026899814605713],
        [-5.719699859619141, -6.05049991607666],
        [-5.5625, -6.195300102233887],
    ]
    np.testing.assert_allclose(logits, then, atol=2e-3)


@pytest.mark.parametrize("start", [0.5, 0.99])
def test_a_zeroed_block_is_refused(shipped, tmp_path, start):
    shipped.save(tmp_path / "copy")
    stored = bytearray((tmp_path / "copy").read_bytes())
    first = int(len(stored) * start)
    stored[first : first + 4096] = bytes(4096)
    (tmp_path / "copy").write_bytes(stored)
    with pytest.raises(InputError, match="checksum"):
        Checkpoint.load(tmp_path / "copy")


def test_another_checkpoints_dictionary_is_refused(shipped, tmp_path):
    shipped.save(tmp_path / "own")
    halved = {name: weights // 2 for name, weights in shipped.weights.items()}
    replace(shipped, weights=halved).save(tmp_path / "other")
    with pytest.raises(InputError, match="made for another checkpoint"):
        Checkpoint.load(tmp_path / "own", dictionary_beside(tmp_path / "other"))
