import json
import time

import cv2
import numpy as np
import pytest
from foreign_files import write_video
from samples import cli, json_lines

from yolo_cr_ros.cli.options import check_outputs
from yolo_cr_ros.fleet.jobs import Model
from yolo_cr_ros.io import writers
from yolo_cr_ros.thermal.images import write_image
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


@pytest.mark.parametrize(
    "words", ["detect --json folder", "detect --out file", "eval --json folder", "eval --out file"]
)
def test_an_output_of_the_wrong_kind_is_refused_before_the_work(
    coco_folder, tmp_path, monkeypatch, capsys, words
):
    pytest.importorskip("matplotlib")
    command, option, name = words.split()
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    monkeypatch.setattr(Model, "open", lambda *_: pytest.fail("the work began"))
    assert cli(command, coco_folder, option, tmp_path / name, "--overwrite") == 1
    assert f"{name} is a {name}" in capsys.readouterr().err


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


def test_bad_inputs_do_not_cost_the_others_their_results(coco_folder, tmp_path, capsys, caplog):
    bad = [tmp_path / name for name in ("a.png", "b.mp4", "c.mcap", "d.npy", "e.seq", "missing")]
    for path in bad[:-1]:
        path.write_text("rubbish")
    inputs = [*bad[:3], coco_folder / "data/frame0.png", *bad[3:]]
    out = tmp_path / "out"
    assert cli("detect", *inputs, "--json", out / "found.jsonl", "--out", out) == 1
    assert len(json_lines(out / "found.jsonl")) == 1
    assert {path.name for path in out.iterdir()} == {"found.jsonl", "frame0.png.overlay.jpg"}
    said = capsys.readouterr().err + caplog.text
    assert all(str(path) in said for path in bad)


def test_deep_video_and_stacks_give_the_boxes_of_their_images(street, tmp_path):
    images = [frame.image for frame in street[:4]]
    for number, image in enumerate(images):
        write_image(tmp_path / f"pngs/{number}.png", image)
    write_video(tmp_path / "a.mkv", images)
    cv2.imwritemulti(str(tmp_path / "a.tiff"), images)
    np.save(tmp_path / "a.npy", images)
    inputs = [tmp_path / name for name in ("pngs", "a.tiff", "a.npy", "a.mkv")]
    assert cli("detect", *inputs, "--json", tmp_path / "out.jsonl", "--out", tmp_path / "out") == 0
    lines = json_lines(tmp_path / "out.jsonl")
    boxes = [[each["xyxy"] for each in line["detections"]] for line in lines]
    assert len(boxes) == 16 and all(boxes)
    assert boxes[:4] == boxes[4:8] == boxes[8:12]
    assert boxes[12] == boxes[0], "later frames of a video share a tone curve"
    assert [line.get("page") for line in lines[3:6]] == [None, 0, 1]
    assert len(list(tmp_path.glob("out/a.tiff.overlay/*.jpg"))) == 4


def test_a_bag_of_crushed_jpegs_says_to_use_png(street, tmp_path, capsys):
    pytest.importorskip("rosbags")
    from yolo_cr_ros.io.bags.types import COMPRESSED_IMAGE, ros2_types
    from yolo_cr_ros.io.bags.writing import write_bag

    types = ros2_types().types
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](1, 0), "camera")
    jpeg = cv2.imencode(".jpg", (street[0].image // 257).astype(np.uint8))[1].ravel()
    message = types[COMPRESSED_IMAGE](header, "mono16; jpeg compressed mono8", jpeg)
    with write_bag(tmp_path / "bag") as bag:
        cdr = ros2_types().serialize_cdr(message, COMPRESSED_IMAGE)
        bag.raw("/image/compressed", COMPRESSED_IMAGE, 1, cdr)
    assert cli("detect", tmp_path / "bag") == 1
    printed = capsys.readouterr()
    assert not printed.out and "PNG" in printed.err


@pytest.mark.parametrize(("option", "name"), [("--json", "results/a.jsonl"), ("--out", "results")])
def test_no_output_may_lie_in_the_bag_that_would_replace_it(street, tmp_path, capsys, option, name):
    pytest.importorskip("rosbags")
    from yolo_cr_ros.io.bags.writing import write_bag

    with write_bag(tmp_path / "drive") as bag:
        bag.image(street[0])
    outputs = ["--bag", tmp_path / "results", option, tmp_path / name]
    assert cli("detect", tmp_path / "drive", *outputs) == 1
    assert "inside" in capsys.readouterr().err
    assert not (tmp_path / "results").exists()


def test_checking_outputs_does_not_pair_each_with_every_input(tmp_path):
    images = [tmp_path / f"{number}.png" for number in range(1000)]
    started = time.process_time()
    check_outputs([image.with_suffix(".jpg") for image in images], images, overwrite=False)
    assert time.process_time() - started < 2
