"""Averages RoI features by class into the entries of a confounder dictionary."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_SAMPLES_A_SIDE = 3


def pool_boxes(features: Tensor, stride: int, canvases: Tensor, xyxy: Tensor) -> Tensor:
    """(boxes, channels): the mean of a 3x3 lattice of features inside each box."""
    along = (torch.arange(_SAMPLES_A_SIDE, device=xyxy.device)[:, None] + 0.5) / _SAMPLES_A_SIDE
    places = xyxy[:, None, :2] + along * (xyxy[:, None, 2:] - xyxy[:, None, :2])
    x, y = (places // stride).long().unbind(-1)
    x = x.clamp(0, features.shape[3] - 1)
    y = y.clamp(0, features.shape[2] - 1)
    return features[canvases[:, None, None], :, y[:, :, None], x[:, None, :]].float().mean((1, 2))


class ClassMeans(nn.Module):
    """Each class's mean feature. Older examples fade by `memory` with each call to `add`."""

    sums: Tensor
    counts: Tensor

    def __init__(self, classes: int, width: int, memory: float = 1.0) -> None:
        super().__init__()
        self._memory = memory
        self.register_buffer("sums", torch.zeros(classes, width))
        self.register_buffer("counts", torch.zeros(classes))

    def add(self, features: Tensor, classes: Tensor, real: Tensor | None = None) -> None:
        """`real` is False for the rows that are padding."""
        weights = features.new_ones(len(classes)) if real is None else real.float()
        self.sums.mul_(self._memory).index_add_(0, classes, features * weights[:, None])
        self.counts.mul_(self._memory).index_add_(0, classes, weights)

    def update(self, entries: Tensor) -> None:
        """Overwrite the entries of the classes that have been seen."""
        entries.copy_(self.entries().where(self.counts[:, None] > 0, entries))

    def entries(self) -> Tensor:
        """Centred, and scaled to undo equation 4's 1/n. A class without examples is zero."""
        classes, width = self.sums.shape
        overall = self.sums.sum(0) / self.counts.sum().clamp(min=1e-6)
        centred = self.sums / self.counts[:, None].clamp(min=1e-6) - overall
        return F.normalize(centred, eps=1e-3) * (self.counts[:, None] > 1e-6) * classes * width**0.5

    def entries_beside(self, old: Tensor) -> Tensor:
        """`old`, with the seen classes renewed. A few classes say little about the centre of all,
        so they keep the centre and the spread that they have in `old`."""
        seen = self.counts > 0
        means = self.sums[seen] / self.counts[seen, None]
        centre = old[seen].mean(0)
        offsets = means - means.mean(0)
        scale = (old[seen] - centre).norm() / offsets.norm().clamp(min=1e-6)
        entries = old.clone()
        entries[seen] = centre + offsets * scale
        return entries
