"""Keeps a fine-tune near the weights that it started from."""

import torch
from torch import Tensor

from yolo_cr_ros.model.network import Network


class Anchor:
    def __init__(self, network: Network, inherited_classes: int) -> None:
        """The classes after the first `inherited_classes` are new, and their rows stay free."""
        self._live = [
            parameter.detach()[:inherited_classes] if "class_logits" in name else parameter.detach()
            for name, parameter in network.named_parameters()
        ]
        self._start = [weights.clone() for weights in self._live]

    def pull(self, share: Tensor) -> None:
        move_towards(self._live, self._start, share.clamp(max=1))


def move_towards(tensors: list[Tensor], goals: list[Tensor], share: Tensor) -> None:
    """In place, with a few operations for all the tensors."""
    changes = torch._foreach_sub(goals, tensors)
    torch._foreach_mul_(changes, share)
    torch._foreach_add_(tensors, changes)
