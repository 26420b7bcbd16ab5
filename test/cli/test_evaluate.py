import json

import pytest
from samples import cli, write_coco

pytest.importorskip("faster_coco_eval")
pytest.importorskip("rosbags")

from yolo_cr_ros.detections import Detections
from yolo_cr_ros.io.bags.writing import write_bag


def scores(tmp_path, *arguments):
    assert cli("eval", *arguments, "--json", tmp_path / "scores.json", "--overwrite") == 0
    return json.loads((tmp_path / "scores.json").read_text())


def test_prints_core_ap50_first_and_writes_a_report_that_escapes_names(street, tmp_path, capsys):
    file = write_coco(tmp_path / "data", street[:3]) / "coco.json"
    file.write_text(file.read_text().replace('"car"', r'"<b>$\\car$"'))
    assert cli("eval", file.parent, "--out", tmp_path / "out") == 0
    assert capsys.readouterr().out.startswith("core AP50: ")
    assert (
        json.loads((tmp_path / "out/metrics.json").read_text())["classes"]["person"]["boxes"] == 9
    )
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert page.count("<img") == page.count('src="data:image/') >= 10
    assert all(title in page for title in ("Confusion matrix", "Training curves", "Worst misses"))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_bag_scores_exactly_as_its_folder(coco_folder, tmp_path, storage):
    assert cli("bag", coco_folder, tmp_path / "bag", "--storage", storage) == 0
    of_folder, of_bag = scores(tmp_path, coco_folder), scores(tmp_path, tmp_path / "bag")
    assert of_bag | {"notes": None} == of_folder | {"notes": None}
    assert of_bag["core_ap50"] > 80
    assert of_bag["tracking"]["id_switches"] == 0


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
    assert recorded["tracking"] == scores(tmp_path, tmp_path / "bag")["tracking"]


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
