"""Clocks and names as cameras burn them in, so that a network learns that they are nobody."""

import string

import cv2
import numpy as np

from yolo_cr_ros.thermal.images import Grey

_FACES = 8  # OpenCV's own, which are numbered from zero
_ALPHABETS = (
    string.digits + ":-/. ",
    string.ascii_uppercase + string.digits + "  _",
    string.ascii_letters + "    ",
    "1111iIlL0O8:!| ",  # the most like far people
)
_HEIGHTS = (7, 48)  # pixels
_FACE_HEIGHT = 22  # at a font scale of 1


def burn_in_text(grey: Grey, rng: np.random.Generator) -> Grey:
    """Draws on `grey` itself."""
    for _ in range(rng.integers(1, 4)):
        ink = _line_of_text(rng)
        top = rng.integers(max(len(grey) - len(ink), 0) + 1)
        under = grey[top : top + len(ink), rng.integers(grey.shape[1] * 3 // 4) :]
        under = under[:, : ink.shape[1]]
        ink = ink[: under.shape[0], : under.shape[1]]
        level = rng.uniform(200, 255) if rng.random() < 0.8 else rng.uniform(0, 40)
        if rng.random() < 0.3:
            _paint(under, cv2.dilate(ink, np.ones((3, 3))), 255 - level)  # an outline
        _paint(under, ink, level)
    return grey


def _line_of_text(rng: np.random.Generator) -> Grey:
    """White on black. Drawn small and enlarged, a face is as bold or blocky as a camera's."""
    alphabet = _ALPHABETS[rng.integers(len(_ALPHABETS))]
    text = "".join(rng.choice(list(alphabet), rng.integers(3, 20)))
    face = int(rng.integers(_FACES)) if rng.random() < 0.5 else cv2.FONT_HERSHEY_SIMPLEX
    drawn_height = rng.uniform(7, 24)
    scale = drawn_height / _FACE_HEIGHT
    boldest = int(drawn_height // 6) + 1 if drawn_height > 9 else 1
    thickness = int(rng.integers(1, boldest + 1))
    (width, height), descent = cv2.getTextSize(text, face, scale, thickness)
    ink = np.zeros((height + descent + 4, width + 4), np.uint8)
    line_type = cv2.LINE_AA if rng.random() < 0.6 else cv2.LINE_8
    cv2.putText(ink, text, (2, height + 2), face, scale, (255,), thickness, line_type)

    zoom = np.exp(rng.uniform(*np.log(_HEIGHTS))) / drawn_height
    interpolation = cv2.INTER_NEAREST if zoom > 1 and rng.random() < 0.4 else cv2.INTER_LINEAR
    narrowing = rng.uniform(0.55, 1.15)
    return cv2.resize(ink, None, fx=zoom * narrowing, fy=zoom, interpolation=interpolation)


def _paint(under: Grey, ink: Grey, level: float) -> None:
    under[:] = under + (level - under.astype(np.float32)) * (ink / np.float32(255))
