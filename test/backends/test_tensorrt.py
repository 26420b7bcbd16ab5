"""Our handling of engines, with the CPU provider standing in for TensorRT's."""

import os
import subprocess
import sys

import pytest

STAND_IN = """
import os, pathlib
from yolo_cr_ros.backends.onnxruntime import onnxruntime

class Session(onnxruntime.InferenceSession):
    def __init__(self, onnx, options, providers, **_):
        (self.provider, settings), behind = providers
        assert behind == "CUDAExecutionProvider"
        engine = pathlib.Path(settings["trt_engine_cache_path"], "model.engine")
        if "OUT_OF_MEMORY" in os.environ:
            raise RuntimeError("CUDA failure 2: out of memory")
        if not engine.exists():
            engine.write_text(f"built by {os.getpid()}")
        if not engine.read_text().startswith("built"):
            raise RuntimeError("could not deserialize the engine")
        super().__init__(onnx, options, ["CPUExecutionProvider"])

    def get_providers(self):
        return [self.provider]

    def run(self, names, inputs):
        sides, classes = super().run(names, inputs)
        return sides, classes * float("nan") if inputs["grey"].max() == 255 else classes

onnxruntime.InferenceSession = Session
onnxruntime.get_available_providers = lambda: ["TensorrtExecutionProvider"]
"""
PROGRAM = """
import os, numpy, yolo_cr_ros
detector = yolo_cr_ros.Detector(backend="tensorrt", input_size=64)
if "WHITE" in os.environ:
    detector.search(numpy.full((64, 64), 255, numpy.uint8))
print("built by", os.getpid(), end="")
"""


def test_a_child_builds_the_engine_and_only_a_better_one_replaces_it(tmp_path):
    pytest.importorskip("onnxruntime")
    from yolo_cr_ros.backends.cache import cache_folder

    (tmp_path / "sitecustomize.py").write_text(STAND_IN)
    path = os.pathsep.join([str(tmp_path), *sys.path])

    def start(**variables):
        return subprocess.run(
            [sys.executable, "-c", PROGRAM],
            env=os.environ | {"PYTHONPATH": path} | variables,
            capture_output=True,
            text=True,
            timeout=200,
        )

    first = start()
    assert first.returncode == 0, first.stderr
    [engine] = cache_folder().glob("tensorrt-*-64x64-*/model.engine")
    built = engine.read_text()
    assert built != first.stdout

    assert "out of memory; it needs" in start(OUT_OF_MEMORY="1").stderr
    assert engine.read_text() == built

    assert "output holds NaN" in start(WHITE="1").stderr

    engine.write_text("damaged")
    assert start().returncode == 0
    assert engine.read_text().startswith("built")
    engine.unlink()  # or a real TensorRT's test could find it
