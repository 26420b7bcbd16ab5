import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

pytest.importorskip("rosbags")
pytest.importorskip("mcap")

from foreign_bags import (
    cdr_image,
    fill_humble_db3,
    stamp_of,
    write_db3,
    write_mcap,
    write_ros1,
    write_ros1_mcap,
)

from yolo_cr_ros import InputError
from yolo_cr_ros.io.bags.salvage import zstd
from yolo_cr_ros.io.bags.types import ros2_types
from yolo_cr_ros.io.readers import open_source

FRAMES = list(np.random.default_rng(0).integers(7000, 8000, (20, 120, 160), np.uint16))
MESSAGES = [cdr_image(number, frame) for number, frame in enumerate(FRAMES)]


def compressed_whole(file):
    packed = file.with_name(f"{file.name}.zstd")
    packed.write_bytes(zstd.compress(file.read_bytes()))
    file.unlink()
    return packed


WRITERS = {
    "mcap": lambda folder: write_mcap(folder / "a.mcap", MESSAGES),
    "mcap in one chunk": lambda folder: write_mcap(
        folder / "a.mcap", MESSAGES, "ZSTD", chunk_size=10**8
    ),
    "mcap with lz4": lambda folder: write_mcap(folder / "a.mcap", MESSAGES, "LZ4"),
    "mcap of ROS 1": lambda folder: write_ros1_mcap(folder / "a.mcap", FRAMES),
    "mcap without chunks": lambda folder: write_mcap(
        folder / "a.mcap", MESSAGES, use_chunking=False
    ),
    "mcap without statistics": lambda folder: write_mcap(
        folder / "a.mcap", MESSAGES, use_statistics=False
    ),
    "db3": lambda folder: write_db3(folder / "a.db3", MESSAGES),
    "db3, each message compressed": lambda folder: write_db3(
        folder / "a.db3", map(zstd.compress, MESSAGES)
    ),
    "db3 compressed whole": lambda folder: compressed_whole(write_db3(folder / "a.db3", MESSAGES)),
    "ROS 1": lambda folder: write_ros1(folder / "a.bag", FRAMES),
    "ROS 1 with bz2": lambda folder: write_ros1(folder / "a.bag", FRAMES, "BZ2"),
}


def frames_read(source):
    """The numbers of the frames that came out, each checked to be whole."""
    numbers = []
    for shot in source:
        numbers.append([stamp_of(number) for number in range(20)].index(shot.stamp_ns))
        assert np.array_equal(shot.image, FRAMES[numbers[-1]])
    return numbers


@pytest.mark.parametrize("kind", WRITERS)
def test_reads_whole_and_cut_off(tmp_path, kind):
    file = WRITERS[kind](tmp_path)
    for path in (file, tmp_path):
        source = open_source(path)
        assert frames_read(source) == list(range(20))
        assert not +source.problems

    left = file.read_bytes()[: file.stat().st_size * 7 // 10]
    file.write_bytes(left)
    source = open_source(tmp_path)
    numbers = frames_read(source)
    assert numbers == list(range(len(numbers)))
    assert 10 <= len(numbers) <= 14
    assert "cut off" in source.summary(len(numbers))
    assert file.read_bytes() == left


def test_split_files_come_in_order(tmp_path):
    for part in range(20):
        write_mcap(tmp_path / f"drive_{part}.mcap", MESSAGES[part : part + 1], first=part)
    assert frames_read(open_source(tmp_path)) == list(range(20))


def test_frames_in_a_write_ahead_log_are_not_lost(tmp_path):
    (tmp_path / "live").mkdir()
    with closing(sqlite3.connect(tmp_path / "live/a.db3")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        fill_humble_db3(database, MESSAGES)
        shutil.copytree(tmp_path / "live", tmp_path / "after power loss")
    assert frames_read(open_source(tmp_path / "after power loss")) == list(range(20))


@pytest.mark.parametrize("compression", ["NONE", "ZSTD"])
def test_a_corrupt_chunk_costs_only_its_own_frames(tmp_path, compression):
    file = write_mcap(tmp_path / "a.mcap", MESSAGES, compression)
    data = bytearray(file.read_bytes())
    data[len(data) * 45 // 100 : len(data) * 45 // 100 + 64] = bytes(64)
    file.write_bytes(data)
    source = open_source(file)
    assert len(frames_read(source)) == 18
    assert source.problems["frames lost to damage"] == 2


def test_a_corrupt_frame_is_counted_and_skipped(tmp_path):
    broken = [MESSAGES[0], MESSAGES[1][:99], cdr_image(2, FRAMES[2], "bayer"), MESSAGES[3]]
    source = open_source(write_mcap(tmp_path / "a.mcap", broken))
    assert frames_read(source) == [0, 3]
    assert source.problems["frames skipped"] == 2


def test_a_video_stream_is_named(tmp_path):
    file = write_mcap(tmp_path / "a.mcap", [b""], msgtype="theora_image_transport/msg/Packet")
    with pytest.raises(InputError, match=r"video stream \(theora_image_transport"):
        open_source(file)


def test_several_image_topics_are_listed(tmp_path):
    file = write_mcap(tmp_path / "a.mcap", MESSAGES[:2], topics=("/left", "/right"))
    with pytest.raises(InputError, match=r"--topic: /left \(2 messages\), /right"):
        open_source(file)
    assert frames_read(open_source(file, "right")) == [0, 1]


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.db3.zstd"])
@pytest.mark.parametrize("content", [b"", b"not a bag at all" * 99])
def test_rubbish_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="no readable messages"):
        open_source(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("Detection2DArray", "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"),
        ("Detection3DArray", "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"),
        ("VisionInfo", "95d3116a17484ad91c9a2686e1d54890bbfc3ff6c6a2de137738c4950d45d284"),
        ("LabelInfo", "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783"),
    ],
)
def test_our_vision_msgs_have_the_real_packages_type_hashes(name, digest):
    assert ros2_types().hash_rihs01(f"vision_msgs/msg/{name}") == f"RIHS01_{digest}"


def test_reading_goes_on_past_a_hole(tmp_path):
    file = write_mcap(tmp_path / "a.mcap", MESSAGES)
    data = file.read_bytes()
    file.write_bytes(data[:200_000] + bytes(100_000) + data[300_000:])
    assert frames_read(open_source(file)) == [*range(4), *range(8, 20)]
