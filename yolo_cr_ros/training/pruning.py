"""Narrows a trained network, keeping the channels that the loss is most sensitive to."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from yolo_cr_ros.errors import InputError, require
from yolo_cr_ros.model.architecture import CELL, Architecture
from yolo_cr_ros.model.blocks import Conv
from yolo_cr_ros.model.intervention import CausalIntervention
from yolo_cr_ros.model.loading import dictionary_entries
from yolo_cr_ros.model.network import Network

_WIDTHS = ("stem", "backbone", "neck", "head_inputs", "box_head", "class_head")


def common_part(parent: Architecture, wanted: Architecture) -> Architecture:
    """`parent`, but nowhere wider than `wanted`."""
    if (parent.backbone_type, parent.strides) != (wanted.backbone_type, wanted.strides):
        raise InputError(
            "the starting checkpoint has another backbone or other strides than the shape to be "
            "trained: give it as --teacher instead"
        )
    widths: dict[str, Any] = {}
    for name in _WIDTHS:
        own = getattr(parent, name)
        other = getattr(wanted, name)
        widths[name] = min(own, other) if isinstance(own, int) else tuple(map(min, own, other))
    return replace(parent, **widths)


def pruned(network: Network, narrower: Architecture, losses: Iterable[Tensor]) -> Network:
    """`losses` runs `network` on some batches. `network` is used up."""
    require("pruning", "prune", "torch_pruning")
    import torch_pruning

    sensitivity = _sensitivities(network, losses)
    result = Network(narrower, network.num_classes).eval()
    dictionary = _dictionary_as_convolution(network)
    graph = torch_pruning.DependencyGraph().build_dependency(
        network,
        torch.zeros(1, 1, 2 * CELL, 2 * CELL),
        output_transform=lambda outputs: (outputs.side_logits, outputs.class_logits),
    )

    def drop(conv: nn.Module, channels: list[int]) -> None:
        graph.get_pruning_group(conv, torch_pruning.prune_conv_out_channels, channels).prune()

    targets = dict(result.named_modules())
    for name, block in network.named_modules():
        if not isinstance(block, Conv):
            continue
        # None are left to drop where a sum ties this block to one that is pruned already.
        surplus = block.conv.out_channels - targets[name].conv.out_channels
        if surplus:
            weakest = sensitivity[block].argsort()[:surplus].tolist()
            drop(block.conv, weakest)
            if dictionary and block is network.widen[0]:  # the entries are means of its channels
                drop(dictionary, weakest)

    weights = network.state_dict()
    if dictionary:
        kernel = weights.pop("intervention.expected_confounder.weight")
        dictionary_entries(result).copy_(kernel[..., 0, 0].T * kernel.shape[1])
    result.load_state_dict(weights)
    return result


def _sensitivities(network: Network, losses: Iterable[Tensor]) -> dict[Conv, Tensor]:
    """For each channel, the squared change in the loss that a first-order estimate gives it."""
    blocks = [block for block in network.modules() if isinstance(block, Conv)]
    totals = {block: torch.zeros(block.conv.out_channels) for block in blocks}
    for loss in losses:
        gradients = torch.autograd.grad(loss, [block.conv.weight for block in blocks])
        for block, gradient in zip(blocks, gradients, strict=True):
            totals[block] += (gradient * block.conv.weight.detach()).sum((1, 2, 3)).square()
    return totals


def _dictionary_as_convolution(network: Network) -> nn.Conv2d | None:
    """The library follows channels through modules, and CI's dictionary is a bare tensor."""
    if not isinstance(network.intervention, CausalIntervention):
        return None
    entries = dictionary_entries(network)
    classes, width = entries.shape
    conv = nn.Conv2d(classes, width, 1, bias=False)
    conv.weight = nn.Parameter(entries.T[..., None, None] / len(entries))
    network.intervention.expected_confounder = conv
    return conv
