"""Which part of a camera's frames shows the world, and which way up.

The *frame* is the message's pixels, in which all boxes are published. The *picture* is what is
left of it after cropping, turned upright: what the network sees. Coordinates are at pixel
edges.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.settings import CameraSettings
from yolo_cr_ros.thermal.images import Grey, Pixels
from yolo_cr_ros.thermal.mask import Mask

Boxes = NDArray[np.float32]  # (N, 4): left, top, right, bottom
FrameShape = tuple[int, ...]  # rows, columns and perhaps channels

_EDGE_PIXELS = 2
_MASK_SLACK_PIXELS = 6  # masks are drawn by hand


class FieldOfView:
    """A camera's settings, with the mask that they name loaded."""

    def __init__(self, settings: CameraSettings) -> None:
        self.settings = settings
        self.mask = Mask(settings.mask) if settings.mask else None
        self._turns = settings.rotation // 90 % 4

    def picture_rows(self, frame_rows: int) -> slice:
        """The rows that are not telemetry."""
        top, bottom = self.settings.telemetry_rows_top, self.settings.telemetry_rows_bottom
        if top + bottom >= frame_rows:
            raise InputError(f"the frame has {frame_rows} rows, all of them set as telemetry")
        return slice(top, frame_rows - bottom)

    def window(self, frame_shape: FrameShape) -> tuple[slice, slice]:
        """The rows and columns of the frame that are neither telemetry nor cropped."""
        settings, sensor_rows = self.settings, self.picture_rows(frame_shape[0])
        rows = slice(sensor_rows.start + settings.crop_top, sensor_rows.stop - settings.crop_bottom)
        columns = slice(settings.crop_left, frame_shape[1] - settings.crop_right)
        if rows.start >= rows.stop or columns.start >= columns.stop:
            raise InputError(
                f"the crop leaves nothing of a {frame_shape[1]}x{frame_shape[0]} frame"
            )
        return rows, columns

    def picture(self, frame: Pixels) -> Pixels:
        """The part of the frame that shows the world, upright."""
        kept = frame[self.window(frame.shape)]
        return np.ascontiguousarray(np.rot90(kept, -self._turns) if self._turns else kept)

    def masked_cells(self, frame_shape: FrameShape, cells: int) -> NDArray[np.bool_]:
        """Which cells of a square grid over the picture are mostly masked."""
        if not self.mask:
            return np.zeros((cells, cells), bool)
        rows, columns = self.window(frame_shape)
        down = np.linspace(rows.start, rows.stop, cells + 1)
        across = np.linspace(columns.start, columns.stop, cells + 1)
        left, top = np.meshgrid(across[:-1], down[:-1])
        right, bottom = np.meshgrid(across[1:], down[1:])
        xyxy = np.stack([left, top, right, bottom], -1).reshape(-1, 4)
        masked = self.mask.covers(xyxy, frame_shape, share=0.5)
        return np.rot90(masked.reshape(cells, cells), -self._turns)

    def whole(self, picture: Grey, frame_shape: FrameShape) -> Grey:
        """A rendered picture, put back where it was in an otherwise black frame."""
        if not self._turns and picture.shape == frame_shape[:2]:
            return picture
        frame = np.zeros(frame_shape[:2], np.uint8)
        frame[self.window(frame_shape)] = np.rot90(picture, self._turns)
        return frame

    def to_frame(self, xyxy: Boxes, frame_shape: FrameShape) -> Boxes:
        """Boxes in the picture -> boxes in the frame."""
        rows, columns = self.window(frame_shape)
        upright = _turned_shape((rows.stop - rows.start, columns.stop - columns.start), self._turns)
        corner = np.array([columns.start, rows.start] * 2, np.float32)
        return turn_boxes(xyxy, upright, -self._turns) + corner

    def to_picture(self, xyxy: Boxes, frame_shape: FrameShape) -> Boxes:
        """Boxes in the frame -> boxes in the picture."""
        rows, columns = self.window(frame_shape)
        corner = np.array([columns.start, rows.start] * 2, np.float32)
        cropped = (rows.stop - rows.start, columns.stop - columns.start)
        return turn_boxes(xyxy - corner, cropped, self._turns)

    def upright_shape(self, frame_shape: FrameShape) -> tuple[int, int]:
        """The rows and columns of an image of that shape, once it is turned upright."""
        return _turned_shape(frame_shape, self._turns)

    @property
    def optical_to_upright(self) -> NDArray[np.float64]:
        """The rotation from the message's optical frame to that of an upright camera."""
        quarter_turn = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
        return np.linalg.matrix_power(quarter_turn, self._turns)

    def hides_feet(self, xyxy: Boxes, frame_shape: FrameShape) -> NDArray[np.bool_]:
        """True for boxes in the frame that end at the picture's lower edge or at the bonnet."""
        rows, columns = self.window(frame_shape)
        picture_rows = columns.stop - columns.start if self._turns % 2 else rows.stop - rows.start
        upright = self.to_picture(xyxy, frame_shape)
        hidden = upright[:, 3] >= picture_rows - _EDGE_PIXELS
        if self.mask:
            margins = np.array([0, _MASK_SLACK_PIXELS - 1, 0, _MASK_SLACK_PIXELS], np.float32)
            below = upright[:, [0, 3, 2, 3]] + margins
            hidden |= self.mask.covers(self.to_frame(below, frame_shape), frame_shape)
        return hidden


def turn_boxes(xyxy: Boxes, shape: FrameShape, turns: int) -> Boxes:
    """Where boxes go when an image of `shape` is given that many clockwise quarter turns."""
    if not turns % 4:
        return xyxy
    corners = _turn_points(xyxy.reshape(-1, 2), shape, turns).reshape(-1, 2, 2)
    return np.hstack([corners.min(1), corners.max(1)])


def _turn_points(points: NDArray[Any], shape: FrameShape, turns: int) -> NDArray[Any]:
    for turn in range(turns % 4):
        rows = _turned_shape(shape, turn)[0]
        points = np.column_stack([rows - points[:, 1], points[:, 0]])
    return points


def _turned_shape(shape: FrameShape, turns: int) -> tuple[int, int]:
    return (shape[1], shape[0]) if turns % 2 else (shape[0], shape[1])
