"""Triton kernels for convolution and pooling, which read and write parts of larger feature maps.

A map here is (batch, rows, columns, channels) in half precision. Its channels come in groups of
eight, which the GPU moves at once. Sizes are passed at run time and counted in groups, so that a
few compiled kernels serve every layer and still know that all is aligned.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

GROUP = 8
_WIDEST_TILE = 128  # weights are padded to this, so that they are read without a mask
_POOLED_PIXELS, _POOLED_CHANNELS = 16, 64


class Tile(NamedTuple):
    """One block's share of the matrix product. Each fits the 99 kB of shared memory of an RTX."""

    pixels: int
    outputs: int
    depth: int
    warps: int
    stages: int


TILES = (
    Tile(32, 32, 128, 4, 4),
    Tile(64, 32, 64, 4, 4),
    Tile(64, 64, 128, 4, 3),
    Tile(128, 32, 32, 4, 3),
    Tile(128, 64, 64, 4, 4),
    Tile(128, 128, 64, 8, 3),
)


class Window(NamedTuple):
    size: int
    stride: int = 1
    padding: int = 0
    dilation: int = 1


@dataclass(frozen=True, eq=False)
class Convolution:
    """target = clip(convolution(source) + biases + residual, 0, ceiling), in one kernel."""

    source: Tensor
    target: Tensor
    weights: Tensor  # from `packed`
    biases: Tensor
    window: Window
    residual: Tensor | None
    ceiling: float | None  # None does not clip at all

    @staticmethod
    def packed(weights: Tensor, biases: Tensor) -> tuple[Tensor, Tensor]:
        """torch's (outputs, inputs, rows, columns) as a matrix with one row for each output."""
        pad = torch.nn.functional.pad
        by_tap = pad(weights.permute(0, 2, 3, 1), (0, -weights.shape[1] % GROUP)).flatten(1)
        outputs, depth = (-side % _WIDEST_TILE for side in by_tap.shape)
        return pad(by_tap, (0, depth, 0, outputs)).contiguous(), pad(biases.float(), (0, outputs))

    def launch(self, tile: Tile) -> None:
        batch, rows, columns, outputs = self.target.shape
        pixels = batch * rows * columns
        blocks = (triton.cdiv(pixels, tile.pixels), triton.cdiv(outputs, tile.outputs))
        low, high = (-math.inf, math.inf) if self.ceiling is None else (0.0, self.ceiling)
        _convolve[blocks](
            self.source,
            self.weights,
            self.biases,
            self.target if self.residual is None else self.residual,
            self.target,
            pixels,
            rows,
            columns,
            *self.source.shape[1:3],
            self.source.shape[3] // GROUP,
            outputs // GROUP,
            _pitch(self.source),
            self.weights.shape[1] // GROUP,
            0 if self.residual is None else _pitch(self.residual),
            _pitch(self.target),
            *self.window[1:],
            low,
            high,
            SIZE=self.window.size,
            PIXELS=tile.pixels,
            OUTPUTS=tile.outputs,
            DEPTH=tile.depth,
            num_warps=tile.warps,
            num_stages=tile.stages,
        )


def pool(source: Tensor, target: Tensor, window: Window, upscale: int = 1) -> None:
    """The maximum of each window. A window of one with `upscale` is nearest-neighbour scaling."""
    batch, rows, columns, channels = target.shape
    pixels = batch * rows * columns
    _pool[triton.cdiv(pixels, _POOLED_PIXELS), triton.cdiv(channels, _POOLED_CHANNELS)](
        source,
        target,
        pixels,
        rows,
        columns,
        *source.shape[1:3],
        channels // GROUP,
        _pitch(source),
        _pitch(target),
        window.stride,
        window.padding,
        upscale,
        SIZE=window.size,
        PIXELS=_POOLED_PIXELS,
        CHANNELS=_POOLED_CHANNELS,
    )


def _pitch(feature_map: Tensor) -> int:
    """Groups from one pixel to the next."""
    return feature_map.stride(2) // GROUP


@triton.jit(do_not_specialize=range(5, 19))
def _convolve(  # type: ignore[no-untyped-def]
    source, weights, biases, residual, target,
    pixels, rows, columns, source_rows, source_columns, input_groups, output_groups,
    source_pitch, weight_pitch, residual_pitch, target_pitch, stride, padding, dilation, low, high,
    SIZE: tl.constexpr, PIXELS: tl.constexpr, OUTPUTS: tl.constexpr, DEPTH: tl.constexpr,
):  # fmt: skip
    """A matrix product of pixels by outputs, over each tap of the window and input channel."""
    pixel = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)[:, None]
    output = tl.program_id(1) * OUTPUTS + tl.arange(0, OUTPUTS)[None, :]
    first_row = pixel // (rows * columns) * source_rows
    top = pixel // columns % rows * stride - padding
    left = pixel % columns * stride - padding
    inputs = input_groups * 8
    weights += output * (weight_pitch * 8) + tl.arange(0, DEPTH)[:, None]

    total = tl.zeros((PIXELS, OUTPUTS), tl.float32)
    for turn in range(tl.cdiv(SIZE * SIZE * inputs, DEPTH)):
        depth = turn * DEPTH + tl.arange(0, DEPTH)[None, :]
        inside = (pixel < pixels) & (depth < SIZE * SIZE * inputs)
        if SIZE == 1:
            y = top
            x = left
            channel = depth
        else:
            tap = depth // inputs
            y = top + tap // SIZE * dilation
            x = left + tap % SIZE * dilation
            channel = depth % inputs
        inside = inside & (y >= 0) & (y < source_rows) & (x >= 0) & (x < source_columns)
        place = ((first_row + y) * source_columns + x) * (source_pitch * 8) + channel
        values = tl.load(source + place, inside, 0.0)
        total = tl.dot(values, tl.load(weights + turn * DEPTH), total)

    wanted = (pixel < pixels) & (output < output_groups * 8)
    total += tl.load(biases + output)
    if residual_pitch != 0:
        total += tl.load(residual + pixel * (residual_pitch * 8) + output, wanted, 0.0)
    # Written as comparisons, which keep a NaN, so that the backend can notice it.
    total = tl.where(total < low, low, tl.where(total > high, high, total))
    tl.store(target + pixel * (target_pitch * 8) + output, total.to(tl.float16), wanted)


@triton.jit(do_not_specialize=range(2, 13))
def _pool(  # type: ignore[no-untyped-def]
    source, target,
    pixels, rows, columns, source_rows, source_columns, groups, source_pitch, target_pitch,
    stride, padding, upscale,
    SIZE: tl.constexpr, PIXELS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    pixel = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)[:, None]
    channel = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)[None, :]
    first_row = pixel // (rows * columns) * source_rows
    top = pixel // columns % rows // upscale * stride - padding
    left = pixel % columns // upscale * stride - padding
    wanted = (pixel < pixels) & (channel < groups * 8)

    best = tl.full((PIXELS, CHANNELS), float("-inf"), tl.float32)
    for tap in tl.static_range(SIZE * SIZE):
        # A tap beyond the edge reads the edge, which is in the window anyway.
        y = tl.minimum(tl.maximum(top + tap // SIZE, 0), source_rows - 1)
        x = tl.minimum(tl.maximum(left + tap % SIZE, 0), source_columns - 1)
        place = ((first_row + y) * source_columns + x) * (source_pitch * 8) + channel
        best = tl.maximum(best, tl.load(source + place, wanted, 0.0).to(tl.float32))
    tl.store(target + pixel * (target_pitch * 8) + channel, best.to(tl.float16), wanted)
