import numpy as np
import pytest
from samples import cli, write_coco

from yolo_cr_ros import InputError
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.dictionary import Dictionary


@pytest.mark.parametrize("extractor", ["detector", "resnet50"])
def test_builds_a_dictionary_that_fits(street, tmp_path, extractor):
    if extractor == "resnet50":  # the real architecture at a small size, so nothing is downloaded
        transformers = pytest.importorskip("transformers")
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16] * 4, depths=[1] * 4)
        transformers.ResNetModel(config).save_pretrained(tmp_path / "resnet")
    data, out = write_coco(tmp_path / "data", street[:2]), tmp_path / "dictionary"
    assert (
        cli(
            "dictionary",
            data,
            "--extractor",
            extractor,
            "--resnet",
            tmp_path / "resnet",
            "--out",
            out,
        )
        == 0
    )
    shipped = Checkpoint.load("edge")
    if extractor == "detector":
        dictionary = Checkpoint.load("edge", out).dictionary
        assert dictionary.made_for == shipped.weights_digest()
    else:
        shipped.save(tmp_path / "edge")
        with pytest.raises(InputError, match="made by the resnet50 extractor"):
            Checkpoint.load(tmp_path / "edge", out)
        dictionary = Dictionary.load(out, shipped.classes, shipped.architecture.dictionary_width)
    assert dictionary.extractor == extractor
    before = Checkpoint.load("edge").dictionary.entries if extractor == "detector" else 0
    changed = (dictionary.entries != before).any(1)
    assert set(np.compress(changed, dictionary.classes)) == {"person", "car"}


def test_data_of_one_class_is_said_to_change_nothing(street, tmp_path, caplog):
    data = write_coco(tmp_path / "data", street[:2])
    assert cli("dictionary", data, "--class-map", "car=", "--out", tmp_path / "entries") == 0
    assert "changes none" in caplog.text
    rebuilt = Checkpoint.load("edge", tmp_path / "entries").dictionary
    assert (rebuilt.entries == Checkpoint.load("edge").dictionary.entries).all()
