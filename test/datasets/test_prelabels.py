import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from yolo_cr_ros import Detections
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.datasets.prelabels import Prelabelled, write_prelabels
from yolo_cr_ros.thermal.images import read_image
from yolo_cr_ros.thermal.rendering import to_grey

CLASSES = ["person", "car", '<a & "b">']


@pytest.fixture
def mined(tmp_path, street):
    """One frame from each of two recordings of the same name."""
    frames = [
        Prelabelled(
            f"{day}/my drive.mcap",
            7,
            to_grey(frame.image),
            frame.image,
            Detections(frame.truth.xyxy, [0.9] * len(frame.truth.xyxy), frame.truth.labels),
        )
        for day, frame in zip(("monday", "tuesday"), street[::20], strict=True)
    ]
    assert write_prelabels(tmp_path / "mined", frames, CLASSES, "large") == 2
    return tmp_path / "mined"


def assert_round_trip(folder, street):
    dataset = read_dataset([folder], "train")
    assert len({frame.sequence for frame in dataset.frames}) == 2
    for frame in dataset.frames:
        raw = read_image(frame.raw_path)
        [original] = [each for each in street[::20] if np.array_equal(each.image, raw)]
        np.testing.assert_array_equal(read_image(frame.path), to_grey(raw))
        np.testing.assert_allclose(frame.truth.xyxy, original.truth.xyxy, atol=0.01)
        assert frame.truth.labels == original.truth.labels
        assert frame.video_position[1] == 7
    return dataset


def test_they_are_read_back_as_model_labelled(mined, street):
    assert "model-labelled" in assert_round_trip(mined, street).summary()


def test_pycocotools_takes_them(mined):
    coco = pytest.importorskip("pycocotools.coco").COCO(mined / "coco.json")
    assert min(coco.cats) == 1, "CVAT takes category 0 for no label"
    assert all(annotation["area"] > 0 for annotation in coco.anns.values())


def test_class_names_stay_text(mined):
    labels = ElementTree.parse(mined / "label_studio.xml").iter("Label")
    assert [label.get("value") for label in labels] == CLASSES


@pytest.mark.parametrize("place", ["export", "mined", "mined/export"])
@pytest.mark.parametrize("with_images", [True, False])
def test_cvats_export_finds_the_raw_frames(mined, street, place, with_images):
    export = mined.parent / place
    (export / "annotations").mkdir(parents=True)
    text = (mined / "coco.json").read_text().replace("model_labelled", "unused")
    (export / "annotations/instances_default.json").write_text(text)
    if with_images:
        shutil.copytree(mined / "images", mined.parent / "copy")
        shutil.copytree(mined.parent / "copy", export / "images/default")
    dataset = assert_round_trip(mined if "mined" in place else export, street)
    assert "model-labelled" not in dataset.summary()


def test_label_studios_export_finds_the_raw_frames(mined, street):
    tasks = json.loads((mined / "label_studio.json").read_text())
    for task in tasks:
        task["annotations"] = task.pop("predictions")
    (mined.parent / "export").mkdir()
    (mined.parent / "export/project-1.json").write_text(json.dumps(tasks))
    assert_round_trip(mined.parent / "export", street)
