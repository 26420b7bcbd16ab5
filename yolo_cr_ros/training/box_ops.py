"""Overlap of paired boxes, (..., 4) as left, top, right, bottom."""

import math

import torch
from torch import Tensor

_TINY = 1e-7


def sides_of(xyxy: Tensor) -> Tensor:
    return (xyxy[..., 2:] - xyxy[..., :2]).clamp(min=0)


def centres_of(xyxy: Tensor) -> Tensor:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def is_real(xyxy: Tensor) -> Tensor:
    """False for the boxes that pad a batch."""
    return xyxy[..., 2] > xyxy[..., 0]


def grown(xyxy: Tensor, margin: float) -> Tensor:
    return torch.cat([xyxy[..., :2] - margin, xyxy[..., 2:] + margin], -1)


def paired_iou(a: Tensor, b: Tensor) -> Tensor:
    shared_sides = a[..., 2:].minimum(b[..., 2:]) - a[..., :2].maximum(b[..., :2])
    shared = _area(shared_sides.clamp(min=0))
    return shared / (_area(sides_of(a)) + _area(sides_of(b)) - shared + _TINY)


def paired_complete_iou(a: Tensor, b: Tensor) -> Tensor:
    """IoU less penalties for the distance between centres and for unlike aspect ratios."""
    iou = paired_iou(a, b)
    hull = a[..., 2:].maximum(b[..., 2:]) - a[..., :2].minimum(b[..., :2])
    distance = (centres_of(a) - centres_of(b)).square().sum(-1) / (hull.square().sum(-1) + _TINY)
    aspect = (2 / math.pi * (_diagonal_angle(a) - _diagonal_angle(b))).square()
    return iou - distance - aspect * (aspect / (1 - iou + aspect + _TINY)).detach()


def _area(sides: Tensor) -> Tensor:
    # Not `prod`, whose gradient waits for the GPU to look for zeros.
    width, height = sides.unbind(-1)
    return width * height


def _diagonal_angle(xyxy: Tensor) -> Tensor:
    width, height = (sides_of(xyxy) + 0.01).unbind(-1)
    return torch.atan2(width, height)
