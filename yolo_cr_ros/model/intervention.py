"""Causal intervention (CI), the paper's equation 4, at every point of the finest grid."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from yolo_cr_ros.model.architecture import Architecture
from yolo_cr_ros.model.blocks import Conv

_LINK_WIDTH = 64


class ExpectedConfounder(nn.Module):
    """(1/n) sum_i P(class i | x) z_i over the n entries z of the confounder dictionary."""

    entries: Tensor

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        # The dictionary has a file of its own, so it stays out of the state dict.
        self.register_buffer("entries", torch.zeros(classes, width), persistent=False)

    def forward(self, probabilities: Tensor) -> Tensor:
        return F.conv2d(probabilities, self.entries.T[..., None, None] / len(self.entries))


class CausalIntervention(nn.Module):
    """Backdoor adjustment: joins each feature with the confounder that it expects."""

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        width = architecture.dictionary_width
        self._link_scale = architecture.strides[-1] / architecture.strides[0]
        self.target = Conv(width, width, 3)
        self.context = Conv(width, width, 3, dilation=2)
        self.classify = Conv([width] * 2, width)
        self.class_logits = nn.Conv2d(width, classes, 1)
        self.link: nn.Module | None = None
        if architecture.attention:
            self.link = nn.Sequential(
                nn.Conv2d(architecture.backbone[-1], _LINK_WIDTH, 1, bias=False),
                nn.Conv2d(_LINK_WIDTH, classes, 1, bias=False),
            )
        self.expected_confounder: nn.Module = ExpectedConfounder(classes, width)
        self.adjust = Conv([width] * 3, width)
        self.fuse = Conv([width] * 2, width)

    def forward(self, x: Tensor, non_causal: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the adjusted features, and the logits of P(class | x) for training."""
        target = self.target(x)
        context = self.context(x)
        logits = self.class_logits(self.classify(target, context))
        if self.link is not None:
            logits = logits + F.interpolate(self.link(non_causal), scale_factor=self._link_scale)
        causal = self.adjust(target, context, self.expected_confounder(logits.softmax(1)))
        return self.fuse(x, causal), logits


class PlainControl(nn.Module):
    """CI's convolutions without its class probabilities or dictionary."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = Conv(width, width, 3)
        self.second = Conv(width, width, 3, dilation=2)
        self.third = Conv([width] * 2, width)
        self.fourth = Conv([width] * 3, width)
        self.fuse = Conv([width] * 2, width)

    def forward(self, x: Tensor, _non_causal: Tensor | None) -> tuple[Tensor, None]:
        first = self.first(x)
        second = self.second(x)
        return self.fuse(x, self.fourth(first, second, self.third(first, second))), None
