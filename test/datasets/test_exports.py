"""The same two frames and three boxes, as each tool exports them."""

import json

import cv2
import numpy as np
import pytest

from yolo_cr_ros import InputError
from yolo_cr_ros.class_names import parse_class_map
from yolo_cr_ros.datasets.layouts import holds_labels, read_dataset
from yolo_cr_ros.datasets.options import LabelOptions

IMAGE = None  # in a tree, stands for a picture of 200x100
BOXES = [[("person", 20, 10, 60, 70), ("car", 100, 50, 180, 90)], [("person", 40, 10, 80, 70)]]
YOLO = ["0 .2 .4 .2 .6\n1 .7 .7 .4 .4\n", "0 .3 .4 .2 .6\n"]
TRACKED_YOLO = ["0 .2 .4 .2 .6 0\n1 .7 .7 .4 .4 1\n", "0 .3 .4 .2 .6 0\n"]
NAMES = "Pedestrian\nCars\n"
MOT = "1,1,20,10,40,60,1,1,1\n1,2,100,50,80,40,1,2,1\n2,1,40,10,40,60,1,1,1\n"


def write(root, tree):
    for name, content in tree.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is IMAGE:
            cv2.imwrite(str(path), np.zeros((100, 200), np.uint8))
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))
    return root


def pair(pattern, contents=(IMAGE, IMAGE), first=0):
    return {pattern.format(number): each for number, each in enumerate(contents, first)}


def coco(pattern, **extra):
    return {
        "categories": [{"id": 0, "name": "car"}, {"id": 1, "name": "People"}],
        "images": [
            {"id": n, "file_name": pattern.format(n), "width": 200, "height": 100} for n in (1, 0)
        ],
        "annotations": [
            {"image_id": n, "category_id": int(label == "person"), "bbox": [x, y, r - x, b - y]}
            | extra
            for n, boxes in enumerate(BOXES)
            for label, x, y, r, b in boxes
        ],
    }


def voc(head="", shift=0, inside=""):
    def element(label, *xyxy):
        tags = ("xmin", "ymin", "xmax", "ymax")
        edges = "".join(f"<{t}>{v + shift}</{t}>" for t, v in zip(tags, xyxy, strict=True))
        return f"<object><name>{label}</name>{inside}<bndbox>{edges}</bndbox></object>"

    return [
        f"<annotation>{head.format(n)}{''.join(element(*box) for box in boxes)}</annotation>"
        for n, boxes in enumerate(BOXES)
    ]


def studio_regions(number):
    size = {"original_width": 200, "original_height": 100}
    return [
        (
            size,
            {"x": x / 2, "y": y, "width": (r - x) / 2, "height": b - y, "rectanglelabels": [name]},
        )
        for name, x, y, r, b in BOXES[number]
    ]


def studio_task(number):
    result = [size | {"value": value} for size, value in studio_regions(number)]
    return {
        "annotations": [{"was_cancelled": False, "result": result}],
        "data": {"photo": f"/data/upload/3/{'fa'[number]}1b2c3d4-my%20{number}.png"},
    }


def labelme(number):
    shapes = [{"label": name, "points": [[r, b], [x, y]]} for name, x, y, r, b in BOXES[number]]
    return {"shapes": shapes, "imagePath": "C:\\elsewhere.png"}


CVAT_IMAGES = """<annotations>
<image name="a/0.png" subset="Train" width="200" height="100"><tag label="night"/>
  <box label="person" xtl="10" ytl="20" xbr="70" ybr="60" rotation="90"/>
  <polygon label="car" points="100,50;180,60;120,90"/></image>
<image name="a/1.png" subset="Train"><ellipse label="person" cx="60" cy="40" rx="20" ry="30"/>
</image><image name="a/0.png" subset="Test"/></annotations>"""
CVAT_VIDEO = """<annotations><track id="0" label="person">
  <box frame="0" outside="0" xtl="20" ytl="10" xbr="60" ybr="70"/>
  <box frame="1" outside="0" xtl="40" ytl="10" xbr="80" ybr="70"/></track>
<track id="1" label="car"><box frame="0" outside="0" xtl="100" ytl="50" xbr="180" ybr="90"/>
  <box frame="1" outside="1" xtl="100" ytl="50" xbr="180" ybr="90"/></track></annotations>"""
ROBOFLOW_FOLDERS = {
    **pair("train/images/{}_png.rf.0f.jpg"),
    **pair("train/labels/{}_png.rf.0f.txt", YOLO),
    "valid/images/0.jpg": IMAGE,
}

EXPORTS = {
    "Colab's paths": {
        "data.yaml": "train: /content/Night-1/train/images\nnames: [person, car]",
        **ROBOFLOW_FOLDERS,
    },
    "Windows paths": {
        "night.yaml": "path: D:\\sets\\Night-1\ntrain: train\\images\nnames: [person, car]",
        **ROBOFLOW_FOLDERS,
    },
    "a list of another machine's files": {
        "data.yaml": "train: /home/x/train.txt\nnames: [person, car]",
        "train.txt": "/home/x/images/train/1.png\r\n/home/x/images/train/0.png\r\n",
        **pair("images/train/{}.png"),
        **pair("labels/train/{}.txt", YOLO),
    },
    "YOLO with keypoints": {
        "data.yaml": "train: .\nkpt_shape: [1, 2]\nnames: [person, car]",
        **pair("{}.png"),
        **pair("{}.txt", [text.replace("\n", " 0 0\n") for text in YOLO]),
    },
    "CVAT, Ultralytics YOLO with tracks": {
        "data.yaml": "Train: Train.txt\nnames:\n  0: person\n  1: car\npath: .\n",
        "Train.txt": "data/images/Train/frame_000000.png\ndata/images/Train/frame_000001.png\n",
        **pair("images/Train/frame_00000{}.PNG"),
        **pair("labels/Train/frame_00000{}.txt", TRACKED_YOLO),
    },
    "CVAT, YOLO 1.1": {
        "obj.data": "classes = 2\nnight = data/night.txt\nnames = data/obj.names\nbackup = backup/",
        "obj.names": NAMES,
        "night.txt": "data/obj_night_data/0.jpg\ndata/obj_night_data/1.jpg\n",
        **pair("obj_night_data/{}.png"),
        **pair("obj_night_data/{}.txt", YOLO),
    },
    "CVAT, COCO": {
        "annotations/instances_default.json": coco("{}.png", attributes={"rotation": 180}),
        **pair("images/default/{}.png"),
    },
    "CVAT for images": {"annotations.xml": CVAT_IMAGES, **pair("images/Train/a/{}.png")},
    "CVAT for video": {"annotations.xml": CVAT_VIDEO, **pair("images/frame_00000{}.PNG")},
    "CVAT, MOT": {"gt/gt.txt": MOT, "gt/labels.txt": NAMES, **pair("img1/frame_00000{}.PNG")},
    "MOTChallenge": {
        "train/a/gt/gt.txt": MOT.replace(",2,1\n", ",3,1\n") + "2,9,0,0,9,9,0,9,1\n",
        **pair("train/a/img1/00000{}.jpg", first=1),
    },
    "Label Studio, COCO": {
        "result.json": coco("../../label-studio/media/upload/3/{0}f{0}a2b3c-{0}.png"),
        **pair("images/{0}f{0}a2b3c-{0}.png"),
    },
    "Label Studio, YOLO": {
        "classes.txt": NAMES,
        "notes.json": {"categories": [{"id": 0, "name": "Pedestrian"}]},
        **dict.fromkeys(["images/ffffffff-0.png", "images/aaaaaaaa-1.png"], IMAGE),
        **dict(zip(["labels/ffffffff-0.txt", "labels/aaaaaaaa-1.txt"], YOLO, strict=True)),
    },
    "Label Studio, YOLO with the user's own images": {
        "classes.txt": NAMES,
        **pair("images/{}.png"),
        **dict(zip(["labels/ffffffff-0.txt", "labels/aaaaaaaa-1.txt"], YOLO, strict=True)),
    },
    "Label Studio, JSON": {
        "project-3.json": [studio_task(1), studio_task(0), {"data": {"photo": "2.png"}}],
        **pair("images/my {}.png"),
    },
    "Label Studio, JSON-MIN": {
        "project-3.json": [
            {"image": f"{n}.png", "annotation_id": n, "box": [a | b for a, b in studio_regions(n)]}
            for n in (0, 1)
        ],
        **pair("{}.png"),
    },
    "labelImg, YOLO": {"classes.txt": NAMES, **pair("{}.png"), **pair("{}.txt", YOLO)},
    "labelImg, VOC, renamed": {
        **pair("{}.png"),
        **pair("{}.xml", voc("<filename>1.png</filename>")),
    },
    "Pascal VOC": {
        "ImageSets/Main/train.txt": "0\n1\n",
        "ImageSets/Main/val.txt": "2\n",
        **pair("JPEGImages/{}.jpg", [IMAGE] * 3),
        **pair("Annotations/{}.xml", [*voc(), "<annotation/>"]),
    },
    "VOC named apart from its images": {
        **pair("images/ir{}.png"),
        **pair("annotations/{}.xml", voc("<filename>ir{}.png</filename>")),
    },
    "VOC with only the images split": {
        **pair("infrared/train/{}.jpg"),
        **pair("visible/train/{}.jpg"),
        "infrared/test/2.jpg": IMAGE,
        **pair("Annotations/{}.xml", [*voc(), "<annotation/>"]),
    },
    "Roboflow, VOC": {
        **pair("train/{}_png.rf.0f.jpg"),
        **pair(
            "train/{}_png.rf.0f.xml", voc("<source><database>roboflow.com</database></source>", 1)
        ),
        "valid/0.xml": "<annotation></annotation>",
    },
    "Roboflow, Darknet": {
        "train/_darknet.labels": NAMES,
        **pair("train/{}.jpg"),
        **pair("train/{}.txt", YOLO),
    },
    "Roboflow, CSV": {
        "train/_annotations.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n\n"
        "0.jpg,200,100,person,20,10,60,70\n0.jpg,200,100,car,100,50,180,90\n"
        "1.jpg,200,100,person,40,10,80,70\n",
        **pair("train/{}.jpg"),
    },
    "LabelMe": {**pair("{}.png"), **pair("{}.json", [labelme(0), labelme(1)])},
}


def assert_has_the_boxes(dataset):
    assert [frame.truth.labels for frame in dataset.frames] == [("person", "car"), ("person",)]
    for frame, boxes in zip(dataset.frames, BOXES, strict=True):
        np.testing.assert_allclose(frame.truth.xyxy, [box[1:] for box in boxes], atol=1e-6)
        assert not frame.truth.crowd.any()
        assert "visible" not in frame.path.parts


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_boxes(tmp_path, monkeypatch, name):
    root = write(tmp_path / "export", EXPORTS[name])
    assert holds_labels(root)
    assert_has_the_boxes(read_dataset([root], "train"))
    assert_has_the_boxes(read_dataset([tmp_path], "train"))
    monkeypatch.chdir(root)
    assert_has_the_boxes(read_dataset([type(root)(".")], "train"))


@pytest.mark.parametrize(
    "name", ["CVAT, Ultralytics YOLO with tracks", "CVAT for video", "CVAT, MOT", "MOTChallenge"]
)
def test_video_exports_keep_tracks_and_order(tmp_path, name):
    first, second = read_dataset([write(tmp_path, EXPORTS[name])], "train").frames
    assert first.truth.tracks[0] == second.truth.tracks[0] != first.truth.tracks[1]
    assert first.sequence == second.sequence
    assert second.video_position == (first.sequence, first.video_position[1] + 1)


def test_one_splits_folder_takes_its_names_from_above(tmp_path):
    assert_has_the_boxes(read_dataset([write(tmp_path, EXPORTS["Colab's paths"]) / "train"], "val"))


def test_clips_are_sequences_of_their_own_that_share_their_classes(tmp_path):
    write(tmp_path / "a", EXPORTS["CVAT, MOT"] | {"seqinfo.ini": "[Sequence]\nframeRate=9\n"})
    write(tmp_path / "b", EXPORTS["CVAT, MOT"] | {"gt/gt.txt": "1,1,20,10,40,60,0,1,1"})
    frames = read_dataset([tmp_path], "val").frames
    assert len({frame.sequence for frame in frames}) == 2
    assert frames[0].place.rate == 9
    assert frames[2].truth.crowd.tolist() == [True]
    assert frames[3].labels_class("car")
    assert not holds_labels(tmp_path)


def test_a_missing_split_never_takes_anothers_images(tmp_path):
    config = "train: /x/images/train\nval: /x/valid/images\nnames: [person, car]"
    tree = EXPORTS["a list of another machine's files"] | {"data.yaml": config}
    with pytest.raises(InputError, match="/x/valid/images"):
        read_dataset([write(tmp_path, tree)], "val")


def test_a_difficult_object_is_neither_hit_nor_miss(tmp_path):
    write(tmp_path, {**pair("{}.png"), **pair("{}.xml", voc(inside="<difficult>1</difficult>"))})
    assert read_dataset([tmp_path], "val").frames[0].truth.crowd.all()


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("CVAT, MOT", {"gt/gt.txt": "1;1;20,5;10;40;60"}, "gt.txt, line 1: expected"),
        ("CVAT, MOT", {"gt/gt.txt": "1,1,20,10,40,60,1,3,1"}, "class 3 is not named"),
        ("Pascal VOC", {"Annotations/1.xml": "<annotation><obj"}, "1.xml is not a valid Pascal"),
        ("Pascal VOC", {"Annotations/1.xml": voc()[0].replace("xmin", "x")}, "xmin' is missing"),
        ("CVAT for video", {"annotations.xml": CVAT_VIDEO[:99]}, "not a valid CVAT file"),
        (
            "CVAT, COCO",
            {"annotations/instances_default.json": coco("x{}.png")},
            "with their images",
        ),
        ("Roboflow, VOC", {"train/0_png.rf.0f.xml": "<annotation>"}, "not a valid Pascal"),
    ],
)
def test_a_broken_export_is_named(tmp_path, name, change, reason):
    with pytest.raises(InputError, match=reason):
        read_dataset([write(tmp_path, EXPORTS[name] | change)], "train")


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("Pedestrian = Walker", {"walker": 2, "car": 1}),
        ("person=walker,car=bicycle,", {"walker": 2, "bike": 1}),
        ("cars=", {"person": 2}),
    ],
)
def test_a_class_map(tmp_path, text, counts):
    options = LabelOptions(parse_class_map([text]))
    dataset = read_dataset([write(tmp_path, EXPORTS["labelImg, YOLO"])], "val", options)
    assert dataset.box_counts == counts
    assert dataset.declared == set(counts)


@pytest.mark.parametrize("text", ["walker", "a=b=c", "=person", "a=b,A=c"])
def test_a_bad_class_map(text):
    with pytest.raises(InputError, match="--class-map"):
        parse_class_map([text])


def test_only_the_last_of_a_tasks_annotations_counts(tmp_path):
    """JSON-MIN has a row for each annotation, the newest first."""
    tree = EXPORTS["Label Studio, JSON-MIN"]
    rows = [row | {"annotation_id": 10 + n} for n, row in enumerate(tree["project-3.json"])]
    earlier = {"image": "1.png", "annotation_id": 9}
    write(tmp_path, tree | {"project-3.json": [*rows, earlier]})
    assert_has_the_boxes(read_dataset([tmp_path], "train"))


def test_an_image_that_coco_lists_twice_is_refused(tmp_path):
    write(tmp_path, {"result.json": coco("0.png"), "0.png": IMAGE})
    with pytest.raises(InputError, match=r"0\.png is listed twice"):
        read_dataset([tmp_path], "train")


@pytest.mark.parametrize("name", ["Label Studio, JSON", "Label Studio, JSON-MIN", "Roboflow, CSV"])
def test_a_resized_image_is_left_out(tmp_path, name):
    image = next(path for path, content in EXPORTS[name].items() if content is IMAGE)
    cv2.imwrite(str(write(tmp_path, EXPORTS[name]) / image), np.zeros((50, 100), np.uint8))
    dataset = read_dataset([tmp_path], "train")
    assert len(dataset.frames) == 1
    assert "1 images of another size" in dataset.summary()


def test_a_tables_width_and_height_may_be_the_boxes(tmp_path):
    table = "filename,width,height,class,xmin,ymin,xmax,ymax\n0.jpg,40,60,person,20,10,60,70\n"
    write(tmp_path, {"boxes.csv": table, "0.jpg": IMAGE})
    assert read_dataset([tmp_path], "train").box_counts == {"person": 1}


@pytest.mark.parametrize("name", ["Classes.txt", "Labels/CLASSES.TXT", "Labels/obj.names"])
def test_the_list_of_classes_is_found_in_any_letter_case(tmp_path, name):
    write(tmp_path, {name: NAMES, **pair("images/{}.png"), **pair("Labels/{}.txt", YOLO)})
    for source in (tmp_path / name, tmp_path):
        assert_has_the_boxes(read_dataset([source], "train"))


def test_a_label_file_may_differ_from_its_image_in_letter_case(tmp_path):
    labels = dict(zip(["labels/IR0.txt", "labels/ir1.txt"], YOLO, strict=True))
    write(tmp_path, {"classes.txt": NAMES, **pair("images/IR{}.png"), **labels})
    assert_has_the_boxes(read_dataset([tmp_path], "train"))
