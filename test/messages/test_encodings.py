import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_cr_ros import InputError
from yolo_cr_ros.messages.encodings import image_to_fields, message_to_image
from yolo_cr_ros.thermal.images import decode_image
from yolo_cr_ros.thermal.rendering import single_channel, to_grey

GREY = np.arange(48, dtype=np.uint8).reshape(6, 8) * 5
NEUTRAL = np.full_like(GREY, 128)
PIXELS = {
    **{
        name: GREY.astype(dtype)
        for name, dtype in [
            ("mono8", "u1"),
            ("8UC1", "u1"),
            ("mono16", "u2"),
            ("16UC1", "u2"),
            ("16SC1", "i2"),
            ("32FC1", "f4"),
        ]
    },
    **dict.fromkeys(["rgb8", "bgr8"], np.dstack([GREY] * 3)),
    **dict.fromkeys(["rgba8", "bgra8"], np.dstack([GREY] * 3 + [NEUTRAL])),
    **dict.fromkeys(["yuv422", "uyvy"], np.dstack([NEUTRAL, GREY])),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], np.dstack([GREY, NEUTRAL])),
}


def message(pixels, encoding, padding=0, big_endian=False):
    rows = [(row.byteswap() if big_endian else row).tobytes() + b"\xff" * padding for row in pixels]
    height, width = pixels.shape[:2]
    return SimpleNamespace(
        height=height,
        width=width,
        encoding=encoding,
        step=len(rows[0]),
        is_bigendian=big_endian,
        data=b"".join(rows),
    )


@pytest.mark.parametrize("encoding", PIXELS)
@pytest.mark.parametrize(("padding", "big_endian"), [(0, False), (3, True), (16, False)])
def test_every_encoding_gives_the_picture(encoding, padding, big_endian):
    image = message_to_image(message(PIXELS[encoding], encoding, padding, big_endian))
    assert np.array_equal(single_channel(image), GREY)
    assert np.array_equal(message_to_image(SimpleNamespace(**image_to_fields(image))), image)


def test_a_palette_in_yuv_is_an_error():
    with pytest.raises(InputError, match="palette"):
        to_grey(message_to_image(message(np.dstack([GREY, GREY]), "uyvy")))


@given(
    st.sampled_from(list(PIXELS)),
    st.integers(0, 9),
    st.integers(0, 9),
    st.integers(0, 40),
    st.integers(-1, 1),
)
def test_inconsistent_fields_are_refused_or_decoded_whole(encoding, height, width, step, slip):
    data = bytes(max(height * step + slip, 0))
    try:
        image = message_to_image(SimpleNamespace(**locals(), is_bigendian=0))
    except InputError:
        return
    assert image.shape[:2] == (height, width)
    assert slip == 0


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff"])
def test_a_cut_off_file_is_refused(street, suffix):
    data = cv2.imencode(suffix, to_grey(street[0].image))[1].tobytes()
    assert decode_image(data).shape == (512, 640)
    with pytest.raises(InputError, match="truncated"):
        decode_image(data[: len(data) // 2])


@pytest.mark.parametrize("side", [5000, 11000, 60000])
def test_a_huge_picture_is_refused_by_its_header(side):
    data = bytearray(cv2.imencode(".png", GREY)[1].tobytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(InputError, match="over the limit"):
        decode_image(bytes(data))
