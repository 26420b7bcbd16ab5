"""The causal attention mechanism (CAM), the paper's equation 1."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from yolo_cr_ros.model.blocks import Conv


class NormalisationAttention(nn.Module):
    """NAM: gates each channel by how large its batch-norm scale is."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(channels, eps=1e-3, momentum=0.03)

    def forward(self, x: Tensor) -> Tensor:
        # The paper divides by the sum, which pins the gate at 0.5; the mean lets it move.
        scales = self.norm.weight.detach().abs()
        importance = (scales / scales.mean()).view(1, -1, 1, 1)
        return x * torch.sigmoid(importance * self.norm(x))


class CausalAttention(nn.Module):
    """Splits features into a causal part, which goes on, and a non-causal part, which CI reads."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            Conv(channels, channels, 3), Conv(channels, channels, 3, activate=False)
        )
        self.nam = NormalisationAttention(channels)
        self.residual = Conv(channels, channels, activate=False)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        x = self.body(features)
        causal = self.nam(x)
        non_causal = x - causal
        return F.relu6(causal + self.residual(features)), non_causal
