"""The recipes' optimisers and their learning-rate schedule.

Learning rates are tensors on the device, so that a replayed CUDA graph sees them change.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import SGD, AdamW, Optimizer

from yolo_cr_ros.model.blocks import Conv
from yolo_cr_ros.training.recipe import Recipe

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_LEAST_RATE_SHARE = 0.01


class Muon(Optimizer):
    """Momentum whose update is orthogonalised. torch's own Muon refuses convolution kernels."""

    def __init__(self, kernels: Sequence[Tensor], recipe: Recipe, dtype: torch.dtype) -> None:
        super().__init__(kernels, {"lr": recipe.learning_rate})
        self._recipe = recipe
        self._dtype = dtype
        # One batched product serves all kernels of a shape.
        self._by_shape: dict[torch.Size, list[Any]] = defaultdict(list)
        for kernel in kernels:
            self._by_shape[kernel.shape].append(kernel)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        momentum = self._recipe.momentum
        torch._foreach_mul_(self.param_groups[0]["params"], 1 - rate * self._recipe.weight_decay)
        for kernels in self._by_shape.values():
            gradients = torch.stack([kernel.grad for kernel in kernels]).flatten(2)
            state = self.state[kernels[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            average = state["momentum"].lerp_(gradients, 1 - momentum)
            updates = _orthogonalise(gradients.lerp_(average, momentum).to(self._dtype))
            for kernel, update in zip(kernels, updates.float() * rate, strict=True):
                kernel.sub_(update.reshape(kernel.shape))


def _orthogonalise(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(4):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def make_optimisers(model: nn.Module, recipe: Recipe, dtype: torch.dtype) -> list[Optimizer]:
    """For the parameters of `model` that take a gradient."""
    blocks = [
        module
        for module in model.modules()
        if isinstance(module, Conv) and module.conv.weight.requires_grad
    ]
    pretrained: list[Tensor] = [b.conv.weight for b in blocks if isinstance(b.norm, nn.Identity)]
    hidden: list[Tensor] = [
        block.conv.weight
        for block in blocks
        if isinstance(block.norm, nn.BatchNorm2d) and block.conv.in_channels > 1
    ]
    kernels = set(map(id, hidden + pretrained))
    rest = [p for p in model.parameters() if p.requires_grad and id(p) not in kernels]
    device = rest[0].device

    optimisers: list[Optimizer]
    groups: list[dict[str, Any]]
    if recipe.optimiser == "muon":
        groups = [{"params": rest, "lr": recipe.learning_rate * recipe.adam_rate_share}]
        for kernel in pretrained:
            size = kernel.square().mean().sqrt().item()
            rate = recipe.learning_rate * recipe.pretrained_rate_share * size
            groups.append({"params": [kernel], "lr": rate})
        on_gpu = device.type == "cuda"
        adam = AdamW(groups, betas=(0.9, 0.99), weight_decay=0, fused=True, capturable=on_gpu)
        optimisers = [Muon(hidden, recipe, dtype), adam]
    else:
        groups = [
            {"params": hidden + pretrained, "weight_decay": recipe.weight_decay},
            {"params": rest},
        ]
        optimisers = [SGD(groups, recipe.learning_rate, recipe.momentum, nesterov=True, fused=True)]
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["peak_lr"] = group["lr"]
            group["lr"] = torch.tensor(group["lr"], device=device)
    return optimisers


def set_learning_rates(optimisers: Sequence[Optimizer], recipe: Recipe, progress: float) -> None:
    """Warm up, hold, then decay linearly. `progress` runs from 0 to 1."""
    share = min(progress / recipe.warm_up, 1, (1 - progress) / recipe.decay)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"].fill_(group["peak_lr"] * max(share, _LEAST_RATE_SHARE))
