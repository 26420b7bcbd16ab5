"""Videos, at their own depth."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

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
# Before release 19, which has no such option, PyAV refuses a file whose tags are not UTF-8.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
)
_FULL_RANGE = np.rint((np.arange(256) - 16) * 255 / 219).clip(0, 255).astype(np.uint8)


class Video(Source):
    """A video's frames, stamped from its start. Damaged ones are skipped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _open(path) as container:
            stream = _picture_stream(container, path)
            self._rate = float(stream.guessed_rate or USUAL_RATE)
            super().__init__(str(path), _listed_frames(container, stream) or None)

    def __iter__(self) -> Iterator[SourceFrame]:
        start = None  # the first frame's time in the file
        damaged_at = None  # the time of damage that no key frame has followed yet
        number = -1
        for number, (time, frame) in enumerate(self._decode()):
            if start is None:
                start = time or 0.0
            seconds = number / self._rate if time is None else time - start
            try:
                if frame is None or frame.is_corrupt:
                    damaged_at = seconds
                    raise InputError("it is damaged")
                image = _pixels(frame)
            except InputError as error:
                self.skip(f"{self.name}, frame {number}: {error}")
                continue
            # Frames come out late, so a key frame may be older than the damage.
            if damaged_at is not None and frame.key_frame and seconds > damaged_at:
                damaged_at = None
            warning = None if damaged_at is None else _SMEARED
            stamp_ns = round(max(seconds, 0) * 1e9)
            yield SourceFrame(self.name, image, stamp_ns, number=number, warning=warning)
        missing = max((self.count or 0) - number - 1, 0)
        self.problems["frames that its header lists are missing"] = missing

    def _decode(self) -> Iterator[tuple[float | None, av.VideoFrame | None]]:
        """Each frame after its time in seconds, and None for a packet that cannot be decoded."""
        with _open(self._path) as container:
            stream = _picture_stream(container, self._path)
            # Without this, decoders hide damage behind parts of the frame before.
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
            decode = _decode_ffv1 if stream.codec_context.name == "ffv1" else VideoStream.decode
            for packet in _packets(container, stream):
                try:
                    if packet is not None and packet.is_corrupt:
                        raise InputError("the packet is cut off")
                    frames = decode(stream, packet)
                except (av.FFmpegError, InputError):
                    yield _seconds(packet), None
                else:
                    yield from ((frame.time, frame) for frame in frames)


def _open(path: Path) -> InputContainer:
    try:
        # A file may be a playlist, which must not send FFmpeg to the network.
        return av.open(
            f"file:{path.absolute()}",
            container_options={"protocol_whitelist": "file"},
            **_LENIENT_TAGS,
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


def _listed_frames(container: InputContainer, stream: VideoStream) -> int:
    """Matroska gives only a length, which sound or a late start may pad. 0 means unknown."""
    if stream.frames or len(container.streams) > 1 or stream.start_time:
        return stream.frames
    return round((container.duration or 0) * (stream.average_rate or 0) / av.time_base)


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


def _decode_ffv1(stream: VideoStream, packet: av.Packet | None) -> list[av.VideoFrame]:
    """This decoder takes a slice with a bad checksum from the last frame, and only logs that."""
    level = av.logging.get_level()
    av.logging.set_level(av.logging.PANIC if level is None else level)  # errors are then counted
    try:
        errors = av.logging.get_last_error()[0]
        frames = stream.decode(packet)
        if av.logging.get_last_error()[0] > errors:
            raise InputError("a slice is damaged")
    finally:
        av.logging.set_level(level)
    return frames


def _seconds(packet: av.Packet | None) -> float | None:
    if packet is None or packet.pts is None or packet.time_base is None:
        return None
    return float(packet.pts * packet.time_base)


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
