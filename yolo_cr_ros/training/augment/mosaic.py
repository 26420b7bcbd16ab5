"""Training canvases, tiled from crops around objects: most of a road frame is empty."""

import math
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.model.architecture import CELL
from yolo_cr_ros.thermal.images import Grey
from yolo_cr_ros.training.augment.crops import Tile, close_up, crop
from yolo_cr_ros.training.augment.crowds import add_people
from yolo_cr_ros.training.augment.pasting import paste_objects
from yolo_cr_ros.training.augment.photometric import disguise, vary_look
from yolo_cr_ros.training.augment.pool import Pool
from yolo_cr_ros.training.augment.scg import perturb_spectrum
from yolo_cr_ros.training.recipe import Recipe


class Mosaic(NamedTuple):
    grey: Grey
    xyxy: NDArray[np.float32]
    classes: NDArray[np.int64]
    # (classes, rows / CELL, columns / CELL): 1 where a class without a box is surely absent.
    absence: NDArray[np.float16]


@dataclass(frozen=True)
class Mosaics:
    pool: Pool
    recipe: Recipe

    def draw(self, rng: np.random.Generator) -> Mosaic:
        tiling = self.recipe.tiling
        rows, columns = tiling.canvas
        grey = np.empty(tiling.canvas, np.uint8)
        absence = np.empty((len(self.pool.classes), rows // CELL, columns // CELL), np.float16)
        boxes = []
        classes = []
        down, across = tiling.grids[int(rng.integers(len(tiling.grids)))]
        for (top, bottom), (left, right) in product(_cuts(rows, down), _cuts(columns, across)):
            tile, labelled = self._tile(right - left, bottom - top, rng)
            grey[top:bottom, left:right] = tile.grey
            cells = absence[:, top // CELL : bottom // CELL, left // CELL : right // CELL]
            cells[:] = np.where(labelled, 1, self.recipe.unlabelled_weight)[:, None, None]
            _excuse_ignored(cells, tile)
            boxes.append(tile.xyxy[~tile.ignored] + np.array([left, top, left, top]))
            classes.append(tile.classes[~tile.ignored])
        if rng.random() < self.recipe.looks.scg:
            grey = perturb_spectrum(grey, rng)
        xyxy = np.concatenate(boxes).astype(np.float32)
        return Mosaic(grey, xyxy, np.concatenate(classes), absence)

    def _tile(
        self, width: int, height: int, rng: np.random.Generator
    ) -> tuple[Tile, NDArray[np.bool_]]:
        """A tile, and which classes its frame labels."""
        tiling = self.recipe.tiling
        looks = self.recipe.looks
        size = np.array([width, height], np.float64)
        # Near objects matter most and are rare, so some tiles are filled with an enlarged one.
        near = rng.random() < tiling.close_up_share * (height / tiling.canvas[0]) ** 1.5
        if near or rng.random() < tiling.object_share:
            sample, focus = self.pool.draw_object("close-up" if near else "crop", rng)
        else:
            sample = self.pool.draw_frame(rng)
            focus = None
        if near and focus is not None:
            tile = close_up(sample, focus, size, tiling, rng)
        else:
            tile = crop(sample, focus, size, tiling, rng)
        if rng.random() < looks.crowd:
            tile = add_people(tile, self.pool, rng)

        grey = tile.grey
        if rng.random() < looks.disguise:
            if not near:
                tile = paste_objects(tile, self.pool, tiling, rng)
            grey = disguise(tile.grey, self.pool.draw_frame(rng).grey, looks, rng)
        return tile._replace(grey=vary_look(grey, looks, rng)), sample.labelled


def _excuse_ignored(absence: NDArray[np.float16], tile: Tile) -> None:
    for index in np.flatnonzero(tile.ignored):
        left, top, right, bottom = tile.xyxy[index] / CELL
        absence[tile.classes[index], int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = 0


def _cuts(length: int, parts: int) -> list[tuple[int, int]]:
    cells = length // CELL
    parts = min(parts, cells)
    return list(pairwise(round(cells * i / parts) * CELL for i in range(parts + 1)))
