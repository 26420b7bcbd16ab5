"""Videos and FLIR's radiometric files, made without our readers."""

import struct

import av
import cv2
import numpy as np


def write_video(path, images, codec="ffv1", stored="gray16le", rate=10, **options):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, options)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = stored
        for image in images:
            given = "bgr24" if image.ndim == 3 else {1: "gray", 2: "gray16le"}[image.itemsize]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, given)))
        container.mux(stream.encode(None))
    return path


def damage_packet(path, number, start=0.5, length=200):
    """Overwrite part of one frame's bytes."""
    with av.open(str(path)) as container:
        packet = bytes(list(container.demux(video=0))[number])
    data = bytearray(path.read_bytes())
    at = data.index(packet) + int(len(packet) * start)
    length = min(length, int(len(packet) * (1 - start)))
    data[at : at + length] = bytes(length)
    path.write_bytes(data)


def jpeg_ls(counts):
    encoder = av.CodecContext.create("jpegls", "w")
    encoder.height, encoder.width = counts.shape
    encoder.pix_fmt = "gray16le"
    packets = encoder.encode(av.VideoFrame.from_ndarray(counts, "gray16le")) + encoder.encode(None)
    return bytes(packets[0])


_PACKINGS = {
    "plain": lambda counts: counts.astype("<u2").tobytes(),
    "png": lambda counts: cv2.imencode(".png", counts.byteswap())[1].tobytes(),
    "jpeg-ls": jpeg_ls,
}


def fff_block(counts, packing="plain", milliseconds=0, order=">"):
    raw = struct.pack("<HHH26x", 2, *counts.shape[::-1]) + _PACKINGS[packing](counts)
    seconds, rest = divmod(1_700_000_000_000 + milliseconds, 1000)
    camera = struct.pack("<H898xII", 2, seconds, rest)
    header = struct.pack(f"{order}4s16sIII32x", b"FFF", b"test", 100, 64, 2)
    entries = [(0x20, 128, len(camera)), (0x01, 128 + len(camera), len(raw))]
    return header + b"".join(struct.pack(f"{order}H10xII12x", *e) for e in entries) + camera + raw


def radiometric_jpeg(counts, packing, picture_shape):
    """A palette picture, with the counts spread over APP1 segments."""
    grey = cv2.resize(cv2.normalize(counts, None, 0, 255, cv2.NORM_MINMAX), picture_shape[::-1])
    jpeg = cv2.imencode(".jpg", cv2.applyColorMap(grey.astype(np.uint8), cv2.COLORMAP_JET))[1]
    block = fff_block(counts, packing)
    pieces = [block[at : at + 65_000] for at in range(0, len(block), 65_000)]
    segments = [
        struct.pack(">HH5sBBB", 0xFFE1, len(piece) + 10, b"FLIR", 1, n, len(pieces) - 1) + piece
        for n, piece in enumerate(pieces)
    ]
    return jpeg[:2].tobytes() + b"".join(segments) + jpeg[2:].tobytes()
