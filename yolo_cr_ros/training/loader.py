"""Batches as a function of the step, so that a resumed run sees what it would have seen.

The loader processes import this file, so it must not import torch.
"""

import itertools
import math
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import cv2
import numpy as np

from yolo_cr_ros.training.augment.cache import shared_array
from yolo_cr_ros.training.augment.mosaic import Mosaics

_BATCHES_AHEAD_A_WORKER = 2
_worker_painter: "_Painter"  # set in each loader process


class Batch(NamedTuple):
    """numpy arrays from the loader, and torch tensors once on the device."""

    grey: Any  # (canvases, 1, rows, columns)
    absence: Any  # (canvases, classes, rows / 32, columns / 32); see `Mosaic`
    xyxy: Any  # (boxes, 4), the boxes of all canvases. Those of no size are padding.
    classes: Any  # (boxes,)
    canvases: Any  # (boxes,): which canvas each box is on


class _Painter:
    """Paints batches into a ring of shared memory, so that no pixels go through a pipe."""

    def __init__(self, mosaics: Mosaics, seed: int, slots: range, ring_length: int) -> None:
        self._mosaics = mosaics
        self._seed = seed
        self._slots = slots
        self._ring_shape = (ring_length, len(slots), 1, *mosaics.recipe.tiling.canvas)
        self._ring = shared_array("B", math.prod(self._ring_shape))

    def pixels(self, step: int) -> np.ndarray:
        ring = np.frombuffer(self._ring, np.uint8).reshape(self._ring_shape)
        return ring[step % len(ring)]

    def paint(self, step: int) -> Batch:
        """The batch without its pixels, which `pixels` gives."""
        drawn = [
            self._mosaics.draw(np.random.default_rng([self._seed, step, slot]))
            for slot in self._slots
        ]
        np.stack([mosaic.grey[None] for mosaic in drawn], out=self.pixels(step))
        return Batch(
            grey=None,
            absence=np.stack([mosaic.absence for mosaic in drawn]),
            xyxy=np.concatenate([mosaic.xyxy for mosaic in drawn]),
            classes=np.concatenate([mosaic.classes for mosaic in drawn]),
            canvases=np.repeat(np.arange(len(drawn)), [len(mosaic.classes) for mosaic in drawn]),
        )


def load_batches(
    mosaics: Mosaics, seed: int, slots: range, first_step: int, workers: int
) -> Generator[Batch, None, None]:
    """Endless batches, each valid until the next is asked for.

    `slots` are the places in the whole batch that this process fills.
    """
    ahead = _BATCHES_AHEAD_A_WORKER * workers
    painter = _Painter(mosaics, seed, slots, ring_length=ahead + 1)
    if not workers:
        for step in itertools.count(first_step):
            yield painter.paint(step)._replace(grey=painter.pixels(step))

    spawn = multiprocessing.get_context("spawn")  # CUDA and OpenMP do not survive a fork
    executor = ProcessPoolExecutor(workers, spawn, _start_worker, (painter,))
    try:
        pending = deque(executor.submit(_paint, first_step + n) for n in range(ahead))
        for step in itertools.count(first_step):
            pending.append(executor.submit(_paint, step + ahead))
            yield pending.popleft().result()._replace(grey=painter.pixels(step))
    finally:
        executor.shutdown(cancel_futures=True)


def _start_worker(painter: _Painter) -> None:
    global _worker_painter
    _worker_painter = painter
    cv2.setNumThreads(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the trainer handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """An executor's workers would outlive a trainer that is killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _paint(step: int) -> Batch:
    return _worker_painter.paint(step)
