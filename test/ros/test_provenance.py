from types import SimpleNamespace

import pytest

from yolo_cr_ros.ros.provenance import ProvenanceWatch

SHAPE = (512, 640)


def publisher(number, name="boson"):
    return SimpleNamespace(endpoint_gid=[number], node_name=name)


@pytest.mark.parametrize(
    ("ages", "node", "cause"),
    [
        ([5, 5, 5], "boson", "late stamps"),
        ([-5, -5, -5], "boson", "stamps ahead"),
        ([0.05, 3, 0.05], "boson", ""),
        ([None] * 3, "boson", ""),
        ([86400] * 3, "boson", ""),
        ([5, 5, 5], "rosbag2_player", ""),
    ],
)
def test_stamps(ages, node, cause):
    watch = ProvenanceWatch()
    watch.see_publishers([publisher(1, node)], flowing=True)
    for age in ages:
        watch.arrived("thermal", SHAPE, age)
    assert (watch.warning() or "").partition(":")[0] == cause


@pytest.mark.parametrize(("frame_ids", "two"), [("abab", True), ("aabb", False), ("abba", False)])
def test_frames_of_two_cameras_from_one_publisher(frame_ids, two):
    watch = ProvenanceWatch()
    for frame_id in frame_ids:
        watch.arrived(frame_id, SHAPE, 0)
    assert bool(watch.warning()) == two


def test_a_driver_that_crashed_and_was_restarted_is_one_camera():
    watch = ProvenanceWatch()
    watch.see_publishers([publisher(1)], flowing=True)
    watch.see_publishers([publisher(1)], flowing=False)
    watch.see_publishers([publisher(1), publisher(2)], flowing=False)
    watch.see_publishers([publisher(1), publisher(2)], flowing=True)
    assert watch.warning() is None
    watch.see_publishers([publisher(2), publisher(3, "lepton")], flowing=True)
    assert "boson, lepton" in watch.warning()
