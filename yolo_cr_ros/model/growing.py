"""Starts a network from a trained one that is narrower or has other classes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.blocks import Conv
from yolo_cr_ros.model.network import Network


@torch.no_grad()
def inherit(
    network: Network, classes: Sequence[str], parent: Network, parent_classes: Sequence[str]
) -> None:
    """Copy `parent` into `network` so that both give the same output for the shared classes.

    Added channels keep their random weights, but nothing inherited reads them at first.
    """
    shared = [name for name in classes if name in parent_classes]
    rows = [classes.index(name) for name in shared]
    parent_rows = [parent_classes.index(name) for name in shared]
    modules, parents = dict(network.named_modules()), dict(parent.named_modules())
    if modules.keys() != parents.keys():
        raise InputError("the starting checkpoint has other CAM and CI switches than this run")

    for name, module in modules.items():
        source = parents[name]
        if isinstance(module, nn.BatchNorm2d):
            for key, values in source.state_dict().items():
                if values.ndim:
                    _leading(getattr(module, key), len(values)).copy_(values)
        elif isinstance(module, nn.Conv2d):
            owner = name.rpartition(".")[0]
            per_class = name.endswith(("class_logits", "link.1"))
            into = rows if per_class else list(range(source.out_channels))
            out_of = parent_rows if per_class else into
            _leading(module.weight, len(into))
            weight = torch.zeros_like(module.weight[into])
            widths = _input_widths(modules[owner], module)
            parent_widths = _input_widths(parents[owner], source)
            parts = source.weight[out_of].split(parent_widths, 1)
            for part, parent_part in zip(weight.split(widths, 1), parts, strict=True):
                _leading(part.transpose(0, 1), parent_part.shape[1]).copy_(
                    parent_part.transpose(0, 1)
                )
            module.weight[into] = weight
            if module.bias is not None:
                module.bias[into] = source.bias[out_of]


def _input_widths(owner: nn.Module, conv: nn.Conv2d) -> list[int]:
    return owner.input_widths if isinstance(owner, Conv) else [conv.in_channels]


def _leading(tensor: Tensor, count: int) -> Tensor:
    if count > len(tensor):
        raise InputError("the starting checkpoint is wider than the shape to be trained")
    return tensor[:count]
