import json

import cv2
import pytest
from samples import cli, json_lines

from yolo_cr_ros.io import writers
from yolo_cr_ros.thermal.rendering import to_grey


def test_an_image_prints_what_the_detector_finds(coco_folder, detector, street, capsys):
    assert cli("detect", coco_folder / "data/frame0.png") == 0
    line, found = json.loads(capsys.readouterr().out), detector(street[0].image)
    assert line["stamp_ns"] is None
    assert line["detections"] == [
        {"label": label, "score": score, "xyxy": xyxy} for xyxy, score, label, _ in found.rows()
    ]


def test_a_folder_with_odd_and_bad_files(street, tmp_path, caplog):
    (folder := tmp_path / "in/deeper").mkdir(parents=True)
    for name in ("a.PNG", "a.tiff"):
        cv2.imwrite(str(folder / name), street[0].image)
    cv2.imwrite(str(folder / "blank.png"), street[0].image * 0)
    for name in ("bad.jpg", "._a.png", "notes.txt"):
        (folder / name).write_text("rubbish")
    assert (
        cli("detect", tmp_path / "in", "--json", tmp_path / "out.jsonl", "--out", tmp_path / "out")
        == 0
    )
    lines = json_lines(tmp_path / "out.jsonl")
    assert [bool(line["detections"]) for line in lines] == [True, True, False]
    assert lines[2]["fault"].startswith("blank")
    assert len(list(tmp_path.glob("out/in.overlay/deeper/*.jpg"))) == 3
    assert "1 frames skipped" in caplog.text


@pytest.mark.parametrize("count", [3, 14])
def test_a_video(street, tmp_path, count):
    video = cv2.VideoWriter(
        str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 512)
    )
    for shot in street[:count]:
        video.write(cv2.cvtColor(to_grey(shot.image), cv2.COLOR_GRAY2BGR))
    video.release()
    assert cli("detect", tmp_path / "a.avi", "--json", tmp_path / "a.jsonl", "--out", tmp_path) == 0
    lines = json_lines(tmp_path / "a.jsonl")
    assert [line["stamp_ns"] for line in lines] == [number * 10**8 for number in range(count)]
    assert {each["id"] for each in lines[0]["detections"]} & {
        each["id"] for each in lines[-1]["detections"]
    }
    overlay = cv2.VideoCapture(str(tmp_path / "a.avi.overlay.mp4"))
    assert (overlay.get(cv2.CAP_PROP_FRAME_COUNT), overlay.get(cv2.CAP_PROP_FPS)) == (count, 10)


def test_nothing_is_overwritten_unasked_and_an_input_never(coco_folder, tmp_path):
    image, out = coco_folder / "data/frame0.png", tmp_path / "out.jsonl"
    out.write_text("precious")
    assert cli("detect", image, "--json", out) == 1
    assert out.read_text() == "precious"
    assert cli("detect", image, "--json", out, "--overwrite") == 0
    assert cli("detect", image, "--json", image, "--overwrite") == 1
    assert cli("detect", coco_folder, "--json", image, "--overwrite") == 1


def test_an_interrupted_run_leaves_nothing(coco_folder, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(writers, "draw_overlay", interrupt)
    assert cli("detect", coco_folder, "--json", tmp_path / "out.jsonl", "--out", tmp_path) == 130
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("missing.png", "no such file"),
        ("bad.png", "nothing usable"),
        ("bad.mp4", "not an image"),
        ("empty", "no images"),
    ],
)
def test_unusable_input_is_an_error(tmp_path, capsys, name, reason):
    (tmp_path / "empty").mkdir()
    for bad in ("bad.png", "bad.mp4"):
        (tmp_path / bad).write_text("rubbish")
    assert cli("detect", tmp_path / name) == 1
    assert reason in capsys.readouterr().err


def test_one_bad_input_does_not_cost_the_others_their_results(coco_folder, tmp_path):
    (tmp_path / "bad.png").write_text("rubbish")
    inputs = [coco_folder / "data/frame0.png", tmp_path / "bad.png"]
    assert cli("detect", *inputs, "--json", tmp_path / "out.jsonl") == 1
    assert len(json_lines(tmp_path / "out.jsonl")) == 1
