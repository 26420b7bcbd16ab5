"""Rewrites a trained network into an equal one that does less work."""

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from yolo_cr_ros.model.architecture import ACTIVATION_CEILING
from yolo_cr_ros.model.blocks import Conv
from yolo_cr_ros.model.intervention import CausalIntervention, ExpectedConfounder
from yolo_cr_ros.model.network import Network


class _AsActivation(nn.Module):
    """Stretches probabilities over the range of an activation, so they share its int8 scale."""

    def forward(self, probabilities: Tensor) -> Tensor:
        return (probabilities * ACTIVATION_CEILING).clamp(0.0, ACTIVATION_CEILING)


@torch.no_grad()
def fold(network: Network) -> Network:
    """Fold batch norms and the dictionary into the convolutions, in place."""
    network.eval()
    for block in network.modules():
        if isinstance(block, Conv) and isinstance(block.norm, nn.BatchNorm2d):
            block.conv = fuse_conv_bn_eval(block.conv, block.norm)
            block.norm = nn.Identity()
    if isinstance(network.intervention, CausalIntervention):
        _fold_dictionary(network.intervention)
    return network.requires_grad_(False)


def _fold_dictionary(intervention: CausalIntervention) -> None:
    assert isinstance(intervention.expected_confounder, ExpectedConfounder)
    entries = intervention.expected_confounder.entries
    classes, width = entries.shape
    conv = intervention.adjust.conv
    on_features, on_confounder = conv.weight[..., 0, 0].split([2 * width, width], 1)
    on_probabilities = on_confounder @ entries.T / (classes * ACTIVATION_CEILING)
    conv.weight = nn.Parameter(torch.cat([on_features, on_probabilities], 1)[..., None, None])
    conv.in_channels = 2 * width + classes
    intervention.expected_confounder = _AsActivation()
