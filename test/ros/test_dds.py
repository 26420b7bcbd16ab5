import os
from pathlib import Path

from yolo_cr_ros.ros.dds import large_frame_profile

VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")


def test_the_users_profile_wins(monkeypatch):
    monkeypatch.setenv(VARIABLES[1], "mine.xml")
    with large_frame_profile():
        assert [os.environ.get(name) for name in VARIABLES] == [None, "mine.xml"]


def test_humbles_localhost_only_still_confines_us(monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    with large_frame_profile():
        assert "<address>127.0.0.1</address>" in Path(os.environ[VARIABLES[1]]).read_text()
