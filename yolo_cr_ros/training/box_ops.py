"""Overlap of paired boxes, (..., 4) as left, top, right, bottom."""

import math

import torch
from torch import Tensor

_TINY = 1e-7


def sides_of(xyxy: Tensor) -> Tensor:
    return (xyxy[..., 2:] - xyxy[..., :2]).clamp(min=0)


def centres_of(xyxy: Tensor) -> Tensor:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def paired_iou(a: Tensor, b: Tensor) -> Tensor:
    shared = (a[..., 2:].minimum(b[..., 2:]) - a[..., :2].maximum(b[..., :2])).clamp(min=0).prod(-1)
    return shared / (sides_of(a).prod(-1) + sides_of(b).prod(-1) - shared + _TINY)


def paired_complete_iou(a: Tensor, b: Tensor) -> Tensor:
    """IoU less penalties for the distance between centres and for unlike aspect ratios."""
    iou = paired_iou(a, b)
    hull = a[..., 2:].maximum(b[..., 2:]) - a[..., :2].minimum(b[..., :2])
    distance = (centres_of(a) - centres_of(b)).square().sum(-1) / (hull.square().sum(-1) + _TINY)
    angle_a, angle_b = (torch.atan2(*(sides_of(x) + 0.01).unbind(-1)) for x in (a, b))
    aspect = (2 / math.pi * (angle_a - angle_b)).square()
    return iou - distance - aspect * (aspect / (1 - iou + aspect + _TINY)).detach()
