"""The usual faults of an install. A child process probes the libraries, which may crash."""

import importlib.util
import os
import subprocess
import sys
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.ros.dds.buffers import buffer_shortfall

_JETSON_RELEASE = Path("/etc/nv_tegra_release")

_RUNTIME_PROBE = """
from yolo_cr_ros import Detector
Detector(backend="{}", input_size=64)
"""

Level = Enum("Level", ["OK", "NOTE", "FAULT"])


class Finding(NamedTuple):
    level: Level
    text: str
    fix: str = ""


def examine(checkpoint: str, dictionary: str | None) -> list[Finding]:
    opencv = _probe(
        "import cv2, numpy; print('OpenCV', cv2.__version__, 'and numpy', numpy.__version__)"
    )
    if opencv.returncode:
        fix = "pip install opencv-python-headless; beside ROS, pip uninstall numpy instead"
        return [Finding(Level.FAULT, f"OpenCV does not import: {_last_line(opencv.stderr)}", fix)]
    return [
        Finding(Level.OK, opencv.stdout.strip()),
        *check_ros(),
        *check_shebangs(os.environ.get("AMENT_PREFIX_PATH", "")),
        check_socket_buffers(),
        *check_runtimes(),
        check_weights(checkpoint, dictionary),
    ]


def check_ros() -> Iterator[Finding]:
    if not importlib.util.find_spec("rclpy"):
        yield Finding(
            Level.NOTE,
            "no ROS 2 here: yolo-cr works, and the node does not",
            "source /opt/ros/$ROS_DISTRO/setup.bash",
        )
        return
    probes = {
        "vision_msgs": "from vision_msgs.msg import LabelInfo",
        "cv_bridge": "from cv_bridge import CvBridge; CvBridge().encoding_to_cvtype2('8UC1')",
    }
    yield from (check_ros_package(package, code) for package, code in probes.items())


def check_ros_package(package: str, code: str) -> Finding:
    result = _probe(code)
    if "_ARRAY_API" in result.stderr or "NumPy 1.x" in result.stderr:
        text = f"{package} was built for numpy 1, and numpy 2 is installed"
        return Finding(Level.FAULT, text, "pip install 'numpy<2'")
    if result.returncode:
        fix = f"sudo apt install ros-$ROS_DISTRO-{package.replace('_', '-')}"
        return Finding(Level.FAULT, f"{package} does not work: {_last_line(result.stderr)}", fix)
    return Finding(Level.OK, package)


def check_shebangs(ament_prefixes: str) -> Iterator[Finding]:
    for prefix in filter(None, ament_prefixes.split(os.pathsep)):
        script = Path(prefix, "lib/yolo_cr_ros/detector_node")
        if script.is_file():
            first_lines = script.read_text(errors="replace").splitlines()[:2]
            in_venv = sys.prefix != sys.base_prefix
            if in_venv and not any(
                sys.prefix in line or "/env python" in line for line in first_lines
            ):
                text = f"{script} starts with {first_lines[0]}, which bypasses this venv"
                yield Finding(
                    Level.FAULT, text, "in the venv, rebuild with: python3 -m colcon build"
                )
            else:
                yield Finding(Level.OK, f"the shebang of {script}")


def check_socket_buffers() -> Finding:
    if shortfall := buffer_shortfall():
        return Finding(Level.NOTE, shortfall.problem, shortfall.fix)
    return Finding(Level.OK, "socket buffers")


def check_runtimes(jetson_release: Path = _JETSON_RELEASE) -> Iterator[Finding]:
    from yolo_cr_ros.backends.choice import has_nvidia_gpu, is_installed

    runtimes = [name for name in ("openvino", "onnxruntime") if is_installed(name)]
    if not runtimes:
        fix = "pip install openvino on x86, else pip install --no-deps onnxruntime"
        yield Finding(Level.FAULT, "no fast CPU runtime", fix)
    missing = [module for module in ("torch", "onnx") if not importlib.util.find_spec(module)]
    for module in missing:
        text = f"{module} is missing, and the first start with each checkpoint needs it"
        yield Finding(Level.FAULT, text, f"pip install {module}")
    if not missing:
        for name in runtimes:
            yield check_runtime(name, _RUNTIME_PROBE.format(name), jetson_release.exists())
    if jetson_release.exists() or has_nvidia_gpu():
        yield check_gpu(jetson_release.exists())


def check_runtime(name: str, code: str, on_jetson: bool) -> Finding:
    result = _probe(code)
    if not result.returncode:
        return Finding(Level.OK, f"{name} runs a model")
    fix = f"pip install --force-reinstall --no-deps {name}"
    if on_jetson and name == "onnxruntime":
        fix = "pip uninstall onnxruntime, then install NVIDIA's onnxruntime-gpu for your JetPack"
    outcome = "aborts, and would end the node" if result.returncode < 0 else "does not work"
    return Finding(Level.FAULT, f"{name} {outcome}: {_last_line(result.stderr)}", fix)


def check_gpu(on_jetson: bool) -> Finding:
    # A wheel can see the GPU and still have no kernels for it.
    result = _probe("import torch; torch.ones(1, device='cuda').add(1).item()")
    if not result.returncode:
        return Finding(Level.OK, "torch can use the GPU")
    fix = "install a CUDA build of torch that matches the driver in nvidia-smi"
    if "libcusparseLt" in result.stderr:
        fix = "install NVIDIA's cuSPARSELt, which this torch needs"
    elif on_jetson:
        fix = "pip uninstall torch, then install NVIDIA's torch wheel for your JetPack"
    errors = [line for line in result.stderr.splitlines() if "Error: " in line]
    cause = errors[-1] if errors else _last_line(result.stderr)
    return Finding(Level.FAULT, f"torch cannot use the GPU: {cause}", fix)


def check_weights(checkpoint: str, dictionary: str | None) -> Finding:
    from yolo_cr_ros.model.checkpoint import Checkpoint

    try:
        classes = Checkpoint.load(checkpoint, dictionary).classes
    except (InputError, OSError) as error:
        return Finding(
            Level.FAULT, str(error), "copy the file again, or reinstall for shipped weights"
        )
    return Finding(Level.OK, f"checkpoint {checkpoint}, with {len(classes)} classes")


def _probe(code: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def _last_line(text: str) -> str:
    return (text.strip().splitlines() or ["it crashed"])[-1]
