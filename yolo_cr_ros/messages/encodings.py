"""sensor_msgs images as arrays. The messages may be rclpy's or a bag reader's."""

from typing import Any

import cv2
import numpy as np

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.messages.transports import decode_compressed, unpack_zstd
from yolo_cr_ros.thermal.images import Pixels, check_size
from yolo_cr_ros.thermal.yuv import is_neutral

# The encodings that we write, each with one channel's type and the number of channels.
_WRITTEN = {
    "mono8": ("u1", 1),
    "mono16": ("u2", 1),
    "8SC1": ("i1", 1),
    "16SC1": ("i2", 1),
    "32SC1": ("i4", 1),
    "32FC1": ("f4", 1),
    "64FC1": ("f8", 1),
    "bgr8": ("u1", 3),
    "bgra8": ("u1", 4),
    "bgr16": ("u2", 3),
    "bgra16": ("u2", 4),
}
_STORAGE = {
    **{name.lower(): storage for name, storage in _WRITTEN.items()},
    "8uc1": ("u1", 1),
    "16uc1": ("u2", 1),
    **dict.fromkeys(["rgb8", "8uc3"], ("u1", 3)),
    **dict.fromkeys(["rgba8", "8uc4"], ("u1", 4)),
    **dict.fromkeys(["rgb16", "16uc3"], ("u2", 3)),
    **dict.fromkeys(["rgba16", "16uc4"], ("u2", 4)),
    **dict.fromkeys(["yuv422", "uyvy", "yuv422_yuy2", "yuyv"], ("u1", 2)),
}
# A plane of luma, then one of chroma pairs: how many pixels each way share a pair.
_SEMI_PLANAR = {"nv12": 2, "nv21": 2, "nv24": 1}


def message_to_image(message: Any) -> Pixels:
    """Decode an Image or CompressedImage.

    RGB is not reordered: nothing downstream tells red from blue.

    Raises:
        InputError: The encoding is unknown or has lost the picture, or the data does not fit it.
    """
    if hasattr(message, "format"):
        if message.format.strip().lower() != "zstd":
            return decode_compressed(message.format, bytes(message.data))
        message = unpack_zstd(bytes(message.data))
    encoding = message.encoding.lower()
    if encoding not in _STORAGE and encoding not in _SEMI_PLANAR:
        known = ", ".join([*_STORAGE, *_SEMI_PLANAR])
        raise InputError(f"unknown encoding {message.encoding!r}; known: {known}")
    check_size(message.height, message.width)
    if encoding in _SEMI_PLANAR:
        return _from_semi_planar(message, _SEMI_PLANAR[encoding])

    sample, channels = _STORAGE[encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + sample)
    row_bytes = message.width * channels * dtype.itemsize
    if message.step < row_bytes or len(message.data) != message.height * message.step:
        raise _misfit(message)
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
    pixels = np.ascontiguousarray(rows[:, :row_bytes]).view(dtype)
    pixels = pixels.astype(sample, copy=False).reshape(message.height, message.width, channels)
    if channels == 2:
        return _from_packed_yuv(pixels, luma_first=encoding in ("yuv422_yuy2", "yuyv"))
    return pixels[..., 0] if channels == 1 else pixels


def image_to_fields(image: Pixels) -> dict[str, Any]:
    """The fields of an Image message for this array, but for its header; `data` is bytes."""
    channels = image.shape[2] if image.ndim == 3 else 1
    storage = (image.dtype.str[1:], channels)
    encoding = next((name for name in _WRITTEN if _WRITTEN[name] == storage), None)
    if encoding is None:
        raise InputError(f"no ROS encoding holds {channels} channels of {image.dtype}")
    return {
        "height": image.shape[0],
        "width": image.shape[1],
        "encoding": encoding,
        "is_bigendian": 0,
        "step": image[0].nbytes,
        "data": image.astype(image.dtype.newbyteorder("<"), copy=False).tobytes(),
    }


def _from_packed_yuv(pixels: Pixels, luma_first: bool) -> Pixels:
    first, second = cv2.split(pixels)
    luma, chroma = (first, second) if luma_first else (second, first)
    if is_neutral(chroma) or pixels.shape[1] % 2:
        return luma
    return cv2.cvtColor(pixels, cv2.COLOR_YUV2BGR_YUY2 if luma_first else cv2.COLOR_YUV2BGR_UYVY)


def _from_semi_planar(message: Any, sharing: int) -> Pixels:
    """Drivers disagree on whether `step` counts the chroma, so the rows' length is worked out."""
    rows = message.height
    columns = message.width
    chroma_bytes_a_pixel = 2 / sharing**2
    stride, rest = divmod(len(message.data), round(rows * (1 + chroma_bytes_a_pixel)))
    if rest or stride < columns or rows % sharing or columns % sharing:
        raise _misfit(message)
    data = np.frombuffer(message.data, np.uint8)
    luma = np.ascontiguousarray(data[: rows * stride].reshape(rows, stride)[:, :columns])
    chroma = data[rows * stride :].reshape(rows // sharing, -1)[:, : 2 * columns // sharing]
    if is_neutral(chroma):
        return luma
    pairs = chroma.reshape(rows // sharing, -1, 2).repeat(sharing, 0).repeat(sharing, 1)
    return cv2.cvtColor(np.dstack([luma, pairs]), cv2.COLOR_YUV2BGR)


def _misfit(message: Any) -> InputError:
    return InputError(
        f"the frame is truncated or mislabelled: {len(message.data)} bytes in rows of "
        f"{message.step} are not {message.width}x{message.height} {message.encoding}"
    )
