"""Batches as a function of the step, so that a resumed run sees what it would have seen."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from yolo_cr_ros.training.augment.mosaic import Mosaics


class Batch(NamedTuple):
    grey: Tensor  # (canvases, 1, rows, columns)
    labelled: Tensor  # (canvases, classes, rows / 32, columns / 32)
    xyxy: Tensor  # (boxes, 4), the boxes of all canvases
    classes: Tensor  # (boxes,)
    canvases: Tensor  # (boxes,): which canvas each box is on

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device, non_blocking=True) for tensor in self))


class Batches(Dataset[Batch]):
    def __init__(self, mosaics: Mosaics, seed: int, slots: range) -> None:
        """`slots` are the places in the whole batch that this process fills."""
        self._mosaics, self._seed, self._slots = mosaics, seed, slots

    def __getitem__(self, step: int) -> Batch:
        drawn = [
            self._mosaics.draw(np.random.default_rng([self._seed, step, slot]))
            for slot in self._slots
        ]
        arrays = (
            np.stack([canvas.grey[None] for canvas in drawn]),
            np.stack([canvas.labelled for canvas in drawn]),
            np.concatenate([canvas.xyxy for canvas in drawn]),
            np.concatenate([canvas.classes for canvas in drawn]),
            np.repeat(np.arange(len(drawn)), [len(canvas.classes) for canvas in drawn]),
        )
        return Batch(*map(torch.from_numpy, arrays))
