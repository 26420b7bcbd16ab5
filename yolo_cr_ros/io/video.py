"""Videos, at their own depth."""

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange
from av.video.stream import VideoStream

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.source import USUAL_RATE, Source, SourceFrame
from yolo_cr_ros.thermal.images import Pixels, check_size
from yolo_cr_ros.thermal.yuv import is_neutral

_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg would draw a text file as a video
_SMEARED = "damaged video: this frame is built on a damaged one, so parts of it may be stale"
_MOST_READ_ERRORS = 100
_FULL_RANGE = np.rint((np.arange(256) - 16) * 255 / 219).clip(0, 255).astype(np.uint8)


class Video(Source):
    """A video's frames, stamped from its start. Damaged ones are skipped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _open(path) as container:
            stream = _picture_stream(container, path)
            self._rate = float(stream.guessed_rate or USUAL_RATE)
            self._seconds = (container.duration or 0) / av.time_base
            super().__init__(str(path), stream.frames or None)

    def __iter__(self) -> Iterator[SourceFrame]:
        first_seconds = None
        seconds = 0.0
        smeared = False
        number = -1
        for number, frame in enumerate(self._decode()):
            if frame is None or frame.is_corrupt:
                self.skip(f"{self.name}, frame {number}: it is damaged")
                smeared = True
                continue
            smeared = smeared and not frame.key_frame
            if first_seconds is None:
                first_seconds = (frame.time or 0) - number / self._rate
            seconds = number / self._rate if frame.time is None else frame.time - first_seconds
            try:
                image = _pixels(frame)
            except InputError as error:
                self.skip(f"{self.name}, frame {number}: {error}")
                continue
            warning = _SMEARED if smeared else None
            yield SourceFrame(
                self.name, image, round(seconds * 1e9), number=number, warning=warning
            )
        # Matroska lists no frames, but its length shows a cut too.
        listed = self.count or number + round((self._seconds - seconds) * self._rate)
        self.problems["frames that its header lists are missing"] = max(listed - number - 1, 0)

    def _decode(self) -> Iterator[av.VideoFrame | None]:
        """The frames in order, with None for each packet that cannot be decoded."""
        with _open(self._path) as container:
            stream = _picture_stream(container, self._path)
            # Without this, decoders hide damage behind parts of the frame before.
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
            for packet in _packets(container, stream):
                try:
                    yield from stream.decode(packet)
                except av.FFmpegError:
                    yield None


def _open(path: Path) -> InputContainer:
    try:
        # A file may be a playlist, which must not send FFmpeg to the network.
        return av.open(
            f"file:{path.absolute()}",
            container_options={"protocol_whitelist": "file"},
            metadata_errors="replace",
        )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except av.FFmpegError:
        raise _not_a_video(path) from None


def _picture_stream(container: InputContainer, path: Path) -> VideoStream:
    streams = [each for each in container.streams.video if each.codec_context]
    if not streams or streams[0].codec_context.name in _TEXT_CODECS:
        raise _not_a_video(path)
    return streams[0]


def _not_a_video(path: Path) -> InputError:
    with path.open("rb") as file:
        if file.read(8).endswith(b"ftyp"):
            return InputError(f"{path} is cut off or damaged: it lacks the index that ends an MP4")
    return InputError(f"{path} is not an image, a bag or a video that FFmpeg can read")


def _packets(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet | None]:
    """Reads on after an error. The last packet is an empty one, which empties the decoder."""
    for _ in range(_MOST_READ_ERRORS):
        try:
            yield from container.demux(stream)
        except av.FFmpegError:
            continue
        return
    yield None


def _pixels(frame: av.VideoFrame) -> Pixels:
    check_size(frame.height, frame.width)
    pixels = _luma_if_grey(frame)
    if pixels is None:
        deep = frame.format.components[0].bits > 8
        pixels = (
            frame.to_ndarray(format="rgb48le")[..., ::-1]
            if deep
            else frame.to_ndarray(format="bgr24")
        )
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


def _luma_if_grey(frame: av.VideoFrame) -> Pixels | None:
    """The stored values themselves: FFmpeg's conversions rescale counts, and take longer."""
    name = frame.format.name
    bits = frame.format.components[0].bits
    if name.startswith("grayf32"):
        return _plane(frame, 0, "f4").astype(np.float32)
    if not name.startswith(("gray", "yuv")) or bits > 16:
        return None
    sample = "u1" if bits == 8 else "u2"
    is_yuv = name.startswith("yuv")
    if is_yuv and not all(is_neutral(_plane(frame, index, sample), bits) for index in (1, 2)):
        return None
    luma = _plane(frame, 0, sample)
    if (
        bits == 8
        and is_yuv
        and not name.startswith("yuvj")
        and frame.color_range != ColorRange.JPEG
    ):
        return cv2.LUT(luma, _FULL_RANGE)
    return luma.astype(sample)


def _plane(frame: av.VideoFrame, index: int, sample: str) -> Pixels:
    plane = frame.planes[index]
    dtype = np.dtype((">" if frame.format.is_big_endian else "<") + sample)
    shape = (plane.height, plane.width)
    return np.ndarray(shape, dtype, memoryview(plane), strides=(plane.line_size, dtype.itemsize))
