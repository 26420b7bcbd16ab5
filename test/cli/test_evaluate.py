import hashlib
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from samples import cli, write_coco

pytest.importorskip("scipy")
pytest.importorskip("rosbags")

from vehicle_bags import TOP, camera_info

from yolo_cr_ros.datasets.frames import fingerprints
from yolo_cr_ros.datasets.options import LabelOptions
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.evaluation.gates import Gate, named_figures
from yolo_cr_ros.fleet.evaluating import RecordedJob
from yolo_cr_ros.fleet.jobs import Task
from yolo_cr_ros.io.bags.types import ros2_types
from yolo_cr_ros.io.bags.writing import write_bag
from yolo_cr_ros.io.street import Crossing
from yolo_cr_ros.io.truth import Truth
from yolo_cr_ros.model.checkpoint import Checkpoint, locate
from yolo_cr_ros.settings import CameraSettings, MountSettings
from yolo_cr_ros.thermal.rendering import to_grey


def scores(tmp_path, *arguments):
    assert cli("eval", *arguments, "--json", tmp_path / "scores.json", "--overwrite") == 0
    return json.loads((tmp_path / "scores.json").read_text())


def test_prints_core_ap50_first_and_writes_a_report_that_escapes_names(street, tmp_path, capsys):
    file = write_coco(tmp_path / "data", street[:3]) / "coco.json"
    file.write_text(file.read_text().replace('"car"', r'"<b>$\\car$"'))
    assert cli("eval", file.parent, "--out", tmp_path / "out", "--confidence", 1) == 0
    assert capsys.readouterr().out.startswith("core AP50: ")
    assert (
        json.loads((tmp_path / "out/metrics.json").read_text())["classes"]["person"]["boxes"] == 9
    )
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert page.count("<img") == page.count('src="data:image/') >= 10
    assert all(title in page for title in ("Confusion matrix", "Miss rate", "Worst misses"))
    assert hashlib.sha256(locate("edge").read_bytes()).hexdigest() in page
    assert "confidence=1.0" in page


def test_the_json_names_the_checkpoint_its_hash_and_the_settings(coco_folder, tmp_path):
    summary = scores(tmp_path, coco_folder, "--iou", 0.6, "--class-confidence", "car=0.7")
    assert summary["model"]["checkpoint"] == "edge"
    assert summary["model"]["sha256"] == hashlib.sha256(locate("edge").read_bytes()).hexdigest()
    assert summary["model"]["thresholds"]["car"] == 0.7
    assert summary["settings"]["iou"] == 0.6


def test_a_class_that_is_lacking_or_left_out_is_named_and_in_no_mean(coco_folder, tmp_path, capsys):
    person = scores(tmp_path, coco_folder)["classes"]["person"]["ap50"]
    left_out = scores(tmp_path, coco_folder, "--classes", "person")
    assert "--classes leaves it out: car" in capsys.readouterr().out
    lacking = scores(tmp_path, coco_folder, "--class-map", "car=tram")
    assert "the model lacks it: tram" in capsys.readouterr().out
    for summary in (left_out, lacking):
        assert summary["core_ap50"] == summary["map50"] == pytest.approx(person)
        assert list(summary["tracking"]["classes"]) == ["person"]
    assert lacking["classes"]["tram"]["ap50"] is None

    assert cli("eval", coco_folder, "--class-map", "car=tram,person=elk") == 1
    assert "--class-map" in capsys.readouterr().err


def test_requirements_have_an_exit_status_of_their_own(coco_folder, tmp_path, capsys):
    met = ["--require", "Pedestrian.recall >= 10%", "--require", "id_switches<50"]
    met += ["--require", "recordings.0.core AP50>1", "--require", "drive.blind_frames==0"]
    assert cli("eval", coco_folder, *met, "--require", "causes.blank==0") == 0
    unmet = ["--require", "core_ap50>100", "--require", "dog.recall>=0"]
    assert cli("eval", coco_folder, *met, *unmet, "--json", tmp_path / "gated.json") == 3
    gates = json.loads((tmp_path / "gated.json").read_text())["gates"]
    assert [gate["passed"] for gate in gates] == [True] * 4 + [False] * 2
    assert "failed: core_ap50>100" in capsys.readouterr().err
    assert cli("eval", coco_folder, "--require", "person.recal>=80") == 1
    assert "did you mean 'recall'" in capsys.readouterr().err


def test_against_shows_a_class_that_was_lost(coco_folder, tmp_path):
    edge = Checkpoint.load("edge")
    forgotten = edge.calibration | {"car": replace(edge.calibration["car"], learned=False)}
    replace(edge, calibration=forgotten).save(tmp_path / "new.safetensors")
    options = ["--checkpoint", tmp_path / "new.safetensors", "--against", "edge"]
    gate = ["--require", "against.car.recall.change>=-1"]
    assert cli("eval", coco_folder, *options, *gate, "--out", tmp_path / "out") == 3

    summary = json.loads((tmp_path / "out/metrics.json").read_text())
    against = summary["against"]
    assert against["model"]["checkpoint"] == "edge"
    assert against["classes"]["car"]["recall"]["change"] < -50
    assert against["classes"]["person"]["recall"]["change"] == 0
    assert {each["label"] for each in against["lost_objects"]} == {"car"}
    assert len(against["lost_objects"]) < against["classes"]["car"]["lost"]  # each object once
    assert "Lost by the new model</h2>" in (tmp_path / "out/report.html").read_text()
    for name, _ in named_figures(summary):
        if not name.startswith("against.model") and not name.endswith("by_range"):
            Gate.parse(f"{name}>=0")


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_bag_scores_exactly_as_its_folder(coco_folder, tmp_path, storage):
    assert cli("bag", coco_folder, tmp_path / "bag", "--storage", storage) == 0
    of_folder, of_bag = scores(tmp_path, coco_folder), scores(tmp_path, tmp_path / "bag")
    names = dict.fromkeys(["notes", "recordings"])
    assert of_bag | names == of_folder | names
    assert of_bag["core_ap50"] > 80
    assert of_bag["tracking"]["id_switches"] == 0


def test_recall_by_range_of_a_detector_and_of_a_recorded_topic(tmp_path):
    with write_bag(tmp_path / "bag") as bag:
        info = ros2_types().serialize_cdr(camera_info(512 - TOP), "sensor_msgs/msg/CameraInfo")
        bag.raw("/camera_info", "sensor_msgs/msg/CameraInfo", 1, info)
        for frame in map(Crossing().frame, [0, 20, 21, 95, 96, 97]):  # 31, 27 and 12 m ahead
            people = [box for box in frame.truth.boxes() if box.label == "person"]
            [walker] = sorted(people, key=lambda box: box.xyxy[3])[-1:]
            truth = Truth.of([walker._replace(xyxy=np.subtract(walker.xyxy, [0, TOP] * 2))])
            bag.image(replace(frame, image=frame.image[TOP:]))
            bag.truth(frame, truth)
            bag.detections(frame, Detections(truth.xyxy, [0.9], ["person"]))
    assert scores(tmp_path, tmp_path / "bag")["classes"]["person"]["by_range"] is None
    for options in ([], ["--detections-topic", "/detections"]):
        summary = scores(tmp_path, tmp_path / "bag", "--camera-height", 1.5, *options)
        bands = summary["classes"]["person"]["by_range"]
        assert [band["boxes"] for band in bands.values()] == [0, 3, 2, 1, 0]
        assert bands["10-20"]["recall"] == 100


def test_our_own_recorded_detections(coco_folder, tmp_path):
    assert cli("bag", coco_folder, tmp_path / "bag") == 0
    assert cli("detect", tmp_path / "bag", "--bag", tmp_path / "found") == 0
    recorded = scores(
        tmp_path,
        tmp_path / "bag",
        "--detections-bag",
        tmp_path / "found",
        "--out",
        tmp_path / "report",
    )
    live = scores(tmp_path, tmp_path / "bag")["tracking"]["detections"]
    assert {key: recorded["tracking"][key] for key in live} == live


def test_frames_without_an_answer_are_misses(street, tmp_path):
    with write_bag(tmp_path / "bag") as bag:
        for number, shot in enumerate(street[:8]):
            bag.truth(shot, shot.truth)
            if number % 2:
                bag.detections(
                    shot,
                    Detections(
                        shot.truth.xyxy, shot.truth.xyxy[:, 0] / 640, list(shot.truth.labels)
                    ),
                )
    summary = scores(
        tmp_path,
        tmp_path / "bag",
        "--detections-topic",
        "/detections",
        "--out",
        tmp_path / "report",
    )
    assert summary["classes"]["car"]["recall"] == 50
    assert summary["core_ap50"] == pytest.approx(50, abs=1)
    assert "4 got no answer" in summary["notes"][0]


def test_another_library_reads_our_bag(coco_folder, tmp_path):
    reader = pytest.importorskip("mcap.reader")
    assert cli("bag", coco_folder, tmp_path / "bag") == 0
    with (tmp_path / "bag/bag.mcap").open("rb") as file:
        topics = [channel.topic for _, channel, _ in reader.make_reader(file).iter_messages()]
    assert topics == ["/image", "/ground_truth"] * 12


def test_overwrite_replaces_a_bag_but_no_other_folder(coco_folder, tmp_path):
    (tmp_path / "holiday.txt").touch()
    assert cli("bag", coco_folder, tmp_path, "--overwrite") == 1
    assert [
        cli("bag", coco_folder, tmp_path / "bag", *flag) for flag in ([], [], ["--overwrite"])
    ] == [0, 1, 0]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bag", "holiday.txt"]


def test_odd_letters_in_class_names_and_an_ascii_terminal(street, tmp_path, monkeypatch):
    file = write_coco(tmp_path / "data", street[:1]) / "coco.json"
    text = file.read_text().replace('"person"', r'"\uff30eople\u0000"')
    file.write_text(text.replace('"car"', r'"v\u00e9lo\u001b"'))
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr("sys.stdout", terminal)
    assert list(scores(tmp_path, file)["classes"]) == ["person", "v\u00e9lo"]
    assert rb"v\xe9lo." in terminal.buffer.getvalue()


def test_a_picture_stacked_on_temperatures_is_scored_and_shown(street, tmp_path):
    picture = np.dstack([to_grey(street[0].image)] * 3)
    stacked = np.vstack([picture, np.full_like(picture, (255, 0, 0))])
    data = write_coco(tmp_path / "data", [replace(street[0], image=stacked)])
    shipped = Checkpoint.load("edge")
    seen = frozenset(fingerprints("mined.png", picture))  # `mine` writes frames cropped
    replace(shipped, trained_frames=seen).save(tmp_path / "tuned.safetensors")
    options = ["--checkpoint", tmp_path / "tuned.safetensors", "--class-confidence", "car=1"]
    summary = scores(tmp_path, data, "--crop-bottom", 512, "--out", tmp_path / "out", *options)
    assert summary["classes"]["person"]["recall"] > 0
    assert summary["frames_trained_on"] == 1
    assert "Worst misses" in (tmp_path / "out/report.html").read_text()


def test_a_topic_is_scored_though_its_frames_are_in_false_colour(street, tmp_path):
    shot = replace(street[0], image=np.full((512, 640, 3), (255, 0, 0), np.uint8))
    with write_bag(tmp_path / "bag") as bag:
        bag.image(shot)
        bag.truth(shot, shot.truth)
        bag.detections(shot, Detections.empty())
    job = RecordedJob(
        (), CameraSettings(), MountSettings(), LabelOptions(), "/detections", None, (), crops=True
    )
    assert job.run([], Task(tmp_path / "bag", "bag"), tmp_path).figures["map50"] == 0


def test_what_a_topics_model_was_trained_on_is_unknown(street, tmp_path):
    with write_bag(tmp_path / "bag") as bag:
        bag.truth(street[0], street[0].truth)
        bag.detections(street[0], Detections.empty())
    options = ["--detections-topic", "/detections", "--require", "frames_trained_on==0"]
    assert cli("eval", tmp_path / "bag", *options) == 3


def test_pooling_does_not_hide_what_was_left_out(street, tmp_path, capsys):
    for name in "ab":
        write_coco(tmp_path / name, street[:2])
    (tmp_path / "b/data/frame1.png").unlink()
    assert cli("eval", tmp_path / "a", tmp_path / "b") == 0
    assert "1 missing images" in capsys.readouterr().out
