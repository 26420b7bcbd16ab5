"""The CUDA backend: the fastest way of running the network that gives the right answer here."""

import copy
import importlib.util
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from yolo_cr_ros.backends.base import CANVAS_SIZES_KEPT, Backend, Floats, Prediction, trial_canvas
from yolo_cr_ros.backends.cuda.graphs import BUILD_LOCK, Graph, streams
from yolo_cr_ros.backends.deployed import Deployed
from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.model.architecture import Architecture
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.decoding import grid_points, side_logits_to_xyxy
from yolo_cr_ros.thermal.images import Grey

log = logging.getLogger(__name__)

_LARGEST_BATCH = 4
_LEAST_CAPABILITY_FOR_TRITON = (8, 0)
# Half precision stays well within these of float32, and a wrong kernel does not.
_LOGIT_TOLERANCE, _MEAN_PIXEL_TOLERANCE = 0.5, 0.25

Network = Callable[[Tensor], Sequence[Tensor]]


class Variant(NamedTuple):
    name: str
    dtype: torch.dtype
    fused: bool = False
    branched: bool = False


FUSED = Variant("fp16 fused", torch.half, fused=True, branched=True)
HALF = Variant("fp16", torch.half)
FULL = Variant("fp32", torch.float)  # some GTX 16 cards give NaN in half precision


def cuda_works() -> bool:
    return torch.cuda.is_available()


class DevicePass:
    """All that the device does for a batch: from `canvases` to `class_logits` and `xyxy`.

    Those three are in the host's memory, and pinned, so that the copies are part of a graph.
    """

    def __init__(
        self, network: Network, architecture: Architecture, shape: tuple[int, int, int], device: str
    ) -> None:
        batch, rows, columns = shape
        self._network = network
        self._device = device
        grid = grid_points(rows, columns, architecture.strides)
        self._grid = torch.tensor(grid, device=device).repeat(batch, 1)
        self._bins = torch.tensor(architecture.side_bins, dtype=torch.float, device=device)
        self._pinned = device != "cpu"
        self.canvases = torch.zeros(shape, dtype=torch.uint8, pin_memory=self._pinned)
        self.outputs: list[Tensor] = []

    def __call__(self) -> None:
        sides, classes = self._network(self.canvases.to(self._device, non_blocking=True)[:, None])
        # In float32, as half precision cannot hold a pixel's fraction.
        xyxy = side_logits_to_xyxy(sides.float(), self._grid, self._bins, torch)
        results = (classes.float(), xyxy.view(len(classes), -1, 4))
        if not self.outputs:
            self.outputs = [torch.empty(each.shape, pin_memory=self._pinned) for each in results]
        for output, result in zip(self.outputs, results, strict=True):
            output.copy_(result, non_blocking=True)


class _Replayer:
    """One captured pass, for one batch size and canvas shape."""

    def __init__(self, device_pass: DevicePass) -> None:
        self._graph = Graph(device_pass)
        self._canvases = device_pass.canvases.numpy()
        self.class_logits, self.xyxy = (output.numpy() for output in device_pass.outputs)

    def run(self, canvases: Sequence[Grey]) -> None:
        for place, canvas in zip(self._canvases, canvases, strict=True):
            place[:] = canvas
        self._graph.replay()


class CudaBackend(Backend):
    """Takes the first of `variants` that agrees with plain float32, and by default tries all."""

    def __init__(self, checkpoint: Checkpoint, variants: Sequence[Variant] = ()) -> None:
        if not cuda_works():
            raise InputError("this torch cannot use the GPU; `yolo-cr doctor` gives the fix")
        self._variants = list(variants or _variants_here())
        self._architecture = checkpoint.architecture
        self._device_name = torch.cuda.get_device_name()
        self._network = Deployed(checkpoint).to("cuda", memory_format=torch.channels_last)  # type: ignore[call-overload]
        # By canvas shape, the latest used last, and then by batch size.
        self._replayers: dict[tuple[int, ...], dict[int, _Replayer]] = {}

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"torch {self._variants[0].name} on {self._device_name}"

    def predict(self, canvas: Grey) -> Prediction:
        return self._predict_batch([canvas])[0]

    def predict_all(self, canvases: Sequence[Grey]) -> Iterator[Prediction]:
        shapes = {canvas.shape for canvas in canvases}
        if len(shapes) == 1 and len(canvases) in self._replayers.get(canvases[0].shape, ()):
            return iter(self._predict_batch(canvases))
        return super().predict_all(canvases)

    def expect_batches(self, shape: tuple[int, int], size: int) -> None:
        self.batch_size = min(size, _LARGEST_BATCH)
        for batch in range(1, self.batch_size + 1):
            self._replayer(batch, shape)

    def _predict_batch(self, canvases: Sequence[Grey]) -> list[Prediction]:
        replayer = self._replayer(len(canvases), canvases[0].shape)
        replayer.run(canvases)
        # NaN reaches no threshold, so it would pass for an empty road.
        if not np.isfinite(replayer.class_logits.max()):
            self._give_up_variant("its output holds NaN or infinity")
            return self._predict_batch(canvases)
        pairs = zip(replayer.class_logits, replayer.xyxy, strict=True)
        return [Prediction(logits, xyxy.__getitem__) for logits, xyxy in pairs]

    def _replayer(self, batch: int, shape: tuple[int, ...]) -> _Replayer:
        while batch not in self._replayers.get(shape, ()):
            try:
                with BUILD_LOCK:
                    replayer = self._build(self._variants[0], (batch, shape[0], shape[1]))
            except Exception as error:  # torch, cuDNN and Triton have exceptions of their own
                log.debug("building the graph failed", exc_info=True)
                self._give_up_variant(one_line(error))
            else:
                self._replayers.setdefault(shape, {})[batch] = replayer
        self._replayers[shape] = self._replayers.pop(shape)
        if len(self._replayers) > CANVAS_SIZES_KEPT:
            del self._replayers[next(iter(self._replayers))]
        return self._replayers[shape][batch]

    def _give_up_variant(self, reason: str) -> None:
        if len(self._variants) == 1:
            raise RuntimeError(f"{self.name} fails: {reason}")
        log.warning("%s fails, so taking %s: %s", self.name, self._variants[1].name, reason)
        self._variants.pop(0)
        self._replayers.clear()

    @torch.no_grad()
    def _build(self, variant: Variant, shape: tuple[int, int, int]) -> _Replayer:
        network: Network = copy.deepcopy(self._network).to(variant.dtype)
        if variant.fused:
            from yolo_cr_ros.backends.cuda.fusion import FusedNetwork
            from yolo_cr_ros.backends.cuda.tuning import fastest_tile

            example = torch.zeros(shape, dtype=torch.uint8, device="cuda")[:, None]
            branches = streams().branches if variant.branched else ()
            network = FusedNetwork(network, example, fastest_tile, branches)
        with _cudnn_benchmark():
            replayer = _Replayer(DevicePass(network, self._architecture, shape, "cuda"))

        plain = DevicePass(self._network, self._architecture, shape, "cuda")
        canvases = [trial_canvas(shape[1:], seed) for seed in range(shape[0])]
        plain.canvases.numpy()[:] = canvases
        plain()
        torch.cuda.current_stream().synchronize()
        replayer.run(canvases)
        class_logits, xyxy = (output.numpy() for output in plain.outputs)
        logit_error = (np.abs(replayer.class_logits - class_logits) / _slack(class_logits)).max()
        pixel_error = np.abs(replayer.xyxy - xyxy).mean()
        if not (logit_error < _LOGIT_TOLERANCE and pixel_error < _MEAN_PIXEL_TOLERANCE):
            raise InputError(
                f"it is off float32 by {logit_error:.2g} in a logit and {pixel_error:.2g} pixels"
            )
        return replayer


def _slack(logits: Floats) -> np.ndarray:
    """Rounding grows with a logit, and those of the background can be below -100."""
    return 1 + np.abs(logits) / 10


def _variants_here() -> list[Variant]:
    recent = torch.cuda.get_device_capability() >= _LEAST_CAPABILITY_FOR_TRITON
    if recent and importlib.util.find_spec("triton"):
        return [FUSED, HALF, FULL]
    return [HALF, FULL]


@contextmanager
def _cudnn_benchmark() -> Iterator[None]:
    """Lets cuDNN time its kernels. The switch is the whole process's, so it is put back."""
    before = torch.backends.cudnn.benchmark
    torch.backends.cudnn.benchmark = True
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = before
