"""The training loss: box overlap, side distributions, classes, and CI's class probabilities."""

import torch
from torch import Tensor
from torch.nn import functional as F

from yolo_cr_ros.model.architecture import ARCHITECTURES
from yolo_cr_ros.model.decoding import grid_points, side_logits_to_xyxy
from yolo_cr_ros.model.head import grid_to_rows
from yolo_cr_ros.model.network import NetworkOutputs
from yolo_cr_ros.training.assignment import assign
from yolo_cr_ros.training.batches import Batch
from yolo_cr_ros.training.box_ops import centres_of, paired_complete_iou
from yolo_cr_ros.training.recipe import Recipe


def losses(outputs: NetworkOutputs, batch: Batch, recipe: Recipe) -> dict[str, Tensor]:
    """The weighted terms, by name."""
    canvases, _, rows, columns = batch.grey.shape
    grid = batch.xyxy.new_tensor(grid_points(rows, columns, ARCHITECTURES["edge"].strides)).repeat(
        canvases, 1
    )
    bins = grid.new_tensor(ARCHITECTURES["edge"].side_bins)
    side_logits = outputs.side_logits.flatten(0, 1)
    class_logits = outputs.class_logits.flatten(0, 1).float()
    all_xyxy = side_logits_to_xyxy(side_logits.detach().float(), grid, bins, torch)
    points, boxes, quality = assign(batch, all_xyxy, class_logits, grid)
    # The floor keeps a batch with hardly any objects from taking an outsized step.
    total_quality = quality.sum().clamp(min=4 * canvases)

    chosen, places, truth = side_logits[points].float(), grid[points], batch.xyxy[boxes]
    overlap = paired_complete_iou(side_logits_to_xyxy(chosen, places, bins, torch), truth)
    distances = torch.hstack([places[:, :2] - truth[:, :2], truth[:, 2:] - places[:, :2]])
    side_loss = _distribution_focal_loss(chosen, distances / places[:, 2:], bins)

    targets = torch.zeros_like(class_logits)
    targets[points, batch.classes[boxes]] = quality
    class_loss = F.binary_cross_entropy_with_logits(
        class_logits, targets, _labelled_points(batch), reduction="sum"
    )
    terms = {
        "box": recipe.box_weight * ((1 - overlap) * quality).sum() / total_quality,
        "side": recipe.side_weight * (side_loss * quality).sum() / total_quality,
        "class": recipe.class_weight * class_loss / total_quality,
    }
    if outputs.confounder_logits is not None:
        x, y = (centres_of(batch.xyxy) // ARCHITECTURES["edge"].strides[0]).long().unbind(1)
        at_centres = outputs.confounder_logits[batch.canvases, :, y, x].float()
        summed = F.cross_entropy(at_centres, batch.classes, reduction="sum")
        terms["confounder"] = recipe.confounder_weight * summed / max(len(batch.classes), 1)
    return terms


def _distribution_focal_loss(side_logits: Tensor, distances: Tensor, bins: Tensor) -> Tensor:
    """Cross-entropy against the two bins on either side of each true distance."""
    upper = torch.searchsorted(bins, distances).clamp(1, len(bins) - 1)
    share = ((distances - bins[upper - 1]) / (bins[upper] - bins[upper - 1])).clamp(0, 1)
    log_odds = side_logits.view(-1, 4, len(bins)).log_softmax(-1)
    below, above = log_odds.gather(2, torch.stack([upper - 1, upper], -1)).unbind(-1)
    return -torch.lerp(below, above, share).mean(1)


def _labelled_points(batch: Batch) -> Tensor:
    """1 where a class is labelled in the frame that a point shows, so that its absence is real."""
    cells = batch.labelled.float()
    levels = [
        F.interpolate(cells, scale_factor=ARCHITECTURES["edge"].strides[-1] / stride)
        for stride in ARCHITECTURES["edge"].strides
    ]
    return torch.cat([grid_to_rows(level) for level in levels], 1).flatten(0, 1)
