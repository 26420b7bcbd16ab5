"""Any frame as 8-bit white-hot grey."""

import cv2
import numpy as np

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.thermal.exposure import stretch
from yolo_cr_ros.thermal.images import Grey, Image, check_size
from yolo_cr_ros.thermal.tone_mapping import ToneMapper

# JPEG artefacts and a small coloured logo stay under these; a palette does not.
_COLOURED_SPREAD, _COLOURED_SHARE = 24 / 255, 0.005


def to_grey(frame: Image, tone_mapper: ToneMapper | None = None, black_hot: bool = False) -> Grey:
    """An 8-bit frame is stretched if it is badly exposed; a deeper one is tone-mapped."""
    if not isinstance(frame, np.ndarray) or frame.dtype.kind not in "uif":
        found = getattr(frame, "dtype", type(frame).__name__)
        raise InputError(f"a frame must be a numpy array of numbers, not {found}")
    if frame.ndim != 2 and (frame.ndim != 3 or frame.shape[2] not in (1, 3, 4)):
        raise InputError(f"a frame must be (rows, columns[, 1, 3 or 4]), not {frame.shape}")
    check_size(*frame.shape[:2])
    frame = single_channel(frame)
    grey = stretch(frame) if frame.dtype == np.uint8 else (tone_mapper or ToneMapper())(frame)
    return cv2.bitwise_not(grey) if black_hot else grey


def single_channel(frame: Image) -> Image:
    """Grey that was stored as colour gives its one channel. Real colour is an error."""
    if frame.ndim == 2 or frame.shape[2] == 1:
        return frame.reshape(frame.shape[:2])
    blue, green, red = frame[::4, ::4, :3].astype(np.float32).transpose(2, 0, 1)
    full_scale = 255 if frame.dtype == np.uint8 else np.abs(green).max()
    spread = np.maximum(np.abs(blue - green), np.abs(red - green))
    coloured = np.mean(spread > _COLOURED_SPREAD * full_scale)
    if coloured > _COLOURED_SHARE:
        raise InputError(
            "the frame is in colour: a false-colour palette hides the temperatures, "
            "so set the camera to white hot or to raw output"
        )
    if coloured:  # cameras colour the hottest pixels, so those must come out bright
        return np.maximum(np.maximum(frame[..., 0], frame[..., 1]), frame[..., 2])
    return cv2.extractChannel(frame, 1) if frame.dtype == np.uint8 else frame[..., 1]
