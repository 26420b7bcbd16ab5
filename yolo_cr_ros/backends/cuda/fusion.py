"""A recorded network as few kernels as it can be, on buffers that are allocated once.

A concatenation costs nothing, as each layer writes straight into its part of the joined map.
Whatever our kernels cannot do is left to torch.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from yolo_cr_ros.backends.cuda.branches import Step, launch_in_branches
from yolo_cr_ros.backends.cuda.kernels import GROUP, Convolution, Tile, pool
from yolo_cr_ros.backends.cuda.layers import ConvLayer, PoolLayer, find_layers
from yolo_cr_ros.backends.cuda.recording import Call, record


class FusedNetwork:
    """Gives what `network` does, for inputs of the example's shape, in half precision.

    Args:
        tile_for: Picks the tile that a convolution runs with.
        streams: Where independent layers run side by side. With none, all run in order.
    """

    def __init__(
        self,
        network: Callable[[Tensor], Sequence[Tensor]],
        example: Tensor,
        tile_for: Callable[[Convolution], Tile],
        streams: Sequence[torch.cuda.Stream] = (),
    ) -> None:
        self._recording = record(network, example)
        self._device = example.device
        self._tile_for = tile_for
        self._streams = streams
        self._layers = find_layers(self._recording)
        self._maps: dict[Call, Tensor] = {}  # results as the kernels lay them out
        self._results: dict[Call, Tensor] = {}  # results as torch does
        self._writers: dict[Call, list[Step]] = {self._recording.input: []}
        self.steps: list[Step] = []

        joins = [call for call in self._layers if _is_join(call)]
        strays = {join: self._lay_out(join) for join in joins}
        twins = self._find_twins(joins)
        for call, layer in self._layers.items():
            if call in self._writers:  # its twin has done it
                continue
            if call in strays:
                self._add_join(call, strays[call])
            elif isinstance(layer, ConvLayer):
                self._add_convolution(twins.get(call, [call]))
            elif isinstance(layer, PoolLayer):
                self._add_pooling(call, layer)
            else:
                launch = partial(_run_in_torch, call, self._results)
                self._writers[call] = [self._add_step(launch, call.inputs)]

    def __call__(self, grey: Tensor) -> list[Tensor]:
        self._results[self._recording.input] = grey
        if self._streams:
            launch_in_branches(self.steps, self._streams)
        else:
            for step in self.steps:
                step.launch()
        return [self._results[call] for call in self._recording.outputs]

    def _lay_out(self, join: Call) -> list[tuple[Call, Tensor]]:
        """Give each part its place in the joined map. Return those that must be copied there."""
        joined = self._target(join)
        strays = []
        start = 0
        for part in join.inputs:
            place = joined[..., start : start + _padded(part.shape[1])]
            start += part.shape[1]
            if self._layers.get(part) and part not in self._maps:
                self._place(part, place)
            else:
                strays.append((part, place))
        return strays

    def _find_twins(self, joins: list[Call]) -> dict[Call, list[Call]]:
        """Like convolutions of one map that write side by side, as in ELAN, are one wider one."""
        twins: dict[Call, list[Call]] = {}
        for join in joins:
            pair = list(join.inputs[:2])
            first, second = (self._layers.get(part) for part in pair)
            if not (isinstance(first, ConvLayer) and isinstance(second, ConvLayer)):
                continue
            traits = {(each.source, each.window, each.ceiling) for each in (first, second)}
            left, right = (self._maps[part] for part in pair)
            adjacent = right.data_ptr() == left.data_ptr() + left.shape[3] * left.element_size()
            if len(traits) == 1 and adjacent and not (first.residual or second.residual):
                twins |= dict.fromkeys(pair, pair)
        return twins

    def _add_join(self, join: Call, strays: list[tuple[Call, Tensor]]) -> None:
        copied = [part for part, _ in strays]
        self._writers[join] = [
            *(step for part in join.inputs if part not in copied for step in self._writers[part]),
            *(self._add_copy(part, place) for part, place in strays),
        ]

    def _add_convolution(self, calls: list[Call]) -> None:
        layers = [layer for call in calls if isinstance(layer := self._layers[call], ConvLayer)]
        layer = replace(
            layers[0],
            weights=torch.cat([each.weights for each in layers]),
            biases=torch.cat([each.biases for each in layers]),
        )
        first = self._target(calls[0])
        shape = (*first.shape[:3], _padded(len(layer.weights)))
        convolution = Convolution(
            self._source(layer.source),
            first.as_strided(shape, first.stride()),
            *Convolution.packed(layer.weights, layer.biases),
            layer.window,
            self._source(layer.residual) if layer.residual else None,
            layer.ceiling,
        )
        launch = partial(convolution.launch, self._tile_for(convolution))
        step = self._add_step(launch, [layer.source, *filter(None, [layer.residual])])
        for call in calls:
            self._writers[call] = [step]

    def _add_pooling(self, call: Call, layer: PoolLayer) -> None:
        source = self._source(layer.source)
        launch = partial(pool, source, self._target(call), layer.window, layer.upscale)
        self._writers[call] = [self._add_step(launch, [layer.source])]

    def _add_copy(self, call: Call, place: Tensor) -> Step:
        return self._add_step(partial(_copy, call, self._results, _for_torch(call, place)), [call])

    def _add_step(self, launch: Callable[[], None], inputs: Sequence[Call]) -> Step:
        self.steps.append(Step(launch, [step for call in inputs for step in self._writers[call]]))
        return self.steps[-1]

    def _source(self, call: Call) -> Tensor:
        """A result as a kernel reads it. One of torch's is copied first."""
        if call not in self._maps:
            self._maps[call] = self._new_map(call)
            self._writers[call] = [self._add_copy(call, self._maps[call])]
        return self._maps[call]

    def _target(self, call: Call) -> Tensor:
        if call not in self._maps:
            self._place(call, self._new_map(call))
        return self._maps[call]

    def _place(self, call: Call, feature_map: Tensor) -> None:
        self._maps[call] = feature_map
        self._results[call] = _for_torch(call, feature_map)

    def _new_map(self, call: Call) -> Tensor:
        batch, channels, rows, columns = call.shape
        shape = (batch, rows, columns, _padded(channels))
        return torch.zeros(shape, dtype=torch.half, device=self._device)


def _is_join(call: Call) -> bool:
    """A concatenation of feature maps in which every part starts at a whole group of channels."""
    return (
        call.name == "cat"
        and len(call.shape) == 4
        and call.argument(1, "dim") == 1
        and len(call.inputs) == len(call.args[0]) > 1
        and all(part.shape[1] % GROUP == 0 for part in call.inputs[:-1])
    )


def _padded(channels: int) -> int:
    return channels + -channels % GROUP


def _for_torch(call: Call, feature_map: Tensor) -> Tensor:
    return feature_map[..., : call.shape[1]].permute(0, 3, 1, 2)


def _run_in_torch(call: Call, results: dict[Call, Tensor]) -> None:
    results[call] = call.run(results)


def _copy(call: Call, results: dict[Call, Tensor], target: Tensor) -> None:
    target.copy_(results[call])
