"""The network's looks at a frame: its canvas, then the bands and overview that this calls for."""

from collections.abc import Sequence

from yolo_cr_ros.backends.base import Backend
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.pipeline.bands import FAINT_LOGIT, Band, BandPlanner, band_shape, with_band
from yolo_cr_ros.pipeline.canvas import (
    USUAL_FRAME,
    Canvas,
    canvas_size,
    draw_canvas,
    gains_from_bands,
    usual_canvas_shape,
)
from yolo_cr_ros.pipeline.overview import (
    draw_overview,
    needs_overview,
    overview_shape,
    with_overview,
)
from yolo_cr_ros.pipeline.points import points_reaching
from yolo_cr_ros.pipeline.selection import Candidates, Selector
from yolo_cr_ros.thermal.images import Grey


class Looks:
    def __init__(self, checkpoint: Checkpoint, input_size: int) -> None:
        self.input_size = input_size
        self._may_band = checkpoint.architecture.bands
        self._planner = BandPlanner(checkpoint.classes, input_size)

    def usual_shapes(self) -> list[tuple[int, int]]:
        """What the network is given for the usual frame, and for any smaller one."""
        size = self.input_size
        shapes = [usual_canvas_shape(size), overview_shape(size)]
        if self._has_bands(USUAL_FRAME):
            shapes += [usual_canvas_shape(canvas_size(size, with_bands=True)), band_shape(size)]
        return shapes

    def canvas(self, grey: Grey, lowest_score: float | None) -> Canvas:
        return draw_canvas(grey, self.input_size, lowest_score, self._has_bands(grey.shape))

    def take(
        self, canvases: Sequence[Canvas], backend: Backend, selector: Selector
    ) -> list[Candidates]:
        """Each canvas's candidates. Looks of one kind run together, as a batch on a GPU."""
        least = [selector.least_logits(canvas.lowest_score) for canvas in canvases]
        found = []
        bands: list[tuple[int, Band]] = []
        near = []
        predictions = backend.predict_all([canvas.pixels for canvas in canvases])
        for index, (canvas, prediction) in enumerate(zip(canvases, predictions, strict=True)):
            floor = least[index] if canvas.picture is None else least[index].clip(max=FAINT_LOGIT)
            found.append(points_reaching(floor, prediction))
            bands += [(index, band) for band in self._planner.bands(canvas, found[index])]
            if needs_overview(canvas, prediction):
                near.append(index)

        predictions = backend.predict_all([band.pixels for _, band in bands])
        for (index, band), prediction in zip(bands, predictions, strict=True):
            found[index] = with_band(found[index], band, points_reaching(least[index], prediction))

        overviews = [draw_overview(canvases[index], self.input_size) for index in near]
        for index, prediction in zip(near, backend.predict_all(overviews), strict=True):
            seen = points_reaching(least[index], prediction)
            found[index] = with_overview(found[index], seen, canvases[index], self.input_size)

        pairs = zip(found, canvases, strict=True)
        return [selector.candidates(points, canvas.lowest_score) for points, canvas in pairs]

    def _has_bands(self, frame_shape: Sequence[int]) -> bool:
        return self._may_band and gains_from_bands(frame_shape, self.input_size)
