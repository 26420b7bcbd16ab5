import numpy as np
import pytest
from foreign_files import write_video
from samples import cli, write_coco

from yolo_cr_ros import InputError
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.datasets.options import LabelOptions
from yolo_cr_ros.datasets.playback import open_labelled
from yolo_cr_ros.thermal.images import read_image
from yolo_cr_ros.tracking.tracker import MEMORY_SECONDS


@pytest.fixture
def two_drives(tmp_path, street):
    write_coco(tmp_path / "drives/a", street[:3])
    write_coco(tmp_path / "drives/b", street[3:6])
    return tmp_path / "drives"


def test_the_pause_between_sequences_ends_tracks(two_drives):
    gaps = np.diff([frame.stamp_ns for frame in open_labelled(two_drives, "val")]) / 1e9
    assert (gaps > MEMORY_SECONDS).tolist() == [False, False, True, False, False]


def test_a_labelled_bag_is_the_data_set_that_it_was_made_from(tmp_path, two_drives, street):
    pytest.importorskip("rosbags")
    assert cli("bag", two_drives, tmp_path / "bag") == 0
    options = LabelOptions({"car": "van"})
    frames = read_dataset([tmp_path / "bag"], "train", options, allow_unlabelled=True).frames
    for frame, original in zip(frames, street[:6], strict=True):
        np.testing.assert_array_equal(read_image(frame.path), original.image)
        np.testing.assert_allclose(frame.truth.xyxy, original.truth.xyxy)
    assert frames[0].labelled == {"person", "van"}
    assert [frame.sequence == frames[0].sequence for frame in frames] == [True] * 3 + [False] * 3
    assert [frame.video_position[1] for frame in frames] == list(range(6))


def test_unlabelled_frames_are_background_for_no_class(tmp_path, coco_folder, street):
    video = write_video(tmp_path / "a.nut", [frame.image for frame in street[:12]], "rawvideo")
    with pytest.raises(InputError, match="no labels"):
        read_dataset([video], "train")
    frames = read_dataset([video], "train", allow_unlabelled=True).frames
    assert [frame.video_position[1] for frame in frames] == [0, 5, 10]
    np.testing.assert_array_equal(read_image(frames[1].path), street[5].image)
    stills = read_dataset([coco_folder / "data"], "train", allow_unlabelled=True).frames
    assert [frame.path.name for frame in stills] == [f"frame{n}.png" for n in range(12)]
    assert not any(frame.labels_class("person") for frame in frames + stills)
