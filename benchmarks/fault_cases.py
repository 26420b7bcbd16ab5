"""The camera faults that the benchmark and the tests try, by name."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import spoiling as spoil
from numpy.random import Generator

from yolo_cr_ros.thermal.images import Pixels

Spoiler = Callable[[Pixels, Generator], Pixels]
# From two healthy frames of different scenes, a second of frames and their stamps.
Film = Callable[[Pixels, Pixels, Generator], Iterator[tuple[Pixels, int]]]

_RATE = 30
_SENSOR_NOISE = 2.0
_LOWER_TWO_THIRDS = (0, 0.33, 1, 1)
_UPPER_HALF = (0, 0, 1, 0.5)
_LEFT_HALF = (0, 0, 0.5, 1)
_CENTRE = (0.25, 0.25, 0.75, 0.75)
_HORIZON = (0, 0.42, 1, 0.58)


def _with(spoiler: Callable[..., Pixels], *arguments: Any) -> Spoiler:
    return lambda frame, rng: spoiler(frame, rng, *arguments)


def _chain(*spoilers: Spoiler) -> Spoiler:
    def spoil_in_turn(frame: Pixels, rng: Generator) -> Pixels:
        for spoiler in spoilers:
            frame = spoiler(frame, rng)
        return frame

    return spoil_in_turn


_JPEG = _with(spoil.compress, 75)
_CAP = _with(spoil.lens_cap, 12, 1.5)

BLIND_FRAMES: dict[str, Spoiler] = {
    "Lens cap, 12 levels of vignetting": _CAP,
    "Lens cap, no noise": _with(spoil.lens_cap, 12, 0),
    "Lens cap, 120 levels of vignetting": _with(spoil.lens_cap, 120, 4),
    "Lens cap, black borders": _chain(_CAP, _with(spoil.borders, 0.06)),
    "Lens cap, telemetry rows": _chain(_CAP, _with(spoil.telemetry, 2)),
    "Lens cap, column noise": _chain(_CAP, _with(spoil.column_noise, 4)),
    "Lens cap, clock": _chain(_CAP, spoil.clock),
    "Lens cap, clock, JPEG": _chain(_CAP, spoil.clock, _with(spoil.compress, 60)),
    '"No signal" screen': _with(spoil.no_signal, 2),
    "Grey bars": spoil.grey_bars,
}

SPOILT_FRAMES: dict[str, Spoiler] = {
    **BLIND_FRAMES,
    "Dead lower two thirds": _with(spoil.dead_part, _LOWER_TWO_THIRDS, 0),
    "Dead upper half, noisy": _with(spoil.dead_part, _UPPER_HALF, 110, 3),
    "Dead band on the horizon": _with(spoil.dead_part, _HORIZON, 0),
    "Mud on the left half": _with(spoil.mud, _LEFT_HALF),
    "Mud on the centre": _with(spoil.mud, _CENTRE),
    **{f"Blur of sigma {sigma}": _with(spoil.blur, sigma, 1) for sigma in (1, 1.5, 2, 3, 4, 12)},
    "Blur of sigma 5 on the left half": _with(spoil.soft_part, _LEFT_HALF, 5),
    **{f"Shake of {length} px": _with(spoil.shake, length) for length in (7, 15)},
    "Wet lens, sigma 2 at half the contrast": _with(spoil.wet_lens, 2, 0.5),
    "Wet lens, sigma 6 at a third": _with(spoil.wet_lens, 6, 0.33),
    **{f"Drops on {share:.0%}": _with(spoil.drops, share) for share in (0.3, 0.5, 0.8)},
    **{f"Noise of sigma {sigma}": _with(spoil.noise, sigma) for sigma in (4, 8, 12, 24)},
    **{f"Coarse noise of sigma {sigma}": _with(spoil.noise, sigma, 1.5) for sigma in (10, 20)},
    **{f"Column noise of sigma {sigma}": _with(spoil.column_noise, sigma) for sigma in (3, 6, 20)},
    **{f"Row noise of sigma {sigma}": _with(spoil.row_noise, sigma) for sigma in (3, 10)},
    **{f"Interference of ±{size}": _with(spoil.interference, size, 10) for size in (8, 20)},
    **{f"Squeezed into {count} levels": _with(spoil.squeeze, count) for count in (4, 16, 32)},
    "Squeezed into 24 levels by the sun": _with(spoil.squeeze, 24, 60),
    **{f"Hottest {share:.0%} clipped": _with(spoil.clip, share) for share in (0.25, 0.5)},
    "Swapped bytes": spoil.swap_bytes,
    **{f"{share:.1%} of pixels stuck": _with(spoil.stuck_pixels, share) for share in (0.001, 0.05)},
    "1% stuck, in 3x3 clusters": _with(spoil.stuck_pixels, 0.01, 3),
    "3% of columns dead": _with(spoil.dead_columns, 0.03),
    "Top bit lost": _with(spoil.wrap, 2),
    **{f"Rows {pixels} px too long": _with(spoil.wrong_stride, pixels) for pixels in (1, 2, 8)},
    **{f"Rows jitter by {pixels} px": _with(spoil.jitter_rows, pixels) for pixels in (3, 10)},
    "Blocks shuffled": _with(spoil.shuffle_blocks, 32),
    **{f"JPEG of quality {quality}": _with(spoil.compress, quality) for quality in (15, 5)},
    "Upside down": _with(spoil.turn, 180),
    "Flipped": spoil.flip,
    "On its side": _with(spoil.turn, 90),
    "Black hot": spoil.invert,
}


def _film(show: Callable[[Pixels, Pixels, Generator, int], Pixels], step: int = 1) -> Film:
    """`show` makes the frame of each number. Stamps go `step` intervals a frame."""

    def film(frame: Pixels, other: Pixels, rng: Generator) -> Iterator[tuple[Pixels, int]]:
        for number in range(_RATE):
            yield show(frame, other, rng, number), (1000 + step * number) * 10**9 // _RATE

    return film


def _stuck(overlay: Spoiler) -> Film:
    return _film(lambda frame, other, rng, number: overlay(frame, rng))


def _live(frame: Pixels, rng: Generator) -> Pixels:
    return spoil.noise(frame, rng, _SENSOR_NOISE)


def _flickering(frame: Pixels, other: Pixels, rng: Generator, number: int) -> Pixels:
    return np.minimum(frame, np.iinfo(frame.dtype).max - 8) + frame.dtype.type(number % 7)


def _looping(frame: Pixels, other: Pixels, rng: Generator, number: int) -> Pixels:
    return _live(frame, np.random.default_rng(number % 3))


def _half_stuck(frame: Pixels, other: Pixels, rng: Generator, number: int) -> Pixels:
    middle = len(frame) // 2
    return np.vstack([_live(frame, rng)[:middle], frame[middle:]])


def _alternating(frame: Pixels, other: Pixels, rng: Generator, number: int) -> Pixels:
    return _live(other if number % 2 else frame, rng)


FILMS: dict[str, Film] = {
    "Frozen": _stuck(lambda frame, rng: frame),
    "Frozen, telemetry rows go on": _stuck(_with(spoil.telemetry, 2)),
    "Frozen, a clock goes on": _stuck(spoil.clock),
    "Frozen, a clock goes on, JPEG": _stuck(_chain(_JPEG, spoil.clock, _JPEG)),
    "Frozen, stamps too": _film(lambda frame, other, rng, number: frame, step=0),
    "Frozen, brightness flickers": _film(_flickering),
    "Three buffers in a loop": _film(_looping),
    "Lower half frozen": _film(_half_stuck),
    "Stamps run backwards": _film(lambda frame, other, rng, number: _live(frame, rng), step=-1),
    "Two cameras in turn": _film(_alternating),
}
