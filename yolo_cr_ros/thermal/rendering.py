"""Any frame as 8-bit white-hot grey."""

import cv2
import numpy as np

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.thermal.exposure import stretch
from yolo_cr_ros.thermal.images import Grey, Pixels, check_size
from yolo_cr_ros.thermal.repair import mend_byte_order
from yolo_cr_ros.thermal.tone_mapping import ToneMapper

_COLOURED_SPREAD = 24 / 255  # JPEG's artefacts stay under this
# Thin marks and text may colour the first share of a frame, and logos and legends the second.
_COLOURED_SHARE = 0.3
_SOLID_SHARE = 0.06


def to_grey(frame: Pixels, tone_mapper: ToneMapper | None = None, black_hot: bool = False) -> Grey:
    """An 8-bit frame is stretched if it is badly exposed; a deeper one is tone-mapped."""
    check_frame(frame)
    grey = render(single_channel(frame), tone_mapper, black_hot)
    return stretch(grey) if frame.dtype == np.uint8 else grey


def render(plane: Pixels, tone_mapper: ToneMapper | None = None, black_hot: bool = False) -> Grey:
    """One channel as white-hot grey. An 8-bit one keeps its exposure."""
    if plane.dtype != np.uint8:
        plane = (tone_mapper or ToneMapper())(mend_byte_order(plane))
    return cv2.bitwise_not(plane) if black_hot else plane


def check_frame(frame: Pixels) -> None:
    """Raise an InputError unless `frame` is an array that could be a camera's."""
    if not isinstance(frame, np.ndarray) or frame.dtype.kind not in "uif":
        found = getattr(frame, "dtype", type(frame).__name__)
        raise InputError(f"a frame must be a numpy array of numbers, not {found}")
    if frame.ndim != 2 and (frame.ndim != 3 or frame.shape[2] not in (1, 3, 4)):
        raise InputError(f"a frame must be (rows, columns[, 1, 3 or 4]), not {frame.shape}")
    check_size(*frame.shape[:2])


def single_channel(frame: Pixels) -> Pixels:
    """Grey that was stored as colour gives its one channel. A palette is an error."""
    if frame.ndim == 2 or frame.shape[2] == 1:
        return frame.reshape(frame.shape[:2])
    blue, green, red = frame[::4, ::4, :3].astype(np.float32).transpose(2, 0, 1)
    full_scale = 255 if frame.dtype == np.uint8 else np.abs(green).max()
    spread = np.maximum(np.abs(blue - green), np.abs(red - green))
    coloured = (spread > _COLOURED_SPREAD * full_scale).view(np.uint8)
    if not coloured.any():
        return cv2.extractChannel(frame, 1) if frame.dtype == np.uint8 else frame[..., 1]
    solid = cv2.erode(coloured, np.ones((3, 3), np.uint8))
    middle = len(coloured) // 2
    if middle and coloured[:middle].mean() < _SOLID_SHARE and coloured[middle:].mean() > 0.9:
        raise InputError(
            "the frame's lower half is in colour: if the camera stacks a picture on temperatures, "
            f"set crop_bottom to {len(frame) // 2}"
        )
    if coloured.mean() > _COLOURED_SHARE or solid.mean() > _SOLID_SHARE:
        raise InputError(
            "the frame is in colour: a false-colour palette hides the temperatures, "
            "so set the camera to white hot or to raw output"
        )
    # Cameras colour the hottest pixels, so those must come out bright.
    return np.maximum(np.maximum(frame[..., 0], frame[..., 1]), frame[..., 2])
