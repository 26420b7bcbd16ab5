"""Changes to a frame's look that other cameras, weather and gain settings bring."""

from collections.abc import Callable

import cv2
import numpy as np

from yolo_cr_ros.thermal.images import Grey

_LEVELS = np.linspace(0, 1, 256)


def add_noise(grey: Grey, sigma: float, rng: np.random.Generator) -> Grey:
    return _offset(grey, rng.standard_normal(grey.shape, np.float32) * sigma)


def add_stripes(grey: Grey, sigma: float, rng: np.random.Generator) -> Grey:
    return _offset(grey, rng.standard_normal((1, grey.shape[1]), np.float32) * sigma)


def blur(grey: Grey, sigma: float) -> Grey:
    return cv2.GaussianBlur(grey, (0, 0), sigma)


def regrade(grey: Grey, gamma: float, black: float, white: float) -> Grey:
    """Bend the levels by `gamma`, then spread them from `black` to `white`, out of 1."""
    graded = black + (white - black) * _LEVELS**gamma
    return cv2.LUT(grey, np.rint(graded * 255).clip(0, 255).astype(np.uint8))


def vary_look(grey: Grey, rng: np.random.Generator) -> Grey:
    optics = rng.random()
    if optics < 0.12:
        grey = blur(grey, rng.uniform(0.4, 1.3))
    elif optics < 0.16:  # a small sensor, enlarged
        shrink = 1 / rng.uniform(1.5, 3)
        small = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        grey = cv2.resize(small, grey.shape[::-1])
    elif optics < 0.4:  # more or less of the camera's detail enhancement
        amount = rng.uniform(-0.5, 1.0)
        radius = 2 * int(rng.integers(1, 8)) + 1
        grey = cv2.addWeighted(grey, 1 + amount, cv2.blur(grey, (radius, radius)), -amount, 0)
    gamma = np.exp(rng.uniform(-0.4, 0.5))
    grey = regrade(grey, gamma, black=rng.uniform(-0.25, 0.2), white=rng.uniform(0.72, 1.15))
    if rng.random() < 0.25:
        grey = add_noise(grey, rng.uniform(1, 7), rng)
    if rng.random() < 0.08:
        grey = add_stripes(grey, rng.uniform(1, 4), rng)
    return grey


def disguise(grey: Grey, other: Grey, rng: np.random.Generator) -> Grey:
    """Keep the shapes but change what is warm, as sun, rain and season do."""
    if rng.random() < 0.3:  # upside down, so that no object shows through unlabelled
        top, left = (rng.random(2) * np.subtract(other.shape, grey.shape).clip(0)).astype(int)
        window = other[::-1][top : top + grey.shape[0], left : left + grey.shape[1]]
        share = rng.uniform(0.1, 0.35)
        grey = cv2.addWeighted(grey, 1 - share, cv2.resize(window, grey.shape[::-1]), share, 0)
    if rng.random() < 0.4:
        heights = np.concatenate([[0], rng.uniform(0.15, 1, 5).cumsum()])
        curve = np.interp(_LEVELS, np.linspace(0, 1, len(heights)), heights / heights[-1])
        grey = cv2.LUT(grey, np.rint(curve * 255).astype(np.uint8))
    return cv2.bitwise_not(grey) if rng.random() < 0.15 else grey


# What the ablation scores each variant under. Each is stronger than anything in `vary_look`.
SHIFTS: dict[str, Callable[[Grey, np.random.Generator], Grey]] = {
    "clean": lambda grey, _: grey,
    "low contrast": lambda grey, _: regrade(grey, 1, 0.33, 0.67),
    "noise": lambda grey, rng: add_noise(grey, 12, rng),
    "blur": lambda grey, _: blur(grey, 1.8),
    "stripes": lambda grey, rng: add_stripes(grey, 8, rng),
}


def _offset(grey: Grey, offsets: np.ndarray) -> Grey:
    return (grey + offsets + 0.5).clip(0, 255).astype(np.uint8)
