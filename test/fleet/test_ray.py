import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path

import numpy as np
import pytest
from samples import ROOT, cli

psutil = pytest.importorskip("psutil")
pytest.importorskip("rosbags")
pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")

from fleets import EchoJob, write_drive, write_fleet  # noqa: E402

from yolo_cr_ros.fleet.runner import Fleet  # noqa: E402

SUPPORT = ROOT / "test/support"


@pytest.fixture(scope="module")
def cluster():
    short = tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)  # for its sockets
    with pytest.MonkeyPatch.context() as patch, short as folder:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("TMPDIR", folder)  # for what killed workers leave
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        patch.setenv("PYTHONPATH", f"{ROOT}:{SUPPORT}", prepend=os.pathsep)
        command = [sys.executable, SUPPORT / "ray_cluster.py"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **pipes) as process:
            address = process.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield address


def test_a_cluster_gives_what_one_process_does(cluster, street, tmp_path, capfd):
    fleet = write_fleet(tmp_path / "fleet", street)

    def results(out, *options):
        assert cli("detect", fleet, "--bag", out / "bag", "--json", out / "lines", *options) == 1
        assert "ruined.mcap" in capfd.readouterr().err
        assert cli("eval", fleet, "--json", out / "scores", *options) == 1
        return [(out / name).read_bytes() for name in ("lines", "bag/bag.mcap", "scores")]

    alone = results(tmp_path / "alone")
    assert len(alone[0].splitlines()) == 15
    assert results(tmp_path / "shared", "--ray", cluster) == alone


def test_a_killed_worker_loses_and_redoes_nothing_that_was_finished(cluster, tmp_path):
    job, tasks = EchoJob.with_tasks(tmp_path, "a", "large", "die", "always die", "b")
    with Fleet(cluster, [tmp_path / "out"]) as fleet:
        finished = list(fleet.run(job, tasks))
        assert (finished[1].folder / "large").read_bytes() == bytes(range(256)) * 40_000
    assert [each.result for each in finished] == ["a", "large", "die", "b"]
    assert "3 workers died" in fleet.skipped[str(tasks[3].path)]
    assert job.starts() == list("01223334")

    tasks[3].path.write_text("mended")
    with Fleet(cluster, [tmp_path / "out"]) as fleet:
        assert len(list(fleet.run(job, tasks))) == 5
    assert job.starts() == list("012233334")


def test_a_wrong_address_is_refused_at_once(coco_folder, capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert cli("detect", coco_folder, "--ray", f"127.0.0.1:{deaf.getsockname()[1]}") == 1
    assert "no Ray cluster answers" in capsys.readouterr().err
    assert cli("detect", coco_folder, "--ray", coco_folder) == 1
    assert "give it after the inputs" in capsys.readouterr().err


def test_the_local_ray_keeps_to_loopback(street, tmp_path):
    """In a network of its own, where the kernel counts every attempt to reach anything else."""
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c"]
    if subprocess.run([*isolated, "ip link set lo up"], capture_output=True).returncode:
        pytest.skip("may not create a network namespace")
    bag = write_drive(tmp_path / "bag", street[:2])
    script = 'ip link set lo up && "$@" && cat /proc/net/snmp /proc/net/snmp6 > counters'
    command = [sys.executable, "-m", "yolo_cr_ros", "detect", bag, "--ray"]
    sockets = set()
    children = set()
    with (tmp_path / "lines").open("w") as lines:
        process = psutil.Popen([*isolated, script, "sh", *command], cwd=tmp_path, stdout=lines)
        while process.poll() is None:
            with suppress(psutil.Error, OSError):
                children.update(process.children(recursive=True))
                for child in process.children(recursive=True):
                    assert "dashboard.py" not in " ".join(child.cmdline())
                if children:  # by now it is in its own network
                    sockets.update(local_addresses(process.pid))
            time.sleep(0.3)
    assert process.returncode == 0
    assert [len(json.loads(line)) > 2 for line in (tmp_path / "lines").open()] == [True, True]
    assert sockets
    assert all((getattr(each, "ipv4_mapped", None) or each).is_loopback for each in sockets)
    assert unroutable(tmp_path / "counters") == 0
    _, alive = psutil.wait_procs(children, timeout=20)
    assert not [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]


def local_addresses(pid):
    """Of every socket in a process's network. The kernel prints them as little-endian words."""
    for protocol in ("tcp", "tcp6", "udp", "udp6"):
        for row in Path(f"/proc/{pid}/net/{protocol}").read_text().splitlines()[1:]:
            words = bytes.fromhex(row.split()[1].partition(":")[0])
            yield ip_address(np.frombuffer(words, "<u4").astype(">u4").tobytes())


def unroutable(counters: Path):
    rows = [line.split() for line in counters.read_text().splitlines()]
    ipv4 = dict(zip(*rows[:2], strict=True))["OutNoRoutes"]
    return int(ipv4) + sum(int(row[1]) for row in rows if row[0] == "Ip6OutNoRoutes")
