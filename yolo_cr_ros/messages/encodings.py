"""sensor_msgs images as arrays. The messages may be rclpy's or a bag reader's."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.thermal.images import Grey, Pixels, check_size, decode_image

# The storage of each encoding: one channel's type, and the number of channels.
_STORAGE = {
    **dict.fromkeys(["mono8", "8uc1"], ("u1", 1)),
    **dict.fromkeys(["mono16", "16uc1"], ("u2", 1)),
    "16sc1": ("i2", 1),
    "32sc1": ("i4", 1),
    "32fc1": ("f4", 1),
    "64fc1": ("f8", 1),
    **dict.fromkeys(["rgb8", "bgr8", "8uc3"], ("u1", 3)),
    **dict.fromkeys(["rgba8", "bgra8", "8uc4"], ("u1", 4)),
    **dict.fromkeys(["rgb16", "bgr16"], ("u2", 3)),
    **dict.fromkeys(["rgba16", "bgra16"], ("u2", 4)),
    **dict.fromkeys(["yuv422", "uyvy", "yuv422_yuy2", "yuyv"], ("u1", 2)),
}
_NEUTRAL_CHROMA_SPREAD = 8


def _reshaped(message: Any) -> Grey:
    return np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)


def message_to_image(message: Any, byte_rows: Callable[[Any], Grey] = _reshaped) -> Pixels:
    """Decode an Image or CompressedImage. `byte_rows` views its data as (height, step) bytes.

    RGB is not reordered: nothing downstream tells red from blue.
    """
    if hasattr(message, "format"):
        return decode_image(bytes(message.data))
    encoding = message.encoding.lower()
    if encoding not in _STORAGE:
        raise InputError(f"unknown encoding {message.encoding!r}; known: {', '.join(_STORAGE)}")
    check_size(message.height, message.width)
    kind, channels = _STORAGE[encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    row_bytes = message.width * channels * dtype.itemsize
    if message.step < row_bytes or len(message.data) != message.height * message.step:
        raise InputError(
            f"the frame is truncated or mislabelled: {len(message.data)} bytes in rows of "
            f"{message.step} are not {message.width}x{message.height} {message.encoding}"
        )
    pixels = np.ascontiguousarray(byte_rows(message)[:, :row_bytes]).view(dtype)
    pixels = pixels.astype(kind, copy=False).reshape(message.height, message.width, channels)
    if channels == 2:
        return _from_yuv(pixels, luma_first=encoding in ("yuv422_yuy2", "yuyv"))
    return pixels[..., 0] if channels == 1 else pixels


def _from_yuv(pixels: Pixels, luma_first: bool) -> Pixels:
    luma, chroma = cv2.split(pixels)[:: 1 if luma_first else -1]
    if np.ptp(chroma) <= _NEUTRAL_CHROMA_SPREAD or pixels.shape[1] % 2:
        return luma
    # Keeping the colour lets the palette check see it.
    return cv2.cvtColor(pixels, cv2.COLOR_YUV2BGR_YUY2 if luma_first else cv2.COLOR_YUV2BGR_UYVY)


def image_to_fields(image: Pixels) -> dict[str, Any]:
    """The fields of an Image message for this array, but for its header; `data` is bytes."""
    storage = (image.dtype.str[1:], image.shape[2] if image.ndim == 3 else 1)
    preferred = (
        "mono8",
        "mono16",
        "16SC1",
        "32SC1",
        "32FC1",
        "64FC1",
        "bgr8",
        "bgra8",
        "bgr16",
        "bgra16",
    )
    encoding = next((name for name in preferred if _STORAGE[name.lower()] == storage), None)
    if encoding is None:
        raise InputError(f"no ROS encoding holds {storage[1]} channels of {image.dtype}")
    return {
        "height": image.shape[0],
        "width": image.shape[1],
        "encoding": encoding,
        "is_bigendian": 0,
        "step": image[0].nbytes,
        "data": image.astype(image.dtype.newbyteorder("<"), copy=False).tobytes(),
    }
