"""Task-aligned assignment: each box teaches the grid points that already predict it best."""

from typing import NamedTuple

import torch
from torch import Tensor

from yolo_cr_ros.model.architecture import Architecture
from yolo_cr_ros.training.box_ops import centres_of, grown, is_real, paired_iou, sides_of
from yolo_cr_ros.training.loader import Batch

_TOP = 10
_SCORE_POWER = 0.5
_OVERLAP_POWER = 6.0
_WINDOW_RADIUS = 2  # only points near a box's centre compete, which keeps the cost linear in boxes
_GROWTH = 4.0  # pixels
_LEAST_SIDE = 16.0  # a smaller box could fall between grid points and get none


class Assignment(NamedTuple):
    """(boxes, _TOP) each. Sizes that do not depend on the values let a GPU replay the step."""

    points: Tensor  # indices into the flattened (canvas, point) predictions
    quality: Tensor  # the score that each should give; 0 where the box has not won the point


@torch.no_grad()
def assign(
    batch: Batch, xyxy: Tensor, class_logits: Tensor, grid: Tensor, architecture: Architecture
) -> Assignment:
    """`xyxy`, `class_logits` and `grid` have one row for each point of each canvas."""
    candidates, on_canvas = _points_near_centres(batch, architecture.strides)
    truth = batch.xyxy[:, None]
    places = grid[candidates]
    offsets = (places[..., :2] - centres_of(truth)).abs()
    half_sides = sides_of(truth) / 2
    inside = (offsets <= half_sides.clamp(min=_LEAST_SIDE / 2)).all(-1)
    reachable = (offsets + half_sides < architecture.side_bins[-1] * places[..., 2:]).all(-1)
    eligible = on_canvas & inside & reachable & is_real(truth)

    guesses = xyxy[candidates]
    overlap = paired_iou(guesses, truth).clamp(min=0.01) * eligible
    score = class_logits[candidates, batch.classes[:, None]].sigmoid()
    # Grown boxes forgive a tiny object the same error in pixels as a larger one.
    fit = paired_iou(grown(guesses, _GROWTH), grown(truth, _GROWTH)).clamp(min=0.01) * eligible
    alignment, best = (score**_SCORE_POWER * fit**_OVERLAP_POWER).topk(_TOP)
    candidates = candidates.gather(1, best)
    overlap = overlap.gather(1, best)

    # A point that several boxes want goes to the one that it overlaps most.
    rank = overlap.flatten().argsort().argsort().view_as(overlap)
    top_rank = rank.new_zeros(len(grid)).scatter_reduce(
        0, candidates.flatten(), rank.flatten(), "amax"
    )
    won = (rank == top_rank[candidates]) & (overlap > 0)

    alignment = alignment * won
    best_overlap = (overlap * won).amax(1, keepdim=True)
    quality = alignment / alignment.amax(1, keepdim=True).clamp(min=1e-30) * best_overlap
    return Assignment(candidates, quality)


def _points_near_centres(batch: Batch, strides: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """(boxes, candidates) point indices on every level, and which of them are on the canvas."""
    rows, columns = batch.grey.shape[2:]
    steps = torch.arange(-_WINDOW_RADIUS, _WINDOW_RADIUS + 1, device=batch.xyxy.device)
    window = torch.cartesian_prod(steps, steps)
    indices = []
    on_canvas = []
    level_start = 0
    for stride in strides:
        width = columns // stride
        height = rows // stride
        x, y = ((centres_of(batch.xyxy) // stride).long()[:, None] + window).unbind(-1)
        on_canvas.append((x >= 0) & (x < width) & (y >= 0) & (y < height))
        indices.append(level_start + y.clamp(0, height - 1) * width + x.clamp(0, width - 1))
        level_start += width * height
    return torch.cat(indices, 1) + batch.canvases[:, None] * level_start, torch.cat(on_canvas, 1)
