"""The CUDA backend. Without a GPU, its kernels run in Triton's interpreter, if that is installed.

On a GPU: python -m pytest --noconftest test/backends/test_cuda.py
"""

import gc
import os
import threading
import weakref
from itertools import cycle

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from yolo_cr_ros import Detector
from yolo_cr_ros.backends.base import trial_canvas
from yolo_cr_ros.backends.cuda.backend import FULL, FUSED, HALF, CudaBackend, DevicePass
from yolo_cr_ros.backends.cuda.branches import Step, assign_lanes
from yolo_cr_ros.backends.cuda.recording import record
from yolo_cr_ros.backends.deployed import Deployed
from yolo_cr_ros.backends.eager import EagerBackend
from yolo_cr_ros.io.street import Street
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.thermal.rendering import to_grey

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
needs_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="needs an NVIDIA GPU")
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(scope="module")
def checkpoint():
    return Checkpoint.load("edge")


@pytest.fixture(scope="module")
def greys():
    return [to_grey(frame.image) for frame in list(Street(16))[::4]]


@pytest.fixture(scope="module")
def eager(checkpoint):
    return EagerBackend(checkpoint, 0)


@pytest.fixture
def fuse():
    pytest.importorskip("triton")
    from yolo_cr_ros.backends.cuda.fusion import FusedNetwork
    from yolo_cr_ros.backends.cuda.kernels import TILES

    tiles = cycle(TILES)
    return lambda network, example: FusedNetwork(network, example, lambda _: next(tiles))


def assert_same(prediction, reference):
    likely = np.flatnonzero(reference.class_logits.max(1) > -2)
    assert len(likely) > 5
    np.testing.assert_allclose(prediction.class_logits, reference.class_logits, atol=0.3, rtol=0.03)
    np.testing.assert_allclose(prediction.xyxy_at(likely), reference.xyxy_at(likely), atol=1)


def test_what_the_gpu_would_run_is_right_on_the_cpu(checkpoint, eager, greys):
    device_pass = DevicePass(Deployed(checkpoint), checkpoint.architecture, (2, 512, 640), "cpu")
    device_pass.canvases.numpy()[:] = greys[:2]
    device_pass()
    for grey, class_logits, xyxy in zip(greys, *device_pass.outputs, strict=False):
        reference = eager.predict(grey)
        np.testing.assert_allclose(class_logits, reference.class_logits, atol=1e-3)
        np.testing.assert_allclose(xyxy, reference.xyxy_at(np.arange(len(xyxy))), atol=0.05)


def test_a_recording_replays_on_another_input_and_spares_what_is_changed_in_place():
    def network(x):
        doubled = x * torch.ones(3).add(1)
        return doubled + 1, doubled.clamp_(max=2)

    recording = record(network, torch.zeros(3))
    results = {recording.input: torch.arange(3.0)}
    for call in recording.calls:
        results[call] = call.run(results)
    assert [result.tolist() for result in results.values()][1:] == [[0, 2, 4], [1, 3, 5], [0, 2, 2]]


def test_a_chain_keeps_its_lane_and_a_fork_takes_another():
    start = Step(print, [])
    left, right = Step(print, [start]), Step(print, [start])
    further = Step(print, [right])
    assert assign_lanes([start, left, right, further], 4) == [0, 0, 1, 1]


def test_fused_layers_give_what_torch_does(fuse):
    generator = torch.Generator().manual_seed(0)

    def random(*shape):
        values = torch.randn(shape, generator=generator) / np.prod(shape[1:]) ** 0.5
        return values.to(DEVICE, torch.half)

    stem, left, right = random(16, 1, 7, 7), random(8, 16, 1, 1), random(8, 16, 1, 1)
    ragged, wide, bias = random(5, 16, 3, 3), random(136, 37, 3, 3), random(136)
    shortcut = random(136, 16, 1, 1)

    def network(grey):
        x = F.relu6(F.conv2d(grey.half() / 16 - 8, stem, None, 2, 3))
        scaled = F.interpolate(F.max_pool2d(x, 3, 2, 1), scale_factor=2.0)
        odd = F.conv2d(x, ragged, None, 1, 2, 2).softmax(1)
        joined = torch.cat([F.conv2d(x, left), F.conv2d(x, right), scaled, odd], 1)
        return joined, F.relu6(F.conv2d(joined, wide, bias, 2, 1) + F.conv2d(x, shortcut, None, 2))

    grey = torch.tensor(np.array([trial_canvas((20, 28), seed) for seed in (0, 1)]))[:, None]
    grey = grey.to(DEVICE)
    fused = fuse(network, torch.zeros_like(grey))
    for result, expected in zip(fused(grey), network(grey), strict=True):
        torch.testing.assert_close(result, expected, atol=0.02, rtol=0.01)


def test_the_fused_network_is_short_and_each_step_names_all_that_it_needs(fuse, checkpoint):
    network = Deployed(checkpoint).to(DEVICE, torch.half)
    grey = torch.tensor(trial_canvas((32, 64), 0), device=DEVICE)[None, None]
    fused = fuse(network, torch.zeros_like(grey))
    assert len(fused.steps) < 0.7 * len(record(network, grey).calls)

    # As late as each may be, which is how a missing dependency would show on parallel branches.
    order = {}

    def demand(step):
        if step not in order:
            for earlier in reversed(step.after):
                demand(earlier)
            order[step] = None

    for step in reversed(fused.steps):
        demand(step)
    fused.steps[:] = order
    for result, expected in zip(fused(grey), network(grey), strict=True):
        torch.testing.assert_close(result, expected, atol=0.2, rtol=0.03)


@needs_gpu
@pytest.mark.parametrize("variant", [FUSED, HALF, FULL], ids=lambda variant: variant.name)
def test_each_replay_sees_its_own_frame(checkpoint, eager, greys, variant):
    if variant.fused:
        pytest.importorskip("triton")
    backend = CudaBackend(checkpoint, [variant])
    for grey in greys:
        assert_same(backend.predict(grey), eager.predict(grey))


@needs_gpu
def test_auto_takes_the_gpu_and_runs_cameras_as_one_batch(eager, greys):
    detector = Detector()
    detector.expect_cameras(2)
    assert "fp16" in detector.backend.name
    assert not torch.backends.cudnn.benchmark
    for canvases in (greys[:2], greys[1:], [greys[0], greys[1][128:384].copy()]):
        for grey, prediction in zip(canvases, detector.backend.predict_all(canvases), strict=True):
            assert_same(prediction, eager.predict(grey))


@needs_gpu
def test_nan_in_half_precision_leads_to_float32_on_the_gpu(checkpoint, eager, greys, monkeypatch):
    forward = Deployed.forward

    def like_a_gtx_16(self, grey):
        sides, classes = forward(self, grey)
        return sides, (classes * np.nan if classes.dtype == torch.half else classes)

    monkeypatch.setattr(Deployed, "forward", like_a_gtx_16)
    backend = CudaBackend(checkpoint)
    assert_same(backend.predict(greys[0]), eager.predict(greys[0]))
    assert backend.name.startswith("torch fp32")


@needs_gpu
def test_a_swap_neither_disturbs_the_old_model_nor_keeps_its_memory(checkpoint, greys):
    old, done, answers = CudaBackend(checkpoint), threading.Event(), set()
    expected = old.predict(greys[0]).class_logits.tobytes()

    def drive():
        while not done.is_set():
            answers.add(old.predict(greys[0]).class_logits.tobytes())

    gc.collect()
    gc.disable()
    thread = threading.Thread(target=drive)
    thread.start()
    try:
        before = torch.cuda.memory_allocated()
        new = CudaBackend(checkpoint)
        new.predict(greys[1])
        assert thread.is_alive()
        assert new.name == old.name
        held, reference = torch.cuda.memory_allocated() - before, weakref.ref(new)
        del new
        assert reference() is None
        assert torch.cuda.memory_allocated() - before < 0.1 * held
    finally:
        done.set()
        thread.join()
        gc.enable()
    assert answers == {expected}
