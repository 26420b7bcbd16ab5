"""Picks each convolution's tile by timing them on this GPU."""

from collections.abc import Hashable

from yolo_cr_ros.backends.cuda.graphs import Graph
from yolo_cr_ros.backends.cuda.kernels import TILES, Convolution, Tile

_LAUNCHES = 8  # one alone is too short to time
_fastest: dict[Hashable, Tile] = {}


def fastest_tile(convolution: Convolution) -> Tile:
    sizes = (convolution.source.shape, convolution.target.shape, convolution.window)
    if sizes not in _fastest:
        outputs = max(convolution.target.shape[3], min(tile.outputs for tile in TILES))
        fitting = [tile for tile in TILES if tile.outputs < 2 * outputs]
        _fastest[sizes] = min(fitting, key=lambda tile: _milliseconds(convolution, tile))
    return _fastest[sizes]


def _milliseconds(convolution: Convolution, tile: Tile) -> float:
    def launches() -> None:
        for _ in range(_LAUNCHES):
            convolution.launch(tile)

    return Graph(launches).milliseconds()
