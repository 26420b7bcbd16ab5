"""The anchor-free detection head of one pyramid level."""

import torch
from torch import Tensor, nn

from yolo_cr_ros.model.architecture import Architecture
from yolo_cr_ros.model.blocks import Conv

_CLASS_PRIOR_LOGIT = -6.0


def grid_to_rows(feature_map: Tensor) -> Tensor:
    """(batch, channels, rows, columns) -> (batch, rows * columns, channels)."""
    return feature_map.permute(0, 2, 3, 1).flatten(1, 2)


class Head(nn.Module):
    def __init__(self, inputs: int, architecture: Architecture, num_classes: int) -> None:
        super().__init__()
        box_width = architecture.box_head
        class_width = architecture.class_head
        self.box = nn.Sequential(Conv(inputs, box_width, 3), Conv(box_width, box_width, 3))
        self.side_logits = nn.Conv2d(box_width, 4 * len(architecture.side_bins), 1)
        self.classify = nn.Sequential(
            Conv(inputs, class_width, 3), Conv(class_width, class_width, 3)
        )
        self.class_logits = nn.Conv2d(class_width, num_classes, 1)
        # Start with few objects and small boxes, as road scenes have.
        small_first = -(torch.tensor(architecture.side_bins) - 1).abs().repeat(4) / 2
        self.side_logits.bias = nn.Parameter(small_first)
        self.class_logits.bias = nn.Parameter(torch.full((num_classes,), _CLASS_PRIOR_LOGIT))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return logits of the sides, (batch, points, 4 * bins), and of the classes."""
        return (
            grid_to_rows(self.side_logits(self.box(x))),
            grid_to_rows(self.class_logits(self.classify(x))),
        )
