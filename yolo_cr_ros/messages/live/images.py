"""Arrays to and from live Image and CompressedImage messages."""

import array
import sys
from functools import cache

import cv2
import numpy as np
from cv_bridge import CvBridge
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from yolo_cr_ros.messages.encodings import image_to_fields, message_to_image
from yolo_cr_ros.thermal.images import Pixels, check_size

_BRIDGE = CvBridge()
# The encodings whose stored pixels are the picture. YUV and the like need a conversion of ours.
_BRIDGED_ENCODINGS = {
    *("mono8", "mono16", "8UC1", "16UC1", "16SC1", "32SC1", "32FC1", "64FC1"),
    *("rgb8", "bgr8", "8UC3", "rgba8", "bgra8", "8UC4"),
}


def to_array(message: Image | CompressedImage) -> Pixels:
    """cv_bridge decodes what it reads rightly. The rest goes the way of a bag's frames."""
    if isinstance(message, Image) and _suits_cv_bridge(message):
        check_size(message.height, message.width)
        # Any other target would divide mono16 by 257, which leaves about three grey levels.
        return _BRIDGE.imgmsg_to_cv2(message, "passthrough")
    return message_to_image(message)


def to_image(header: Header, pixels: Pixels) -> Image:
    fields = image_to_fields(pixels)
    # Given bytes, Humble checks every element in Python.
    fields["data"] = array.array("B", fields["data"])
    return Image(header=header, **fields)


def to_jpeg(header: Header, bgr: Pixels) -> CompressedImage:
    _, jpeg = cv2.imencode(".jpg", bgr)
    data = array.array("B", jpeg.tobytes())
    return CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=data)


def _suits_cv_bridge(message: Image) -> bool:
    """Some of its versions misread padded rows or a foreign byte order, and none checks sizes."""
    return (
        message.encoding in _BRIDGED_ENCODINGS
        and bool(message.is_bigendian) == (sys.byteorder == "big")
        and message.step == message.width * _bytes_per_pixel(message.encoding)
        and len(message.data) == message.height * message.step
    )


@cache
def _bytes_per_pixel(encoding: str) -> int:
    dtype, channels = _BRIDGE.encoding_to_dtype_with_channels(encoding)
    return int(np.dtype(dtype).itemsize * channels)
