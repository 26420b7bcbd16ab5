import shutil

import pytest
from samples import cli, write_coco

pytest.importorskip("rosbags")

from fleets import write_drive

from yolo_cr_ros.datasets.layouts import holds_labels, read_dataset
from yolo_cr_ros.fleet.jobs import file_versions
from yolo_cr_ros.fleet.recordings import find_recordings
from yolo_cr_ros.io.readers import open_source
from yolo_cr_ros.thermal.images import write_image


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def names(*inputs, **options):
    return [task.name for task in find_recordings(inputs, **options)]


def test_a_tree_of_every_kind(tmp_path):
    touch(tmp_path / "fleet", "split/split_0.db3", "split/split_1.db3", "lone/x.bag", "lone/y.MCAP")
    touch(tmp_path / "fleet", "ros2/metadata.yaml", "ros2/a.mcap", "ros2/b.mcap", "notes.txt")
    touch(tmp_path / "fleet", "clip10.MP4", "clip9.ts", "stills/day/1.png", "stills/night/1.tiff")
    touch(tmp_path / "fleet", ".partial-x/a.mcap", "lone/._x.bag", "gutted/metadata.yaml")
    (tmp_path / "fleet/lone/loop").symlink_to(tmp_path / "fleet")
    expected = "clip9.ts clip10.MP4 gutted lone/x.bag lone/y.MCAP ros2 split stills"
    assert names(tmp_path / "fleet") == [f"fleet/{name}" for name in expected.split()]


def test_the_same_name_twice_and_the_same_recording_twice(tmp_path):
    touch(tmp_path, "a/day/drive.mcap", "b/day/drive.mcap", "b/other.mp4")
    inputs = ["a/day/drive.mcap", "b/day/drive.mcap", "b/other.mp4", "a/../b/other.mp4"]
    found = names(*(tmp_path / each for each in inputs))
    assert found == ["a/day/drive.mcap", "b/day/drive.mcap", "other.mp4"]


def test_numbered_files_are_one_bag_only_if_they_follow_each_other(street, tmp_path):
    parts = {"whole": (street[:3], street[3:6]), "two": (street[:3], street[:3])}
    for folder, drives in parts.items():
        (tmp_path / folder).mkdir()
        for number, frames in enumerate(drives):
            bag = write_drive(tmp_path / f"{folder}{number}", frames)
            shutil.move(next(bag.glob("*.mcap")), tmp_path / folder / f"drive_{number}.mcap")
    assert names(tmp_path / "whole") == ["whole"]
    assert names(tmp_path / "two") == ["two/drive_0.mcap", "two/drive_1.mcap"]


def test_splits_are_one_data_set_and_neighbours_are_not(street, tmp_path):
    for name in ("set/train", "set/val", "more/day", "more/night"):
        write_coco(tmp_path / "all" / name, street[:1])
    write_drive(tmp_path / "all/more/bag", street[:1])
    found = names(tmp_path / "all", is_dataset=holds_labels)
    assert found == ["all/more/bag", "all/more/day", "all/more/night", "all/set"]


def test_labels_beside_their_images_are_one_data_set(street, tmp_path):
    write_coco(tmp_path / "export", street[:1], "json/coco.json", "images", prefix="")
    assert names(tmp_path / "export", is_dataset=holds_labels) == ["export"]


def test_bags_beside_a_labelled_test_folder_are_not_passed_over(street, tmp_path):
    write_coco(tmp_path / "fleet/test", street[:1])
    write_drive(tmp_path / "fleet/car/drive", street[:1])
    assert names(tmp_path / "fleet", is_dataset=holds_labels) == ["fleet", "fleet/car/drive"]


@pytest.mark.parametrize("command", ["eval --json", "detect --json", "detect --summary"])
def test_our_own_results_in_a_tree_are_not_labels(street, tmp_path, command):
    pytest.importorskip("scipy")
    name, option = command.split()
    bag = write_drive(tmp_path / "fleet/drive", street[:1])
    assert cli(name, bag, option, tmp_path / "fleet/result.json") == 0
    assert names(tmp_path / "fleet", is_dataset=holds_labels) == ["fleet/drive"]


def test_a_linked_folder_of_images_is_not_passed_over(tmp_path):
    for name in ("tree/a", "elsewhere"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "1.png").touch()
    (tmp_path / "tree/b").symlink_to(tmp_path / "elsewhere")
    tasks = find_recordings([tmp_path / "tree"])
    assert sum(open_source(task.path).count for task in tasks) == 2


def test_a_change_in_a_linked_folder_changes_the_version(tmp_path):
    touch(tmp_path, "tree/1.png", "elsewhere/2.png")
    (tmp_path / "tree/b").symlink_to(tmp_path / "elsewhere")
    before = file_versions(tmp_path / "tree")
    (tmp_path / "elsewhere/2.png").write_text("new")
    assert file_versions(tmp_path / "tree") != before


def test_a_data_set_may_be_made_of_linked_folders(street, tmp_path):
    write_image(tmp_path / "store/images/1.png", street[0].image)
    touch(tmp_path, "store/labels/1.txt", "set/classes.txt")
    (tmp_path / "store/labels/1.txt").write_text("0 0.5 0.5 0.1 0.1")
    (tmp_path / "set/classes.txt").write_text("person")
    for name in ("images", "labels"):
        (tmp_path / "set" / name).symlink_to(tmp_path / "store" / name)
    assert read_dataset([tmp_path / "set"], "val").box_counts == {"person": 1}
