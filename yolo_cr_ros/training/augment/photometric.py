"""Changes to a frame's look that other cameras, weather and gain settings bring."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.thermal.images import Grey
from yolo_cr_ros.thermal.tone_mapping import ToneMapper
from yolo_cr_ros.training.augment.text import burn_in_text
from yolo_cr_ros.training.recipe import Looks

_LEVELS = np.linspace(0, 1, 256)
_NOISE_TABLE_SIZE = 2**22


def vary_look(grey: Grey, looks: Looks, rng: np.random.Generator) -> Grey:
    """What a camera does to a scene, in the order in which it does so."""
    optics = rng.random()
    if optics < looks.blur:
        grey = blur(grey, rng.uniform(0.4, 1.5))
    elif optics < looks.blur + looks.small_sensor:
        grey = _as_small_sensor(grey, rng.uniform(1.5, 3.5))
    elif optics < looks.blur + looks.small_sensor + looks.sharpening:
        grey = _sharpen(grey, rng.uniform(-0.5, 1.0), 2 * int(rng.integers(1, 8)) + 1)
    if rng.random() < looks.other_rendering:
        grey = _render_again(grey, rng)
    gamma = np.exp(rng.uniform(-0.4, 0.5))
    grey = regrade(grey, gamma, black=rng.uniform(-0.25, 0.2), white=rng.uniform(0.7, 1.15))
    if rng.random() < looks.noise:
        grey = add_noise(grey, rng.uniform(1, 9), rng)
    if rng.random() < looks.stripes:
        grey = add_stripes(grey, rng.uniform(1, 7), rng)
    if rng.random() < looks.few_levels:  # a squeezed frame, once it has been stretched
        step = rng.uniform(3, 12) / 255
        grey = _apply_curve(grey, np.rint(_LEVELS / step) * step)
    if rng.random() < looks.stuck_pixels:
        grey = _stick_pixels(grey, rng)
    if rng.random() < looks.text:
        grey = burn_in_text(grey, rng)
    return grey


def disguise(grey: Grey, other: Grey, looks: Looks, rng: np.random.Generator) -> Grey:
    """Keep the shapes but change what is warm, as sun, rain and season do."""
    if rng.random() < looks.clutter:
        top, left = (rng.random(2) * np.subtract(other.shape, grey.shape).clip(0)).astype(int)
        part = other[top : top + grey.shape[0], left : left + grey.shape[1]]
        # Upside down, so that no object shows through unlabelled.
        clutter = cv2.flip(cv2.resize(part, grey.shape[::-1]), 0)
        share = rng.uniform(0.1, 0.35)
        grey = cv2.addWeighted(grey, 1 - share, clutter, share, 0)
    if rng.random() < looks.levelled:
        grey = _level(grey, rng.uniform(0.5, 0.9), 2 * int(rng.integers(6, 24)) + 1)
    if rng.random() < looks.bent_curve:
        heights = np.concatenate([[0], rng.uniform(0.15, 1, 5).cumsum()])
        knots = np.linspace(0, 1, len(heights))
        grey = _apply_curve(grey, np.interp(_LEVELS, knots, heights / heights[-1]))
    if rng.random() < looks.folded_curve:  # the warmest things become no warmer than the street
        fold = rng.uniform(0.5, 0.8)
        grey = _apply_curve(grey, np.interp(_LEVELS, [0, fold, 1], [0, 0.9, rng.uniform(0.3, 0.7)]))
    return cv2.bitwise_not(grey) if rng.random() < looks.inverted else grey


def add_noise(grey: Grey, sigma: float, rng: np.random.Generator) -> Grey:
    table = _noise_table()
    if grey.size > len(table):
        return _offset(grey, rng.standard_normal(grey.shape, np.float32), sigma)
    start = rng.integers(len(table) - grey.size + 1)
    return _offset(grey, table[start : start + grey.size].reshape(grey.shape), sigma)


def add_stripes(grey: Grey, sigma: float, rng: np.random.Generator) -> Grey:
    columns = rng.standard_normal((1, grey.shape[1]), np.float32)
    return _offset(grey, columns.repeat(len(grey), 0), sigma)


def blur(grey: Grey, sigma: float) -> Grey:
    return cv2.GaussianBlur(grey, (0, 0), sigma)


def regrade(grey: Grey, gamma: float, black: float, white: float) -> Grey:
    """Bend the levels by `gamma`, then spread them from `black` to `white`, out of 1."""
    return _apply_curve(grey, black + (white - black) * _LEVELS**gamma)


# What the ablation scores each variant under. Each is stronger than anything in `vary_look`.
SHIFTS: dict[str, Callable[[Grey, np.random.Generator], Grey]] = {
    "clean": lambda grey, _: grey,
    "low contrast": lambda grey, _: regrade(grey, 1, 0.33, 0.67),
    "noise": lambda grey, rng: add_noise(grey, 12, rng),
    "blur": lambda grey, _: blur(grey, 1.8),
    "stripes": lambda grey, rng: add_stripes(grey, 8, rng),
}


def _render_again(grey: Grey, rng: np.random.Generator) -> Grey:
    """As our own tone mapping would render the scene, or as other cameras and drivers do."""
    choice = rng.random()
    if choice < 0.5:
        counts = (_LEVELS ** np.exp(rng.uniform(-0.3, 0.8)) * 4000).astype(np.uint16)
        # A camera has sharpened this frame already, and a raw one would not be.
        return ToneMapper()(cv2.LUT(_sharpen(grey, -rng.uniform(0.2, 0.6), 5), counts))
    if choice < 0.7:
        return cv2.createCLAHE(rng.uniform(1, 3), (2, 2)).apply(grey)
    if choice < 0.85:
        return cv2.addWeighted(grey, 0.4, cv2.equalizeHist(grey), 0.6, 0)
    return cv2.normalize(grey, None, 0, 255, cv2.NORM_MINMAX)


def _sharpen(grey: Grey, amount: float, width: int) -> Grey:
    return cv2.addWeighted(grey, 1 + amount, cv2.blur(grey, (width, width)), -amount, 0)


def _level(grey: Grey, share: float, width: int) -> Grey:
    """Evens out warmth over `width` pixels, so that only outlines and texture tell an object."""
    gain = 1 + share
    lift = cv2.mean(grey)[0] * (1 - gain * (1 - share))
    return cv2.addWeighted(grey, gain, cv2.blur(grey, (width, width)), -gain * share, lift)


def _as_small_sensor(grey: Grey, factor: float) -> Grey:
    small = cv2.resize(grey, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, grey.shape[::-1], interpolation=cv2.INTER_CUBIC)


def _stick_pixels(grey: Grey, rng: np.random.Generator) -> Grey:
    """A stuck pixel of a small sensor is a few pixels wide once enlarged."""
    side = int(rng.integers(1, 4))
    count = rng.poisson(grey.size * rng.uniform(0.0002, 0.004) / side**2)
    rows, columns = rng.integers(0, np.array(grey.shape)[:, None] - side, (2, count))
    levels = rng.choice([0, 255, 255], count)
    for down, across in np.ndindex(side, side):
        grey[rows + down, columns + across] = levels
    return grey


def _apply_curve(grey: Grey, curve: NDArray[np.float64]) -> Grey:
    return cv2.LUT(grey, np.rint(curve * 255).clip(0, 255).astype(np.uint8))


def _offset(grey: Grey, offsets: NDArray[np.float32], gain: float) -> Grey:
    return cv2.addWeighted(grey, 1, offsets, gain, 0, dtype=cv2.CV_8U)


@cache
def _noise_table() -> NDArray[np.float32]:
    """Drawing fresh numbers for every pixel would be a fifth of a canvas's time."""
    return np.random.default_rng(0).standard_normal(_NOISE_TABLE_SIZE, np.float32)
