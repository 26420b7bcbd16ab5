import json
import os
import time
from dataclasses import replace

import pytest
from samples import cli, json_lines

pytest.importorskip("rosbags")

from fleets import EchoJob, write_drive, write_fleet

from yolo_cr_ros.backends.cache import cache_folder
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.fleet import detecting
from yolo_cr_ros.fleet.runner import Fleet


@pytest.fixture(scope="module")
def fleet(street, tmp_path_factory):
    return write_fleet(tmp_path_factory.mktemp("trees") / "fleet", street)


def results(job, tasks, output):
    with Fleet(None, [output]) as fleet:
        return [each.result for each in fleet.run(job, tasks)]


def test_a_repeated_command_does_only_what_is_new(tmp_path):
    job, tasks = EchoJob.with_tasks(tmp_path, "a", "bad", "interrupt", "b")
    with pytest.raises(KeyboardInterrupt):
        results(job, tasks, tmp_path / "out")
    assert results(job, tasks, tmp_path / "out") == ["a", "interrupt", "b"]
    assert job.starts() == list("011223")

    tasks[0].path.write_text("changed")
    assert results(job, tasks, tmp_path / "out") == ["changed", "interrupt", "b"]
    assert job.starts() == list("00111223")
    other = replace(job, camera=replace(job.camera, polarity="black_hot"))
    results(other, tasks, tmp_path / "out")
    assert job.starts().count("3") == 2


def test_only_bad_recordings_are_an_error(tmp_path):
    with pytest.raises(InputError, match=r"0\.txt: it is bad; .*1\.txt: it is bad"):
        results(*EchoJob.with_tasks(tmp_path, "bad", "bad"), tmp_path / "out")


def test_results_that_lie_unused_are_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    job, tasks = EchoJob.with_tasks(tmp_path, "a", "b")
    results(job, tasks, tmp_path / "old")
    [old] = (cache_folder() / "results").iterdir()
    os.utime(old, (0, 0))
    results(job, tasks, None)  # a command without outputs keeps nothing once it is done
    assert not list((cache_folder() / "results").iterdir())


def test_detect_on_a_tree(fleet, tmp_path, capsys, monkeypatch):
    command = ["detect", fleet, "--json", tmp_path / "lines", "--out", tmp_path / "out"]
    command += ["--summary", tmp_path / "summary"]
    assert cli(*command) == 1
    assert "ruined.mcap" in capsys.readouterr().err
    lines = json_lines(tmp_path / "lines")
    assert cli("detect", fleet / "car2/drive") == 0
    assert [*map(json.loads, capsys.readouterr().out.splitlines())] == lines[5:11]
    overlays = sorted(tmp_path.glob("out/fleet/*/drive.overlay.mp4"))
    assert [path.parent.name for path in overlays] == ["car1", "car2"]

    summary = json.loads((tmp_path / "summary").read_text())
    assert [each["frames"] for each in summary["recordings"]] == [5, 6, 4]
    assert summary["hours"] == pytest.approx(15 / 30 / 3600)
    assert summary["detections"] == sum(len(line["detections"]) for line in lines)
    assert list(summary["skipped"]) == [str(fleet / "car1/ruined.mcap")]

    overlays[1].unlink()
    again = []
    detect = detecting.detect_recording
    monkeypatch.setattr(
        detecting, "detect_recording", lambda path, *rest: again.append(path) or detect(path, *rest)
    )
    assert cli(*command, "--overwrite") == 1
    assert again == [fleet / "car1/ruined.mcap", fleet / "car2/drive"]
    assert json_lines(tmp_path / "lines") == lines
    assert all(path.exists() for path in overlays)


def test_time_spent_blind_and_silent(street, tmp_path):
    frames = [
        replace(frame, image=frame.image * 0) if 3 <= number < 9 else frame
        for number, frame in enumerate(street[:12])
    ]
    frames.append(replace(street[12], stamp_ns=street[12].stamp_ns + 5 * 10**9))
    assert cli("detect", write_drive(tmp_path / "bag", frames), "--summary", tmp_path / "s") == 0
    summary = json.loads((tmp_path / "s").read_text())
    assert summary["blind_seconds"] == pytest.approx(6 / 30)
    assert summary["silent_seconds"] == pytest.approx(5)
    assert summary["hours"] * 3600 == pytest.approx(13 / 30 + 5)
    assert summary["causes"]["blank"] == 6


def test_eval_on_a_tree_gives_each_and_all(fleet, tmp_path):
    pytest.importorskip("scipy")
    assert cli("eval", fleet, "--json", tmp_path / "all") == 1
    assert cli("eval", fleet / "car2/drive", "--json", tmp_path / "one") == 0
    pooled, one = (json.loads((tmp_path / name).read_text()) for name in ("all", "one"))
    first, second, unlabelled = pooled["recordings"]
    assert second == one["recordings"][0]
    assert second["classes"] == one["classes"]
    assert (unlabelled["labelled"], unlabelled["drive"]["frames"]) == (False, 4)
    assert (pooled["frames"], pooled["drive"]["frames"]) == (11, 15)
    assert pooled["classes"]["person"]["boxes"] == 33
    assert pooled["tracking"]["objects"] == first["tracking"]["objects"] * 2
    assert list(pooled["skipped"]) == [str(fleet / "car1/ruined.mcap")]


def test_a_recording_replaced_under_its_old_size_and_time_is_read_again(tmp_path):
    job, tasks = EchoJob.with_tasks(tmp_path, "a", "b")
    results(job, tasks, tmp_path / "out")
    before = tasks[0].path.stat()
    time.sleep(0.02)  # a tick of the file system's clock
    tasks[0].path.write_text("c")
    os.utime(tasks[0].path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert results(job, tasks, tmp_path / "out") == ["c", "b"]


def test_a_decoders_os_error_skips_a_recording_and_a_full_disk_stops_all(tmp_path):
    assert results(*EchoJob.with_tasks(tmp_path, "undecodable", "a"), tmp_path / "out") == ["a"]
    with pytest.raises(OSError, match="cannot write"):
        results(*EchoJob.with_tasks(tmp_path, "full", "a"), tmp_path / "out")
