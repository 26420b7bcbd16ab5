"""Training canvases, tiled from crops around objects: most of a road frame is empty."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.datasets.frames import Frame
from yolo_cr_ros.model.architecture import ARCHITECTURES
from yolo_cr_ros.thermal.images import Grey
from yolo_cr_ros.training.augment.crops import Tile, crop
from yolo_cr_ros.training.augment.pasting import paste_objects
from yolo_cr_ros.training.augment.photometric import disguise, vary_look
from yolo_cr_ros.training.augment.pool import Pool
from yolo_cr_ros.training.augment.scg import perturb_spectrum

CELL = ARCHITECTURES["edge"].strides[-1]
# Near objects matter most and are rare, so some tiles are filled with one enlarged object.
_CLOSE_UP_ODDS_A_ROW = 1 / 900


class Canvas(NamedTuple):
    grey: Grey
    xyxy: NDArray[np.float32]
    classes: NDArray[np.int64]
    labelled: NDArray[np.bool_]  # (classes, rows / CELL, columns / CELL): where a miss counts


@dataclass(frozen=True)
class Mosaics:
    """Draws canvases of `size`, each split into one of the (rows, columns) of `grids`."""

    pool: Pool
    size: tuple[int, int]
    grids: Sequence[tuple[int, int]]
    object_share: float
    scg_share: float
    disguise_share: float

    def draw(self, rng: np.random.Generator) -> Canvas:
        rows, columns = self.size
        grey = np.empty(self.size, np.uint8)
        labelled = np.empty((len(self.pool.classes), rows // CELL, columns // CELL), bool)
        boxes, classes = [], []
        down, across = self.grids[int(rng.integers(len(self.grids)))]
        for (top, bottom), (left, right) in product(_cuts(rows, down), _cuts(columns, across)):
            tile, frame = self._tile(right - left, bottom - top, rng)
            grey[top:bottom, left:right] = tile.grey
            known = np.array([frame.labels_class(name) for name in self.pool.classes])
            cells = labelled[:, top // CELL : bottom // CELL, left // CELL : right // CELL]
            cells[:] = known[:, None, None]
            boxes.append(tile.xyxy + np.array([left, top, left, top]))
            classes.append(tile.classes)
        if rng.random() < self.scg_share:
            grey = perturb_spectrum(grey, rng)
        all_boxes = np.concatenate(boxes).astype(np.float32)
        return Canvas(grey, all_boxes, np.concatenate(classes), labelled)

    def _tile(self, width: int, height: int, rng: np.random.Generator) -> tuple[Tile, Frame]:
        close_up = rng.random() < self.object_share * height * _CLOSE_UP_ODDS_A_ROW
        if close_up or rng.random() < self.object_share:
            source, focus = self.pool.draw_object("tall" if close_up else "any", rng)
        else:
            source, focus = self.pool.draw_frame(rng), None
        tile = crop(source, focus, close_up, np.array([width, height]), rng)
        grey = tile.grey
        if rng.random() < self.disguise_share:
            tile = paste_objects(tile, self.pool, rng)
            grey = disguise(tile.grey, self.pool.draw_frame(rng).grey, rng)
        return tile._replace(grey=vary_look(grey, rng)), source.frame


def _cuts(length: int, parts: int) -> list[tuple[int, int]]:
    cells = length // CELL
    parts = min(parts, cells)
    return list(pairwise(round(cells * i / parts) * CELL for i in range(parts + 1)))
