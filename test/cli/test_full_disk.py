"""A limit on the size of files makes writes fail as on a full disk, and needs no privileges."""

import resource
import signal
from contextlib import contextmanager

import pytest
from foreign_files import write_video
from samples import cli

pytest.importorskip("rosbags")


@contextmanager
def room_for(size):
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.fixture(scope="module")
def video(tmp_path_factory, street, detector):
    """`detector` fills the cache, so that only the outputs are left to write."""
    path = tmp_path_factory.mktemp("video") / "a.nut"
    return write_video(path, [frame.image for frame in street[:12]], "rawvideo")


@pytest.mark.parametrize(
    "command",
    [
        "detect VIDEO --out OUT",
        "detect VIDEO --json OUT",
        "detect VIDEO --bag OUT",
        "detect DATA --out OUT",
        "bag DATA OUT",
        "bag DATA OUT --storage sqlite3",
        "export --precision int8 --out OUT.onnx",
        "export --precision int8 --format openvino --out OUT.xml",
    ],
)
def test_one_line_and_no_output(tmp_path, coco_folder, video, capsys, command):
    if "openvino" in command:
        pytest.importorskip("openvino")
    paths = {"VIDEO": video, "DATA": coco_folder}
    words = [paths.get(word) or word.replace("OUT", f"{tmp_path}/out") for word in command.split()]
    with room_for(4096):
        status = cli(*words)
    assert status == 1
    error = capsys.readouterr().err.splitlines()[-1]
    assert error.startswith(f"error: cannot write {tmp_path}/out")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
