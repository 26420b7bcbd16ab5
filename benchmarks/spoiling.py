"""Ways to spoil a healthy frame as a faulty camera would, for tests and the fault benchmark.

Each takes a single-channel frame of 8 or 16 bits and returns a spoilt one. Amounts are in
grey levels, which stand for as much of a raw frame's range, and in pixels of a frame 640 wide.
"""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from yolo_cr_ros.thermal.images import Pixels
from yolo_cr_ros.thermal.rendering import to_grey

Part = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the frame

_USUAL_COLUMNS = 640
_RAW_SPAN_IN_GREY_LEVELS = 200


def noise(frame: Pixels, rng: Generator, sigma: float, grain: float = 0) -> Pixels:
    """White noise, or noise that is alike over about `grain` pixels."""
    pattern = rng.standard_normal(frame.shape, np.float32)
    if grain:
        pattern = cv2.GaussianBlur(pattern, (0, 0), grain)
        pattern /= pattern.std()
    return _add(frame, sigma * pattern)


def column_noise(frame: Pixels, rng: Generator, sigma: float, width: int = 1) -> Pixels:
    offsets = np.repeat(rng.normal(0, sigma, frame.shape[1]), width)
    return _add(frame, offsets[: frame.shape[1]])


def row_noise(frame: Pixels, rng: Generator, sigma: float) -> Pixels:
    return _add(frame, rng.normal(0, sigma, (len(frame), 1)))


def interference(frame: Pixels, rng: Generator, amplitude: float, period: float) -> Pixels:
    """Slanting waves, as a power supply couples into a video cable."""
    rows, columns = np.indices(frame.shape)
    angle = rng.uniform(0, np.pi)
    along = rows * np.sin(angle) + columns * np.cos(angle)
    return _add(frame, amplitude * np.sin(2 * np.pi * along / period))


def stuck_pixels(frame: Pixels, rng: Generator, share: float, side: int = 1) -> Pixels:
    """Pixels, or square clusters of them, at either end of the scale."""
    spoilt, count = frame.copy(), max(round(share * frame.size / side**2), 1)
    rows, columns = (rng.integers(0, length - side + 1, count) for length in frame.shape)
    values = rng.choice([0, _full_scale(frame)], count)
    for down, right in np.ndindex(side, side):
        spoilt[rows + down, columns + right] = values
    return spoilt


def dead_columns(frame: Pixels, rng: Generator, share: float) -> Pixels:
    spoilt = frame.copy()
    spoilt[:, rng.random(frame.shape[1]) < share] = 0
    return spoilt


def blur(frame: Pixels, rng: Generator, sigma: float, sensor_noise: float = 0) -> Pixels:
    blurred = cv2.GaussianBlur(frame, (0, 0), sigma * _pixel(frame))
    return noise(blurred, rng, sensor_noise)


def shake(frame: Pixels, rng: Generator, length: int, vertical: bool = False) -> Pixels:
    pixels = max(round(length * _pixel(frame)), 1)
    return cv2.blur(frame, (1, pixels) if vertical else (pixels, 1))


def wet_lens(frame: Pixels, rng: Generator, sigma: float, contrast: float) -> Pixels:
    """A film of water, which blurs the scene and glows over it."""
    blurred = blur(frame, rng, sigma).astype(np.float32)
    return noise(_like(frame, blurred.mean() + contrast * (blurred - blurred.mean())), rng, 1.5)


def drops(frame: Pixels, rng: Generator, share: float) -> Pixels:
    """Patches of the lens through which next to nothing is seen."""
    field = cv2.resize(rng.random((6, 8)), frame.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return _veil(frame, field < np.quantile(field[::4, ::4], share), blur(frame, rng, 16, 1))


def soft_part(frame: Pixels, rng: Generator, part: Part, sigma: float) -> Pixels:
    covered = np.zeros(frame.shape, bool)
    covered[_window(frame, part)] = True
    return _veil(frame, covered, blur(frame, rng, sigma, 1))


def mud(frame: Pixels, rng: Generator, part: Part) -> Pixels:
    """Something on the lens, so close that its edge is soft."""
    covered = np.zeros(frame.shape, bool)
    covered[_window(frame, part)] = True
    return _veil(frame, covered, lens_cap(frame, rng, 12, 1.5))


def dead_part(frame: Pixels, rng: Generator, part: Part, level: float, sigma: float = 0) -> Pixels:
    spoilt = frame.copy()
    flat = _like(frame, np.full(frame.shape, _black(frame) + level * _grey_level(frame)))
    filling = _like(frame, flat + rng.normal(0, sigma * _grey_level(frame), frame.shape))
    spoilt[_window(frame, part)] = filling[_window(frame, part)]
    return spoilt


def lens_cap(frame: Pixels, rng: Generator, vignetting: float, sigma: float) -> Pixels:
    down, across = np.meshgrid(*(np.linspace(-1, 1, side) for side in frame.shape), indexing="ij")
    levels = 100 + vignetting * (down**2 + across**2) / 2 + rng.normal(0, sigma, frame.shape)
    return _like(frame, _black(frame) + levels * _grey_level(frame))


def borders(frame: Pixels, rng: Generator, share: float) -> Pixels:
    rows, columns = (round(share * side) for side in frame.shape)
    return np.pad(frame[rows:-rows, columns:-columns], ((rows, rows), (columns, columns)))


def telemetry(frame: Pixels, rng: Generator, rows: int) -> Pixels:
    spoilt = frame.copy()
    spoilt[-rows:] = rng.integers(0, np.iinfo(frame.dtype).max, (rows, frame.shape[1]))
    return spoilt


def clock(frame: Pixels, rng: Generator, size: float = 0.7) -> Pixels:
    """A camera's name, and a time that differs at each call."""
    time = f"2026-03-14 17:{rng.integers(60):02}:{rng.integers(60):02}.{rng.integers(1000):03}"
    return _write(_write(frame, time, (0.02, 0.07), size), "GATE CAM 2", (0.6, 0.95), size)


def no_signal(frame: Pixels, rng: Generator, size: float) -> Pixels:
    screen = _like(frame, np.full(frame.shape, _black(frame) + 16 * _grey_level(frame)))
    return _write(screen, "NO SIGNAL", (0.5 - 0.13 * size, 0.52), size)


def grey_bars(frame: Pixels, rng: Generator) -> Pixels:
    levels = np.arange(frame.shape[1]) * 8 // frame.shape[1] * 32
    return _like(frame, np.broadcast_to(_black(frame) + levels * _grey_level(frame), frame.shape))


def squeeze(frame: Pixels, rng: Generator, levels: float, sun: float = 0) -> Pixels:
    """8 bits from a min-max driver that sees three dead pixels, or a sun of that radius."""
    squeezed = cv2.normalize(frame, np.empty(0), 20, 20 + levels, cv2.NORM_MINMAX, cv2.CV_8U)
    squeezed[[5, 30, 50], [9, 70, 40]] = (0, 255, 255)
    if sun:
        centre = (frame.shape[1] * 3 // 4, len(frame) // 6)
        cv2.circle(squeezed, centre, round(sun * _pixel(frame)), (255,), cv2.FILLED)
    return squeezed


def clip(frame: Pixels, rng: Generator, share: float, hot: bool = True) -> Pixels:
    """A fixed range that leaves out this share of the scene, at the hot or the cold end."""
    limit = np.quantile(frame[::4, ::4], 1 - share if hot else share)
    kept = np.minimum(frame, limit) if hot else np.maximum(frame, limit)
    return cv2.normalize(kept, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def swap_bytes(frame: Pixels, rng: Generator) -> Pixels:
    return frame.byteswap()


def wrap(frame: Pixels, rng: Generator, times: int) -> Pixels:
    """The upper bits are lost, so the scale starts again at black."""
    span = 256 * times - 1
    return cv2.normalize(frame, np.empty(0), 0, span, cv2.NORM_MINMAX, cv2.CV_16U).astype(np.uint8)


def wrong_stride(frame: Pixels, rng: Generator, pixels: int) -> Pixels:
    """Each row starts this much later than the one above."""
    return np.resize(frame, (len(frame), frame.shape[1] + pixels))[:, : frame.shape[1]].copy()


def jitter_rows(frame: Pixels, rng: Generator, pixels: int) -> Pixels:
    return np.stack([np.roll(row, rng.integers(-pixels, pixels + 1)) for row in frame])


def shuffle_blocks(frame: Pixels, rng: Generator, side: int) -> Pixels:
    rows, columns = (length // side for length in frame.shape)
    whole = frame[: rows * side, : columns * side]
    blocks = whole.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(-1, side, side)
    shuffled = rng.permutation(blocks).reshape(rows, columns, side, side)
    return shuffled.swapaxes(1, 2).reshape(whole.shape)


def compress(frame: Pixels, rng: Generator, quality: int) -> Pixels:
    """JPEG, of a raw frame's rendering."""
    grey = frame if frame.dtype == np.uint8 else to_grey(frame)
    _, data = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE))


def turn(frame: Pixels, rng: Generator, degrees: int) -> Pixels:
    return np.ascontiguousarray(np.rot90(frame, degrees // 90))


def flip(frame: Pixels, rng: Generator) -> Pixels:
    return frame[::-1].copy()


def invert(frame: Pixels, rng: Generator) -> Pixels:
    return ~frame


def _write(frame: Pixels, text: str, place: tuple[float, float], size: float) -> Pixels:
    ink, scale = np.zeros(frame.shape, np.uint8), size * _pixel(frame)
    origin = (round(place[0] * frame.shape[1]), round(place[1] * len(frame)))
    cv2.putText(
        ink, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, (1,), max(round(2.5 * scale), 1)
    )
    return np.where(ink, _full_scale(frame), frame).astype(frame.dtype)


def _veil(frame: Pixels, covered: NDArray[np.bool_], cover: Pixels) -> Pixels:
    opacity = cv2.GaussianBlur(covered.astype(np.float32), (0, 0), 10 * _pixel(frame))
    return _like(frame, opacity * cover + (1 - opacity) * frame)


def _window(frame: Pixels, part: Part) -> tuple[slice, slice]:
    left, top, right, bottom = np.rint(np.multiply(part, frame.shape[::-1] * 2)).astype(int)
    return slice(top, bottom), slice(left, right)


def _add(frame: Pixels, grey_levels: NDArray[Any]) -> Pixels:
    return _like(frame, frame + grey_levels * _grey_level(frame))


def _like(frame: Pixels, values: NDArray[Any]) -> Pixels:
    return np.rint(values).clip(0, np.iinfo(frame.dtype).max).astype(frame.dtype)


def _pixel(frame: Pixels) -> float:
    return float(max(frame.shape)) / _USUAL_COLUMNS


def _full_scale(frame: Pixels) -> int:
    return 255 if frame.dtype == np.uint8 else 2**14 - 1


def _black(frame: Pixels) -> float:
    return 0.0 if frame.dtype == np.uint8 else float(np.percentile(frame[::8, ::8], 2))


def _grey_level(frame: Pixels) -> float:
    if frame.dtype == np.uint8:
        return 1.0
    span = np.percentile(frame[::8, ::8], 98) - _black(frame)
    return max(float(span) / _RAW_SPAN_IN_GREY_LEVELS, 1.0)
