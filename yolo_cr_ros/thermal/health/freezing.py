"""Notices a camera that repeats its picture, even under a clock or telemetry that goes on."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.settings import CameraSettings
from yolo_cr_ros.thermal.health.coverage import GRID, Cells, name_part
from yolo_cr_ros.thermal.health.ink import CAPTION_MARGIN
from yolo_cr_ros.thermal.images import Pixels

_ADVICE = "(for a scene that is still on purpose, set freeze_timeout to 0)"
FROZEN = f"frozen: the camera repeats one picture {_ADVICE}"
_LOOPING = f"frozen: the camera repeats a few pictures in a loop {_ADVICE}"
_FLICKERING = f"frozen: the whole picture only flickers {_ADVICE}"

_HEALTHY_COPIES = 3  # some Leptons send every frame three times
_LONGEST_LOOP = 4  # frames, as in a driver's ring of buffers
_SAMPLES = 2 * GRID  # a side
_SURELY_LIVE_SHARE = 0.3
_TELEMETRY_SHARE = 0.04  # of the rows or columns, at each edge
_TALLEST_TEXT = 0.15  # of the picture
_TEXT_CONTRAST = 0.2  # of the picture's range
_FLICKER_LEVELS = 4
_STUCK_CELLS = 5  # whole rows or columns of the grid


@dataclass(frozen=True, eq=False)
class Freeze:
    """What a frame's likeness to those before it says."""

    frozen: bool = False
    # With `frozen`, the pixels that did change, if they could be a road user instead of a clock.
    changed: NDArray[np.bool_] | None = None
    warning: str | None = None


class _Spell:
    """How long something has held without a break."""

    def __init__(self) -> None:
        self._frames = 1
        self._seconds = 0.0

    def outlasts(self, timeout: float, holds: bool, interval: float) -> bool:
        self._frames = self._frames + 1 if holds else 1
        self._seconds = self._seconds + interval if holds else 0.0
        return self._frames > _HEALTHY_COPIES and self._seconds > timeout - 1e-6


class FreezeWatch:
    """Compares each of a camera's pictures with the one before, ahead of any tone mapping."""

    def __init__(self) -> None:
        self._previous: Pixels = np.zeros((0, 0))
        self._previous_sample: Pixels = self._previous
        self._time_ns = 0
        self._recent: deque[bytes] = deque(maxlen=_LONGEST_LOOP)
        self._last_change: NDArray[np.bool_] | None = None
        self._identical = _Spell()
        self._overlaid = _Spell()
        self._looping = _Spell()
        self._flickering = _Spell()
        self._partly_stuck = _Spell()

    def check(
        self, picture: Pixels, masked: Cells, time_ns: int, settings: CameraSettings
    ) -> Freeze:
        """`picture` is upright and has one channel."""
        timeout = settings.freeze_timeout
        if not timeout:
            return Freeze()
        if picture.dtype not in (np.uint8, np.uint16, np.int16):
            picture = picture.astype(np.float32)
            picture[~np.isfinite(picture)] = 0  # NaN never equals NaN
        interval = abs(time_ns - self._time_ns) / 1e9
        previous, previous_sample = self._previous, self._previous_sample
        sample = _sample(picture)
        self._previous = picture.copy()
        self._previous_sample = sample
        self._time_ns = time_ns

        identical = overlaid = flickering = False
        stuck = None
        if picture.shape == previous.shape and picture.dtype == previous.dtype:
            differs = sample != previous_sample
            if np.count_nonzero(differs) < _SURELY_LIVE_SHARE * differs.size:
                changed = _outside(picture != previous, masked)
                identical = not changed.any()
                # Text runs along the sensor's rows, whichever way up the camera is.
                images = (changed, picture, previous)
                as_sent = [image.T if settings.rotation % 180 else image for image in images]
                overlaid = identical or _is_overlay(*as_sent)
                if not identical:
                    self._last_change = changed
            flickering = _only_flickers(sample, previous_sample)
            stuck = _stuck_band(differs, sample, masked)

        fingerprint = sample[_SAMPLES // 4 : -_SAMPLES // 4].tobytes()
        looping = fingerprint in self._recent
        self._recent.append(fingerprint)

        is_identical = self._identical.outlasts(timeout, identical, interval)
        is_overlaid = self._overlaid.outlasts(timeout, overlaid, interval)
        looping = looping and len(set(self._recent)) > 1
        is_looping = self._looping.outlasts(timeout, looping, interval)
        is_flickering = self._flickering.outlasts(timeout, flickering, interval)
        is_partly_stuck = self._partly_stuck.outlasts(timeout, stuck is not None, interval)
        if is_identical:
            return Freeze(frozen=True)
        if is_overlaid:
            return Freeze(frozen=True, changed=_inside_margins(self._last_change))
        if is_partly_stuck and stuck is not None:
            return Freeze(warning=f"frozen: {name_part(stuck)} of the picture does not change")
        if is_looping:
            return Freeze(warning=_LOOPING)
        return Freeze(warning=_FLICKERING if is_flickering else None)


def moves_in(changed: NDArray[np.bool_], xyxy: NDArray[np.float32]) -> bool:
    """True if the change is these objects' own: it lies in their boxes and spans their height."""
    unexplained = changed.copy()
    for left, top, right, bottom in xyxy.tolist():
        slack = (bottom - top) / 4
        rows = slice(max(round(top - slack), 0), round(bottom + slack))
        columns = slice(max(round(left - slack), 0), round(right + slack))
        if np.count_nonzero(changed[rows, columns].any(1)) >= (bottom - top) / 2:
            unexplained[rows, columns] = False
    return bool(np.count_nonzero(unexplained) <= np.count_nonzero(changed) / 2)


def _sample(picture: Pixels) -> Pixels:
    """An even grid of pixels, which starts at the top left corner."""
    return cv2.resize(picture, (_SAMPLES, _SAMPLES), interpolation=cv2.INTER_NEAREST)


def _outside(changed: NDArray[np.bool_], masked: Cells) -> NDArray[np.bool_]:
    if not masked.any():
        return changed
    size = changed.shape[::-1]
    return changed & (
        cv2.resize(masked.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) == 0
    )


def _is_overlay(changed: NDArray[np.bool_], picture: Pixels, previous: Pixels) -> bool:
    """True if the change could be telemetry at the edges, or a few lines of text."""
    top, left = (int(_TELEMETRY_SHARE * side) + 1 for side in changed.shape)
    inner = (slice(top, -top), slice(left, -left))
    in_margins = _inside_margins(changed) is None
    changed = changed[inner]
    if not changed.any():
        return True
    starts_and_stops = np.flatnonzero(np.diff(changed.any(1), prepend=False, append=False))
    heights = np.diff(starts_and_stops)[::2] / len(picture)
    if heights.max() > _TALLEST_TEXT or heights.sum() > 2 * _TALLEST_TEXT:
        return False
    if in_margins:
        return True
    # Compressed video of a still scene also changes in few places, but only faintly.
    now, before = (image[inner][changed].astype(np.float64) for image in (picture, previous))
    scene = _sample(picture)[_SAMPLES // 8 : -_SAMPLES // 8, 1:].astype(np.float64)
    return bool(np.abs(now - before).max() >= _TEXT_CONTRAST * np.ptp(scene))


def _inside_margins(changed: NDArray[np.bool_] | None) -> NDArray[np.bool_] | None:
    """The change without the margins where clocks are, or None if that leaves none."""
    if changed is None:
        return None
    margin = int(CAPTION_MARGIN * len(changed))
    inner = np.zeros_like(changed)
    inner[margin : len(changed) - margin] = changed[margin : len(changed) - margin]
    return inner if inner.any() else None


def _only_flickers(sample: Pixels, previous: Pixels) -> bool:
    """True if most of the picture changed, but only in brightness or by its last bit."""
    if sample.dtype.kind == "f":
        return False
    middle = slice(_SAMPLES // 8, -_SAMPLES // 8)
    now = sample[middle]
    change = cv2.subtract(now, previous[middle], dtype=cv2.CV_32F)
    if cv2.meanStdDev(change)[1].item() > _FLICKER_LEVELS / 2:
        return False  # sensor noise or motion, which is the usual case
    unclipped = change[(now > now.min()) & (now < now.max())]
    if np.count_nonzero(unclipped) <= _SURELY_LIVE_SHARE * change.size:
        return False
    return bool(np.ptp(unclipped) <= _FLICKER_LEVELS)


def _stuck_band(differs: NDArray[np.bool_], sample: Pixels, masked: Cells) -> Cells | None:
    """A band of the scene that is exactly as it was, while the rest changes all over."""
    if np.count_nonzero(differs) > (1 - _STUCK_CELLS / GRID) * differs.size:
        return None
    for axis in (0, 1):
        changes = differs.sum(axis)
        still = changes == 0
        if np.count_nonzero(still) < 2 * _STUCK_CELLS or still.all():
            continue
        lines = np.compress(still, sample, 1 - axis)
        shows_a_scene = len(np.unique(lines)) > GRID
        if shows_a_scene and np.median(changes[~still]) > _SAMPLES / 2:
            band = np.broadcast_to(np.expand_dims(still[::2], axis), (GRID, GRID)) & ~masked
            if np.count_nonzero(band) >= _STUCK_CELLS * GRID:
                return band
    return None
