"""Writes pictures to an MP4."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.stream import VideoStream

from yolo_cr_ros.files import staged
from yolo_cr_ros.io.source import USUAL_RATE
from yolo_cr_ros.thermal.images import Pixels

_PICTURES_FOR_RATE = 10
_SLOWEST_RATE = 1
_FASTEST_RATE = 240
_QUANTISER = "3"  # from 1 to 31; this keeps small captions readable


@contextmanager
def write_video(path: Path) -> Iterator[Callable[[Pixels, int], None]]:
    """Yields a function that takes each BGR picture and its time in nanoseconds.

    The video has the first picture's size, and the rate that the first few times show.
    """
    with staged(path) as draft:
        container = av.open(f"file:{draft.absolute()}", "w", "mp4")
        try:
            encoder = _Encoder(container)
            yield encoder.add
            encoder.finish()
        except BaseException:
            with suppress(av.FFmpegError):  # the first error is the one to report
                container.close()
            raise
        container.close()


class _Encoder:
    def __init__(self, container: OutputContainer) -> None:
        self._container = container
        self._stream: VideoStream | None = None
        self._waiting: list[tuple[Pixels, int]] = []

    def add(self, picture: Pixels, time_ns: int) -> None:
        self._waiting.append((picture, time_ns))
        if self._stream or len(self._waiting) == _PICTURES_FOR_RATE:
            self._encode_waiting()

    def finish(self) -> None:
        self._encode_waiting()
        if self._stream:
            self._container.mux(self._stream.encode(None))

    def _encode_waiting(self) -> None:
        for picture, _ in self._waiting:
            self._stream = self._stream or self._add_stream()
            self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        self._waiting.clear()

    def _add_stream(self) -> VideoStream:
        picture, first_ns = self._waiting[0]
        seconds = (self._waiting[-1][1] - first_ns) / 1e9
        rate = (len(self._waiting) - 1) / seconds if seconds > 0 else USUAL_RATE
        rate = min(max(rate, _SLOWEST_RATE), _FASTEST_RATE)
        quality = {"qmin": _QUANTISER, "qmax": _QUANTISER}
        stream = self._container.add_stream("mpeg4", Fraction(round(rate * 100), 100), quality)
        assert isinstance(stream, VideoStream)
        stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
        return stream
