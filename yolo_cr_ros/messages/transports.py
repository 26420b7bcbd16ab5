"""What image_transport's plugins put in a sensor_msgs/CompressedImage."""

import struct
import sys
import zlib
from contextlib import suppress
from types import ModuleType, SimpleNamespace

from yolo_cr_ros.errors import InputError, require
from yolo_cr_ros.thermal.images import MAX_SIDE, Pixels, check_size, decode_image

ZSTD_START = b"\x28\xb5\x2f\xfd"
USE_PNG = "use the raw topic, or the compressed transport with its `format` parameter set to PNG"
_UNREAD_FORMATS = ("h264", "h265", "hevc", "av1", "vp8", "vp9", "ffmpeg", "theora", "qoi", "rvl")
_DEPTH_HEADER_BYTES = 12
_DEPTH_CUT_OFF = 10_000  # by default, compressedDepth takes more for over 10 m and writes zero
_ZSTD_HEADER = struct.Struct("<IIBII")
_MOST_BYTES_A_ROW = 8 * MAX_SIDE
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS


def decode_compressed(format_: str, data: bytes) -> Pixels:
    """Decode a picture. `format_` is like "mono16; png compressed ", or only "jpeg"."""
    encoding, _, method = format_.lower().rpartition(";")
    if any(name in method for name in _UNREAD_FORMATS):
        raise InputError(f"unsupported transport '{format_.strip()}': {USE_PNG}")
    if "jp" in method and any(bits in encoding for bits in ("16", "32", "64")):
        raise InputError(
            f"'{format_.strip()}' keeps 8 bits of each pixel, which loses the picture: {USE_PNG}"
        )
    if "compresseddepth" in method:
        return _decode_depth(encoding, data)
    try:
        return decode_image(data)
    except InputError as error:
        raise InputError(f"{error} (its format is '{format_.strip()}')") from None


def unpack_zstd(data: bytes) -> SimpleNamespace:
    """The fields of the Image message that the zstd transport packed."""
    try:
        height, width, is_bigendian, step, name_bytes = _ZSTD_HEADER.unpack_from(data)
    except struct.error:
        raise InputError("the zstd frame is truncated") from None
    check_size(height, width)
    name_end = _ZSTD_HEADER.size + name_bytes
    encoding = data[_ZSTD_HEADER.size : name_end].decode(errors="replace")[:40]
    most_bytes = 3 * height * min(max(step, 1), _MOST_BYTES_A_ROW)  # chroma planes may follow
    pixels = _inflate(data[name_end:], most_bytes)
    size = {"height": height, "width": width, "step": step}
    return SimpleNamespace(**size, encoding=encoding, is_bigendian=is_bigendian, data=pixels)


def _inflate(packed: bytes, most_bytes: int) -> bytes:
    """Despite its name, Jazzy's plugin compresses with zlib."""
    if packed.startswith(ZSTD_START):
        zstd = load_zstd()
        with suppress(zstd.ZstdError):
            return zstd.ZstdDecompressor().decompress(packed, most_bytes)
    with suppress(zlib.error):
        return zlib.decompressobj(_ZLIB_OR_GZIP).decompress(packed, most_bytes)
    raise InputError("the zstd frame is corrupt")


def load_zstd() -> ModuleType:
    """The standard library's module, or its backport."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        require("the zstd transport", "bags", "rosbags")  # which brings backports.zstd
        from backports import zstd
    return zstd


def _decode_depth(encoding: str, data: bytes) -> Pixels:
    """The transport is meant for ranges, and blanks what it takes to be far: the warmest things."""
    if "32" in encoding:
        raise InputError(
            "the compressedDepth transport blanks the warm parts of a float frame: use the raw "
            "topic, or the compressed transport with its `format` parameter set to TIFF"
        )
    counts = decode_image(data[_DEPTH_HEADER_BYTES:])
    warmest = counts.max()
    if not counts.all() and (not warmest or 0.99 * _DEPTH_CUT_OFF <= warmest <= _DEPTH_CUT_OFF):
        raise InputError(
            f"the compressedDepth transport has blanked the counts over its `depth_max`: {USE_PNG}"
        )
    return counts
