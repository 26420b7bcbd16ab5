"""Finds, among a recording's calls, the runs that one of our kernels can do at once."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor

from yolo_cr_ros.backends.cuda.kernels import Window
from yolo_cr_ros.backends.cuda.recording import Call, Recording
from yolo_cr_ros.model.architecture import ACTIVATION_CEILING


@dataclass(frozen=True, eq=False)
class ConvLayer:
    """A convolution, with the sum and the activation that follow it."""

    source: Call
    weights: Tensor
    biases: Tensor
    window: Window
    residual: Call | None = None
    ceiling: float | None = None


@dataclass(frozen=True, eq=False)
class PoolLayer:
    source: Call
    window: Window
    upscale: int = 1


def find_layers(recording: Recording) -> dict[Call, ConvLayer | PoolLayer | None]:
    """Each call that is left, in order, with the layer that gives its result, or None for torch."""
    users: dict[Call, list[Call]] = defaultdict(list)
    for call in recording.calls:
        for source in call.inputs:
            users[source].append(call)

    layers: dict[Call, ConvLayer | PoolLayer | None] = {}
    for call in recording.calls:
        layers[call] = _convolution(call) or _pooling(call)
        for source in call.inputs:
            earlier = layers.get(source)
            only_user = len(users[source]) == 1 and source not in recording.outputs
            if not (isinstance(earlier, ConvLayer) and only_user):
                continue
            if longer := _extended(earlier, source, call):
                layers[call] = longer
                del layers[source]
                break
    return layers


def _convolution(call: Call) -> ConvLayer | None:
    if call.name != "conv2d" or len(call.inputs) != 1 or call.argument(6, "groups", 1) != 1:
        return None
    weights, biases = call.argument(1, "weight"), call.argument(2, "bias")
    window = _square_window(
        weights.shape[2:],
        call.argument(3, "stride", 1),
        call.argument(4, "padding", 0),
        call.argument(5, "dilation", 1),
    )
    if biases is None:
        biases = weights.new_zeros(len(weights))
    return ConvLayer(call.inputs[0], weights, biases, window) if window else None


def _pooling(call: Call) -> PoolLayer | None:
    if call.name == "max_pool2d":
        size = call.argument(1, "kernel_size")
        window = _square_window(
            size,
            call.argument(2, "stride") or size,
            call.argument(3, "padding", 0),
            call.argument(4, "dilation", 1),
        )
        return PoolLayer(call.inputs[0], window) if window and window.dilation == 1 else None
    if call.name == "interpolate" and call.argument(3, "mode", "nearest") == "nearest":
        [source] = call.inputs
        upscale = call.shape[2] // source.shape[2]
        if call.shape[2:] == (source.shape[2] * upscale, source.shape[3] * upscale):
            return PoolLayer(source, Window(1), upscale)
    return None


def _extended(layer: ConvLayer, result: Call, call: Call) -> ConvLayer | None:
    """The layer with `call` applied to its `result`, if the kernel can do that too."""
    if layer.ceiling is not None:
        return None
    if call.name == "relu6":
        return replace(layer, ceiling=ACTIVATION_CEILING)
    if call.name == "hardtanh" and call.argument(1, "min_val") == 0:  # as nn.ReLU6 calls it
        return replace(layer, ceiling=call.argument(2, "max_val"))
    is_sum = call.name in ("add", "iadd") and len(call.inputs) == 2 and not call.kwargs
    if is_sum and layer.residual is None and call.inputs[0].shape == call.inputs[1].shape:
        [other] = (each for each in call.inputs if each is not result)
        return replace(layer, residual=other)
    return None


def _square_window(*numbers: Any) -> Window | None:
    """torch gives each of a window's numbers once, or for rows and columns apart."""
    pairs = [(each, each) if isinstance(each, int) else tuple(each) for each in numbers]
    if any(len(pair) != 2 or pair[0] != pair[1] for pair in pairs):
        return None
    return Window(*(pair[0] for pair in pairs))
