"""YOLOv7-tiny-CR: backbone, CAM, feature pyramid, CI and heads."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from yolo_cr_ros.model.architecture import GREY_SCALE, PADDING_GREY, Architecture
from yolo_cr_ros.model.attention import CausalAttention
from yolo_cr_ros.model.backbones import BACKBONES
from yolo_cr_ros.model.blocks import Conv, Elan, PyramidPooling
from yolo_cr_ros.model.head import Head
from yolo_cr_ros.model.intervention import CausalIntervention, PlainControl


class NetworkOutputs(NamedTuple):
    """Points run row by row through the finest grid, then through each coarser one."""

    side_logits: Tensor  # (batch, points, 4 * bins): left, top, right, bottom
    class_logits: Tensor  # (batch, points, classes)
    fine_features: Tensor  # CI's input, which the dictionary is pooled from
    confounder_logits: Tensor | None  # (batch, classes, rows, columns) of the finest grid
    pyramid: list[Tensor]  # the neck's levels, finest first, which a student imitates


class TopDown(nn.Module):
    def __init__(self, coarse: int, lateral: int, outputs: int) -> None:
        super().__init__()
        self.coarse = Conv(coarse, outputs)
        self.lateral = Conv(lateral, outputs)
        self.elan = Elan([outputs, outputs], outputs)

    def forward(self, coarse: Tensor, lateral: Tensor) -> Tensor:
        upsampled = F.interpolate(self.coarse(coarse), scale_factor=2.0)
        return self.elan(self.lateral(lateral), upsampled)


class BottomUp(nn.Module):
    def __init__(self, fine: int, outputs: int) -> None:
        super().__init__()
        self.fine = Conv(fine, outputs, 3, stride=2)
        self.elan = Elan([outputs, outputs], outputs)

    def forward(self, fine: Tensor, lateral: Tensor) -> Tensor:
        return self.elan(self.fine(fine), lateral)


class Network(nn.Module):
    def __init__(self, architecture: Architecture, num_classes: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.num_classes = num_classes
        neck = architecture.neck
        *laterals, coarsest = architecture.backbone[-len(neck) :]

        self.backbone = BACKBONES[architecture.backbone_type](architecture)
        self.attention = CausalAttention(coarsest) if architecture.attention else None
        self.pooling = PyramidPooling(coarsest, neck[-1])
        self.top_down = nn.ModuleList(
            TopDown(neck[level + 1], laterals[level], neck[level])
            for level in reversed(range(len(laterals)))
        )
        self.bottom_up = nn.ModuleList(BottomUp(fine, coarse) for fine, coarse in pairwise(neck))
        self.widen = nn.ModuleList(
            Conv(inputs, outputs, 3)
            for inputs, outputs in zip(neck, architecture.head_inputs, strict=True)
        )
        self.intervention = _intervention(architecture, num_classes)
        self.heads = nn.ModuleList(
            Head(width, architecture, num_classes) for width in architecture.head_inputs
        )

    def forward(self, grey: Tensor) -> NetworkOutputs:
        """`grey` is (batch, 1, rows, columns) in 0..255, with sides that are multiples of 32."""
        *laterals, coarsest = self.backbone((grey - PADDING_GREY) * GREY_SCALE)
        non_causal = None
        if self.attention is not None:
            coarsest, non_causal = self.attention(coarsest)

        pyramid = [self.pooling(coarsest)]
        for top_down in self.top_down:
            pyramid.insert(0, top_down(pyramid[0], laterals.pop()))
        for level, bottom_up in enumerate(self.bottom_up, start=1):
            pyramid[level] = bottom_up(pyramid[level - 1], pyramid[level])
        levels = [widen(level) for widen, level in zip(self.widen, pyramid, strict=True)]

        fine_features = levels[0]
        confounder_logits = None
        if self.intervention is not None:
            levels[0], confounder_logits = self.intervention(fine_features, non_causal)

        predictions = [head(level) for head, level in zip(self.heads, levels, strict=True)]
        side_logits = torch.cat([sides for sides, _ in predictions], 1)
        class_logits = torch.cat([classes for _, classes in predictions], 1)
        return NetworkOutputs(side_logits, class_logits, fine_features, confounder_logits, pyramid)


def _intervention(
    architecture: Architecture, num_classes: int
) -> CausalIntervention | PlainControl | None:
    if architecture.intervention == "causal":
        return CausalIntervention(architecture, num_classes)
    if architecture.intervention == "plain":
        return PlainControl(architecture.dictionary_width)
    return None
