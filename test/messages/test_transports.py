import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from yolo_cr_ros import InputError
from yolo_cr_ros.messages.encodings import message_to_image
from yolo_cr_ros.messages.transports import load_zstd
from yolo_cr_ros.thermal.rendering import to_grey

RAW = np.random.default_rng(0).integers(7000, 8000, (48, 64), np.uint16)
GREY = RAW.astype(np.uint8)
DEPTH_HEADER = bytes(12)


def encoded(suffix, pixels):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def zstd_transport(compress):
    return struct.pack("<IIBII6s", 48, 64, 0, 128, 6, b"mono16") + compress(RAW.tobytes())


def decoded(format_, data):
    return message_to_image(SimpleNamespace(format=format_, data=data))


@pytest.mark.parametrize(
    ("format_", "data"),
    [
        ("mono16; png compressed ", encoded(".png", RAW)),
        ("16UC1; tiff compressed ", encoded(".tiff", RAW)),
        ("16UC1; compressedDepth png", DEPTH_HEADER + encoded(".png", RAW)),
        ("16UC1; compressedDepth", DEPTH_HEADER + encoded(".png", RAW)),
        ("zstd", zstd_transport(zlib.compress)),
        ("zstd", zstd_transport(load_zstd().compress)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_transports_that_hold_the_picture(format_, data):
    np.testing.assert_array_equal(decoded(format_, data), RAW)


@pytest.mark.parametrize(
    ("format_", "data", "reason"),
    [
        ("mono16; jpeg compressed mono8", encoded(".jpg", GREY), "8 bits.*PNG"),
        ("16UC1; jpeg compressed ", encoded(".jpg", GREY), "8 bits.*PNG"),
        ("16UC1; compressedDepth rvl", bytes(99), "transport '16UC1; compressedDepth rvl'"),
        ("h264", bytes(99), "transport 'h264'"),
        ("wavelet", bytes(99), "'wavelet'"),
        ("32FC1; compressedDepth png", DEPTH_HEADER + encoded(".png", RAW), "warm parts"),
        (
            "16UC1; compressedDepth png",
            DEPTH_HEADER + encoded(".png", (RAW + 2100) * (RAW <= 7900)),
            "depth_max",
        ),
        ("zstd", zstd_transport(zlib.compress)[:999], "truncated"),
        ("zstd", zstd_transport(bytes), "corrupt"),
        ("zstd", b"", "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_others_are_named(format_, data, reason):
    with pytest.raises(InputError, match=reason):
        decoded(format_, data)


def test_an_eight_bit_jpeg_is_read():
    assert decoded("mono8; jpeg compressed mono8", encoded(".jpg", GREY)).shape == GREY.shape


@pytest.mark.parametrize("padding", [0, 16])
@pytest.mark.parametrize(("encoding", "chroma_rows"), [("nv12", 24), ("NV21", 24), ("nv24", 96)])
def test_semi_planar_yuv(encoding, chroma_rows, padding):
    def message(chroma):
        rows = np.pad(np.vstack([GREY, chroma]), ((0, 0), (0, padding)), constant_values=128)
        size = {"height": 48, "width": 64, "step": 64 + padding}
        return SimpleNamespace(**size, encoding=encoding, is_bigendian=0, data=rows.tobytes())

    neutral = np.full((chroma_rows, 64), 128, np.uint8)
    np.testing.assert_array_equal(message_to_image(message(neutral)), GREY)
    with pytest.raises(InputError, match="palette"):
        to_grey(message_to_image(message(np.resize(GREY, neutral.shape))))
    with pytest.raises(InputError, match="truncated"):
        message_to_image(message(neutral[:-1]))
