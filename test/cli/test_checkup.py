import sys

from samples import cli

from yolo_cr_ros.cli import checkup
from yolo_cr_ros.cli.checkup import Level
from yolo_cr_ros.ros.dds import buffers


def faults(findings):
    return [finding for finding in findings if finding.level is Level.FAULT]


def test_small_socket_buffers(tmp_path, monkeypatch):
    monkeypatch.setattr(buffers, "LIMIT_FILE", tmp_path / "rmem_max")
    (tmp_path / "rmem_max").write_text("212992\n")
    assert "sysctl" in checkup.check_socket_buffers().fix
    (tmp_path / "rmem_max").write_text("4194304\n")
    assert checkup.check_socket_buffers().level is Level.OK


def test_a_shebang_that_bypasses_the_venv(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/home/me/venv")
    script = tmp_path / "lib/yolo_cr_ros/detector_node"
    script.parent.mkdir(parents=True)
    for shebang, count in (
        ("/usr/bin/python3", 1),
        ("/home/me/venv/bin/python", 0),
        ("/usr/bin/env python3", 0),
    ):
        script.write_text(f"#!{shebang}\n")
        assert len(faults(checkup.check_shebangs(str(tmp_path)))) == count


def test_a_jetson_whose_torch_has_no_cuda(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    (tmp_path / "nv_tegra_release").touch()
    assert "JetPack" in faults(checkup.check_runtimes(tmp_path / "nv_tegra_release"))[0].fix


def test_a_missing_runtime(monkeypatch):
    for module in ("openvino", "onnxruntime"):
        monkeypatch.setitem(sys.modules, module, None)
    assert "pip install openvino" in faults(checkup.check_runtimes())[0].fix


def test_a_library_built_for_numpy_1():
    code = "import sys; sys.exit('AttributeError: _ARRAY_API not found')"
    assert checkup.check_ros_package("cv_bridge", code).fix == "pip install 'numpy<2'"


def test_unreadable_weights_fail_the_command(tmp_path, capsys):
    (tmp_path / "bad").write_text("nothing")
    assert cli("doctor", "--checkpoint", tmp_path / "bad") == 1
    assert "truncated" in capsys.readouterr().out


def test_a_runtime_that_aborts_is_reported_and_survived():
    code = "import os, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); os.abort()"
    finding = checkup.check_runtime("onnxruntime", code, on_jetson=True)
    assert finding.level is Level.FAULT
    assert "aborts" in finding.text
    assert "JetPack" in finding.fix
