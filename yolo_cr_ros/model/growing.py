"""Starts a network from a trained one that is narrower or has other classes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.blocks import Conv
from yolo_cr_ros.model.intervention import ExpectedConfounder
from yolo_cr_ros.model.network import Network


@torch.no_grad()
def inherit(
    network: Network, classes: Sequence[str], parent: Network, parent_classes: Sequence[str]
) -> None:
    """Copy `parent` into `network`. With the same classes, both then give the same output.

    Added channels keep their random weights, but nothing inherited reads them at first.
    """
    shared = [name for name in classes if name in parent_classes]
    class_rows = (
        [classes.index(name) for name in shared],
        [parent_classes.index(name) for name in shared],
    )
    modules = dict(network.named_modules())
    parents = dict(parent.named_modules())
    if modules.keys() != parents.keys():
        raise InputError("the starting checkpoint has other CAM and CI switches than this run")

    for name, module in modules.items():
        source = parents[name]
        if isinstance(module, nn.BatchNorm2d):
            for key in ("weight", "bias", "running_mean", "running_var"):
                _leading(getattr(module, key), source.num_features).copy_(getattr(source, key))
            # New channels start at the parent's mean scale, which leaves NAM's weights as they are.
            module.weight[source.num_features :] = source.weight.abs().mean()
        elif isinstance(module, nn.Conv2d):
            owner = name.rpartition(".")[0]
            same_rows = list(range(source.out_channels))
            rows = (
                class_rows if name.endswith(("class_logits", "link.1")) else (same_rows, same_rows)
            )
            widths = _input_widths(modules[owner], module), _input_widths(parents[owner], source)
            _copy_convolution(module, source, *rows, *widths)
        elif isinstance(module, ExpectedConfounder):
            entries = source.entries[class_rows[1]] * len(classes) / len(parent_classes)
            module.entries[class_rows[0], : entries.shape[1]] = entries


def _copy_convolution(
    conv: nn.Conv2d,
    source: nn.Conv2d,
    rows: list[int],
    source_rows: list[int],
    widths: list[int],
    source_widths: list[int],
) -> None:
    """The input is a concatenation of parts of these widths, and each part has grown by itself."""
    weight = torch.zeros_like(_leading(conv.weight, len(rows)))
    source_parts = source.weight[source_rows].split(source_widths, 1)
    for part, source_part in zip(weight.split(widths, 1), source_parts, strict=True):
        _leading(part.transpose(0, 1), source_part.shape[1]).copy_(source_part.transpose(0, 1))
    conv.weight[rows] = weight
    if conv.bias is not None and source.bias is not None:
        conv.bias[rows] = source.bias[source_rows]


def _input_widths(owner: nn.Module, conv: nn.Conv2d) -> list[int]:
    return owner.input_widths if isinstance(owner, Conv) else [conv.in_channels]


def _leading(tensor: Tensor, count: int) -> Tensor:
    if count > len(tensor):
        raise InputError("the starting checkpoint is wider than the shape to be trained")
    return tensor[:count]
