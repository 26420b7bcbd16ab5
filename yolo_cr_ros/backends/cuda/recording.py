"""Records the torch calls that a network makes for one input.

torch.fx would do the same, but it patches every module of the process while it traces.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode


@dataclass(frozen=True, eq=False)
class Call:
    """A call whose result depends on the input. In its arguments, calls stand for their results."""

    function: Callable[..., Any]
    shape: torch.Size
    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    inputs: Sequence["Call"] = ()
    in_place: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__.strip("_")

    def argument(self, position: int, name: str, default: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)

    def run(self, results: Mapping["Call", Tensor]) -> Tensor:
        args, kwargs = _substitute((self.args, self.kwargs), Call, results.__getitem__)
        if self.in_place:  # another branch may be reading the original
            args = (args[0].clone(), *args[1:])
        return self.function(*args, **kwargs)


@dataclass(frozen=True)
class Recording:
    input: Call
    calls: list[Call]  # in order
    outputs: list[Call]


@torch.no_grad()
def record(network: Callable[[Tensor], Sequence[Tensor]], example: Tensor) -> Recording:
    source = Call(torch.empty, example.shape)
    with _Recorder(example, source) as recorder:
        outputs = network(example)
    return Recording(source, recorder.calls, [recorder.makers[id(each)] for each in outputs])


class _Recorder(TorchFunctionMode):
    def __init__(self, example: Tensor, source: Call) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.makers = {id(example): source}
        self._results = [example]  # kept alive, so that no id is used twice

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        inputs = []

        def maker_of(tensor: Tensor) -> Call | Tensor:
            if id(tensor) not in self.makers:
                return tensor  # a weight, or something made of weights alone
            inputs.append(self.makers[id(tensor)])
            return inputs[-1]

        recorded_args, recorded_kwargs = _substitute((args, kwargs or {}), Tensor, maker_of)
        result = function(*args, **(kwargs or {}))
        if inputs and isinstance(result, Tensor):
            in_place = bool(args) and result is args[0]
            call = Call(function, result.shape, recorded_args, recorded_kwargs, inputs, in_place)
            self.calls.append(call)
            self.makers[id(result)] = call
            self._results.append(result)
        elif inputs and isinstance(result, tuple) and any(map(torch.is_tensor, result)):
            raise NotImplementedError(f"{function.__name__} gives several tensors")
        return result


def _substitute(value: Any, kind: type, replacement: Callable[[Any], Any]) -> Any:
    """A copy of nested arguments, with each instance of `kind` replaced."""
    if isinstance(value, kind):
        return replacement(value)
    if isinstance(value, Mapping):
        return {key: _substitute(each, kind, replacement) for key, each in value.items()}
    if isinstance(value, tuple | list):
        items = [_substitute(each, kind, replacement) for each in value]
        return items if isinstance(value, list) else tuple(items)
    return value
