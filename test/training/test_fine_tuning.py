import shutil
from pathlib import Path

import pytest
from samples import recall, write_coco
from small_training import QUICK, small

from yolo_cr_ros import Detector, InputError
from yolo_cr_ros.datasets.frames import Frame, Place, fingerprints
from yolo_cr_ros.datasets.options import LabelOptions
from yolo_cr_ros.datasets.prelabels import Prelabelled, write_prelabels
from yolo_cr_ros.io.truth import Truth
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.thermal.rendering import to_grey
from yolo_cr_ros.training.interface import train
from yolo_cr_ros.training.preparation import ends_of_sequences


def test_a_fine_tune_keeps_its_parents_classes_and_verdicts(street, detector, tmp_path, caplog):
    file = write_coco(tmp_path / "data", street[:8]) / "coco.json"
    file.write_text(file.read_text().replace('"person"', '"Deer"'))
    with caplog.at_level("INFO", "yolo_cr_ros"):
        result = train(
            file, tmp_path / "run", checkpoint="edge", recipe=small(), steps=12, held_out=0.25
        )
    parent = detector.checkpoint
    tuned = Checkpoint.load(result)
    assert tuned.classes == (*parent.classes, "deer")
    assert tuned.calibration["person"] == parent.calibration["person"]
    assert set(Detector(tuned).thresholds) >= set(detector.thresholds)
    frame = street[20]
    before = recall(detector(frame.image), frame.truth)
    assert recall(Detector(tuned)(frame.image), frame.truth) >= before > 0.5
    assert "new classes: deer;" in caplog.text
    assert "before -> after" in caplog.text
    assert "car, " in caplog.text


def frames_of(video, count):
    place = (lambda number: Place(video, number)) if video else (lambda _: None)
    return [Frame(Path(f"{n}.png"), Truth.of([]), frozenset(), place(n)) for n in range(count)]


@pytest.mark.parametrize(
    ("frames", "count"),
    [
        (frames_of("drive", 1000), 70),
        (frames_of("drive", 1000) + frames_of(None, 1), 70),
        (frames_of("drive", 1000) + frames_of(None, 1000), 70),  # the stills alone
        ([frame for clip in range(50) for frame in frames_of(f"clip{clip}", 4)], 14),
    ],
)
def test_the_ends_of_sequences_are_held_out(frames, count):
    held_out = ends_of_sequences(frames, 0.07)
    assert len(held_out) == count
    assert frames[0] not in held_out


@pytest.mark.parametrize("raw", [False, True])
def test_a_mined_frame_is_known_again_both_rendered_and_raw(street, detector, tmp_path, raw):
    image = street[0].image
    mined = Prelabelled("drive", 0, to_grey(image), image, detector(image))
    write_prelabels(tmp_path / "mined", [mined], detector.checkpoint.classes, "edge")
    result = train(tmp_path / "mined", tmp_path / "run", raw=raw, **QUICK | {"steps": 1})
    seen = Checkpoint.load(result).trained_frames
    [rendered] = tmp_path.glob("mined/images/*")
    assert seen & fingerprints(rendered.name, mined.grey)
    assert seen & fingerprints("drive.mcap", image)
    assert not seen & fingerprints("drive.mcap", street[1].image)


def test_dropping_every_class_does_not_turn_frames_into_background(coco_folder, tmp_path):
    labels = LabelOptions({"person": "", "car": ""})
    with pytest.raises(InputError, match="drops every box"):
        train(coco_folder, tmp_path, labels=labels, checkpoint="edge", steps=1)


def test_two_exports_of_the_same_mined_frames_are_refused(street, detector, tmp_path):
    image = street[0].image
    mined = Prelabelled("drive", 0, to_grey(image), image, detector(image))
    write_prelabels(tmp_path / "mined", [mined], detector.checkpoint.classes, "edge")
    for name in ("monday", "tuesday"):
        (tmp_path / "mined" / name).mkdir()
        shutil.copy(tmp_path / "mined/coco.json", tmp_path / "mined" / name)
    with pytest.raises(InputError, match=r"monday.* and .*tuesday.* both label"):
        train(tmp_path / "mined", tmp_path / "run", checkpoint="edge", steps=1)
