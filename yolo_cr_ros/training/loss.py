"""The loss on labels: box overlap, side distributions, classes, and CI's class probabilities."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from yolo_cr_ros.model.architecture import CELL, Architecture
from yolo_cr_ros.model.decoding import grid_points, side_logits_to_xyxy
from yolo_cr_ros.model.head import grid_to_rows
from yolo_cr_ros.model.network import NetworkOutputs
from yolo_cr_ros.training.assignment import assign
from yolo_cr_ros.training.box_ops import centres_of, is_real, paired_complete_iou
from yolo_cr_ros.training.loader import Batch
from yolo_cr_ros.training.recipe import Recipe

# Keeps a batch with hardly any objects from taking an outsized step.
LEAST_QUALITY_A_CANVAS = 4


class DetectionLoss(nn.Module):
    grid: Tensor
    bins: Tensor

    def __init__(self, architecture: Architecture, recipe: Recipe) -> None:
        super().__init__()
        self._architecture = architecture
        self._recipe = recipe
        grid = grid_points(*recipe.tiling.canvas, architecture.strides)
        self.register_buffer("grid", torch.tensor(grid), persistent=False)
        self.register_buffer("bins", torch.tensor(architecture.side_bins).float(), persistent=False)

    def forward(self, outputs: NetworkOutputs, batch: Batch) -> dict[str, Tensor]:
        """The weighted terms, by name."""
        recipe = self._recipe
        grid = self.grid.repeat(len(batch.grey), 1)
        side_logits = outputs.side_logits.flatten(0, 1)
        class_logits = outputs.class_logits.flatten(0, 1).float()
        all_xyxy = side_logits_to_xyxy(side_logits.detach().float(), grid, self.bins, torch)
        assignment = assign(batch, all_xyxy, class_logits, grid, self._architecture)

        # One row for each pair of a box and one of its points.
        points = assignment.points.flatten()
        quality = assignment.quality.flatten()
        truth = batch.xyxy[:, None].expand(*assignment.points.shape, 4).flatten(0, 1)
        classes = batch.classes[:, None].expand_as(assignment.points).flatten()
        total_quality = quality.sum().clamp(min=LEAST_QUALITY_A_CANVAS * len(batch.grey))

        chosen = side_logits.index_select(0, points).float()
        places = grid[points]
        overlap = paired_complete_iou(side_logits_to_xyxy(chosen, places, self.bins, torch), truth)
        distances = torch.hstack([places[:, :2] - truth[:, :2], truth[:, 2:] - places[:, :2]])
        side_loss = _distribution_focal_loss(chosen, distances / places[:, 2:], self.bins)

        targets = torch.zeros_like(class_logits)
        targets.view(-1).index_add_(0, points * targets.shape[1] + classes, quality)
        weights = torch.where(targets > 0, 1.0, self.absence_at_points(batch).flatten(0, 1))
        class_loss = F.binary_cross_entropy_with_logits(
            class_logits, targets, weights, reduction="sum"
        )
        terms = {
            "box": recipe.box_weight * ((1 - overlap) * quality).sum() / total_quality,
            "side": recipe.side_weight * (side_loss * quality).sum() / total_quality,
            "class": recipe.class_weight * class_loss / total_quality,
        }
        if outputs.confounder_logits is not None:
            confounder_loss = self._confounder_loss(outputs.confounder_logits, batch)
            terms["confounder"] = recipe.confounder_weight * confounder_loss
        return terms

    def absence_at_points(self, batch: Batch) -> Tensor:
        """(canvases, points, classes): 1 where a class without a box is surely absent."""
        cells = batch.absence.float()
        levels = [
            F.interpolate(cells, scale_factor=CELL / stride)
            for stride in self._architecture.strides
        ]
        return torch.cat([grid_to_rows(level) for level in levels], 1)

    def _confounder_loss(self, logits: Tensor, batch: Batch) -> Tensor:
        """CI's P(class | x) should name the class at each box's centre."""
        rows, columns = logits.shape[2:]
        x, y = (centres_of(batch.xyxy) // self._architecture.strides[0]).long().unbind(1)
        centres = (batch.canvases * rows + y) * columns + x
        at_centres = grid_to_rows(logits).flatten(0, 1).index_select(0, centres).float()
        real = is_real(batch.xyxy)
        errors = F.cross_entropy(at_centres, batch.classes, reduction="none")
        return (errors * real).sum() / real.sum().clamp(min=1)


def _distribution_focal_loss(side_logits: Tensor, distances: Tensor, bins: Tensor) -> Tensor:
    """Cross-entropy against the two bins on either side of each true distance."""
    upper = torch.searchsorted(bins, distances).clamp(1, len(bins) - 1)
    share = ((distances - bins[upper - 1]) / (bins[upper] - bins[upper - 1])).clamp(0, 1)
    log_odds = side_logits.view(-1, 4, len(bins)).log_softmax(-1)
    below, above = log_odds.gather(2, torch.stack([upper - 1, upper], -1)).unbind(-1)
    return -torch.lerp(below, above, share).mean(1)
