import importlib.util
import os
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import psutil
import pytest
import torch
from samples import other_dictionary, recall

from yolo_cr_ros import Detector, InputError
from yolo_cr_ros.backends import cache, choice
from yolo_cr_ros.backends.cuda import backend as cuda
from yolo_cr_ros.backends.deployed import Deployed
from yolo_cr_ros.backends.eager import EagerBackend
from yolo_cr_ros.thermal.rendering import to_grey

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
BACKENDS = [
    *(
        pytest.param(
            name, marks=pytest.mark.skipif(not choice.is_installed(name), reason=f"needs {name}")
        )
        for name in ("openvino", "onnxruntime", "torch")
    ),
    pytest.param(
        "tensorrt",
        marks=[
            needs_gpu,
            pytest.mark.skipif(not importlib.util.find_spec("tensorrt"), reason="needs TensorRT"),
        ],
    ),
]


@pytest.fixture(scope="module")
def eager(detector):
    return EagerBackend(detector.checkpoint, 0)


def assert_close(prediction, reference):
    likely = np.flatnonzero(reference.class_logits.max(1) > -1)
    assert len(likely) > 5
    chances = [1 / (1 + np.exp(-each.class_logits.clip(-30))) for each in (prediction, reference)]
    errors = np.abs(chances[0] - chances[1])
    # Rounding to int8 moves a rare cell by nearly 0.2, and which one depends on the CPU.
    assert errors.max() < 0.25
    assert errors[likely].max(1).mean() < 0.035
    assert np.abs(prediction.xyxy_at(likely) - reference.xyxy_at(likely)).mean() < 0.5


@pytest.mark.parametrize("name", BACKENDS)
def test_agrees_with_the_eager_model_and_follows_the_dictionary(name, eager, street, tmp_path):
    backend, grey = Detector(backend=name).backend, to_grey(street[0].image)
    for canvas in (grey[160:384, 64:].copy(), grey):
        assert_close(backend.predict(canvas), eager.predict(canvas))
    swapped = Detector(dictionary=other_dictionary(tmp_path / "other"), backend=name).backend
    assert (
        np.abs(swapped.predict(grey).class_logits - backend.predict(grey).class_logits).max() > 0.3
    )


def test_half_precision_does_not_overflow(detector, street):
    grey = torch.tensor(to_grey(street[0].image)[192:320, 256:448])[None, None]
    network = Deployed(detector.checkpoint)
    full = network(grey)[1].sigmoid()
    torch.testing.assert_close(network.half()(grey)[1].float().sigmoid(), full, atol=0.02, rtol=0)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch without CUDA")
def test_auto_moves_past_a_gpu_that_does_not_work(monkeypatch, caplog, street):
    monkeypatch.setattr(choice, "has_nvidia_gpu", lambda: True)
    with caplog.at_level("INFO", "yolo_cr_ros"):
        found = Detector()(street[0].image)
    assert "backend cuda cannot run" in caplog.text
    assert "backend: " in caplog.text
    assert recall(found, street[0].truth) >= 0.8


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch without CUDA")
def test_auto_ends_on_the_cpu_when_a_visible_gpu_fails_and_no_runtime_is_there(monkeypatch):
    monkeypatch.setattr(choice, "has_nvidia_gpu", lambda: True)
    monkeypatch.setattr(choice, "is_installed", lambda name: name == "torch")
    monkeypatch.setattr(cuda, "cuda_works", lambda: True)
    assert Detector(input_size=64).backend.name == "torch fp32 on cpu"


def test_a_missing_backend_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)
    with pytest.raises(InputError, match="pip install openvino"):
        Detector(backend="openvino")


@pytest.mark.skipif(choice.has_nvidia_gpu(), reason="the GPU path is torch's")
def test_starts_at_once_past_a_damaged_cache_then_without_torch_or_telemetry(detector, tmp_path):
    code = "import sys, yolo_cr_ros; yolo_cr_ros.Detector(); print(*sys.modules)"
    variables = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}

    def start():
        return subprocess.Popen(
            [sys.executable, "-c", code], env=variables, stdout=subprocess.PIPE, text=True
        )

    [good] = cache.cache_folder().glob(f"{cache.model_key(detector.checkpoint)}-int8*")
    damaged = tmp_path / "yolo_cr_ros" / good.name
    damaged.parent.mkdir()
    damaged.write_bytes(good.read_bytes()[:-9] + bytes(9))
    assert all("torch" in process.communicate()[0].split() for process in [start(), start()])
    modules = start().communicate()[0].split()
    assert "yolo_cr_ros.detector" in modules
    assert not {"torch", "openvino_telemetry", "nncf", "matplotlib", "scipy"} & set(modules)


def test_a_signal_is_handled_after_detectors_are_replaced():
    program = """if True:
        import gc, signal, sys
        from yolo_cr_ros import Detector
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
        for _ in range(3):
            detector = Detector()
            gc.collect()
        del detector
        gc.collect()
        signal.raise_signal(signal.SIGTERM)
    """
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 7


@pytest.mark.skipif(len(psutil.Process().cpu_affinity()) < 2, reason="needs two cores")
@pytest.mark.parametrize("name", ["openvino", "onnxruntime", "torch"])
def test_as_many_threads_work_as_were_asked_for(name, detector):
    """By each thread's own CPU time, which other programs cannot flatter as they do the total."""
    pytest.importorskip(name)
    if name == "torch" and torch.cuda.is_available():
        pytest.skip("torch runs on the GPU here")

    def cpu_seconds():
        threads = psutil.Process().threads()
        return Counter({each.id: each.user_time + each.system_time for each in threads})

    def working_threads(backend):
        time.sleep(0.2)  # the last backend's threads stop spinning
        before = cpu_seconds()
        while (spent := cpu_seconds() - before).total() < 0.6:
            backend.predict(np.zeros((512, 640), np.uint8))
        return sum(seconds > 0.025 for seconds in spent.values())

    torch_threads = torch.get_num_threads()
    one, two = (Detector(backend=name, threads=threads).backend for threads in (1, 2))
    assert working_threads(one) == 1
    assert torch.get_num_threads() == torch_threads
    # On a busy machine OpenVINO's second thread gives way, so it gets several chances.
    assert any(working_threads(two) == 2 for _ in range(30))
