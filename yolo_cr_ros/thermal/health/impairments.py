"""What is wrong with a picture that still shows something, in words for the operator.

Each limit lies between the worst healthy frames of the training cameras and the point at which
the detector loses objects. `benchmarks/faults.py` measures both.
"""

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.thermal.exposure import MAX_GAIN, without_tails
from yolo_cr_ros.thermal.health.alignment import shifted_share
from yolo_cr_ros.thermal.health.coverage import Coverage
from yolo_cr_ros.thermal.health.scanlines import Scanlines
from yolo_cr_ros.thermal.images import Grey

# Standard deviations by lag, in the grey levels that the network sees.
_NOISE_LIMITS = {1: 8.0, 4: 9.6}
_STRIPE_LIMITS = {1: 4.0, 4: 13.0}
_RAW_NOISE_LIMITS = {1: 5.2, 4: 9.6}  # tone mapping holds fine noise down by giving up contrast
_SMALL_NOISE_WEIGHT = 1.2  # a small sensor's noise is enlarged into shapes
_USUAL_SPAN = 128  # grey levels, to which a fainter scene is stretched

_LEAST_SHARPNESS = 0.035
_LEAST_DETAIL = 0.19
_LEAST_SHAPES = 1.35  # the energy of shapes and noise together, against noise alone
_LEAST_DETAIL_IN_A_STRIP = 0.14
_SMEARED_SHARE = 0.11
_SMEARED_SHARE_IF_SMALL = 0.21  # a small sensor's thumbnail is less reduced, and so smoother
_SMALL_SIDE = 400
_SHAKEN_SHARPNESS = 0.039
_FULL_SHARPNESS = 0.15

_LEAST_LEVELS = 13
_LEAST_STRETCHED_LEVELS = 40
_CLIPPED_SHARE = 0.3
_SAMPLES_ACROSS = 48

_TINY_SIDE = 200  # on such a sensor, the horizon itself is a seam one pixel wide
_SEAM = 3.4
_BLOCKINESS = 2.4
_SHIFTED_ROWS = 0.9
_JITTERING_ROWS = 0.45
_SHIFTED_SHARE = 0.7
_FAINT_ENERGY = 100.0  # in a fainter scene, mere row noise would pass for a shift
_WRAPPING_STEP = 200  # grey levels
_WRAPPING_SHARE = 0.33


def find_impairments(grey: Grey, coverage: Coverage, tone_mapped: bool) -> list[str]:
    """The causes that apply to a picture whose exposure has not been stretched yet."""
    step = max(min(grey.shape) // _SAMPLES_ACROSS, 1)
    counts = np.bincount(grey[step // 2 :: step, step // 2 :: step].ravel(), minlength=256)
    gain = min(max(_USUAL_SPAN / _span(counts), 1), MAX_GAIN)
    rows, columns = Scanlines(grey), Scanlines(grey.T)
    small = _TINY_SIDE < max(grey.shape) <= _SMALL_SIDE
    noise_gain = gain * _SMALL_NOISE_WEIGHT if small else gain

    # Of faults that cause each other's symptoms, only the likeliest cause is named.
    causes = [
        _squeezed(counts, gain) or _covered(coverage) or _clipped(counts),
        _striped(rows, columns, gain)
        or _scrambled(rows, columns, leniency=2 if max(grey.shape) <= _TINY_SIDE else 1)
        or _misaligned(grey)
        or _noisy(rows, noise_gain, tone_mapped)
        or _blurred(rows, columns, coverage)
        or _spattered(grey, coverage),
    ]
    return [cause for cause in causes if cause]


def _span(counts: NDArray[np.intp]) -> int:
    """The grey levels that a histogram's bulk spreads over."""
    low, high = without_tails(counts)
    return max(high - low, 1)


def _squeezed(counts: NDArray[np.intp], gain: float) -> str | None:
    # A sun too large to count as an outlier is white, and holds back the stretch.
    span = _span(counts[1:-1])
    levels = min(span, int(np.count_nonzero(counts)))
    if levels >= _LEAST_LEVELS and span * gain >= _LEAST_STRETCHED_LEVELS:
        return None
    return (
        "squeezed: the whole scene has only a few grey levels "
        "(use the camera's raw output, or a gain control that ignores dead pixels and the sun)"
    )


def _covered(coverage: Coverage) -> str | None:
    if part := coverage.empty_part():
        return f"covered or dead: {part} of the picture shows nothing"
    return None


def _clipped(counts: NDArray[np.intp]) -> str | None:
    used = counts[counts > 0]
    for count, end in ((used[-1], "hot"), (used[0], "cold")):
        if count > _CLIPPED_SHARE * used.sum():
            return f"clipped: the {end} parts of the picture are beyond the camera's range"
    return None


def _scrambled(rows: Scanlines, columns: Scanlines, leniency: float) -> str | None:
    if min(rows.blockiness(), columns.blockiness()) > _BLOCKINESS:
        return "blocky: the whole picture is compressed too hard, or its blocks are out of order"
    for lines, direction in ((columns, "down"), (rows, "across")):
        abruptness, place = lines.seam()
        if abruptness > leniency * _SEAM:
            return (
                f"torn: a straight seam lies {round(place * 10) * 10}% of the way {direction} "
                "the picture (if only one side is picture, crop the other)"
            )
    if rows.share_with_steps_over(_WRAPPING_STEP) > _WRAPPING_SHARE:
        return "scrambled: values jump between black and white all over the picture"
    # Rows that are shifted against each other turn horizontal detail into vertical noise.
    detail = max(rows.energies[4] - rows.energies[1], 0.1 * rows.energies[1], _FAINT_ENERGY)
    shift = (columns.energies[1] - rows.energies[1]) / detail
    at_random = columns.energies[2] < 1.25 * columns.energies[1]
    if shift > leniency * (_JITTERING_ROWS if at_random else _SHIFTED_ROWS):
        return "scrambled: rows do not line up over the whole picture"
    return None


def _misaligned(grey: Grey) -> str | None:
    if shifted_share(grey) > _SHIFTED_SHARE:
        return "scrambled: the whole picture is slanted or ragged, as if its row length were wrong"
    return None


def _striped(rows: Scanlines, columns: Scanlines, gain: float) -> str | None:
    for lag, limit in _STRIPE_LIMITS.items():
        if rows.has_stripes(lag, limit / gain):
            return "striped: column noise over the whole picture"
        if columns.has_stripes(lag, limit / gain):
            return "striped: row noise over the whole picture"
    return None


def _noisy(rows: Scanlines, gain: float, tone_mapped: bool) -> str | None:
    limits = _RAW_NOISE_LIMITS if tone_mapped else _NOISE_LIMITS
    if any(rows.noise(lag) * gain > limit for lag, limit in limits.items()):
        return "noisy: noise or interference over the whole picture"
    return None


def _blurred(rows: Scanlines, columns: Scanlines, coverage: Coverage) -> str | None:
    for lines, others in ((rows, columns), (columns, rows)):
        if lines.is_softer_than(_SHAKEN_SHARPNESS) and not others.is_softer_than(_FULL_SHARPNESS):
            return "blurred: the whole picture is smeared one way, as by a shaking mount"
    strip_detail, part = coverage.softest_strip()
    if (
        rows.is_softer_than(_LEAST_SHARPNESS)
        or columns.is_softer_than(_LEAST_SHARPNESS)
        or coverage.detail() < _LEAST_DETAIL
        or all(lines.energies[8] < _LEAST_SHAPES * lines.energies[1] for lines in (rows, columns))
    ):
        part = "all"
    elif strip_detail >= _LEAST_DETAIL_IN_A_STRIP:
        return None
    return f"blurred: {part} of the picture is soft, as through a wet, dirty or unfocused lens"


def _spattered(grey: Grey, coverage: Coverage) -> str | None:
    limit = _SMEARED_SHARE_IF_SMALL if max(grey.shape) <= _SMALL_SIDE else _SMEARED_SHARE
    if coverage.smeared_share() > limit:
        return "blurred: patches in the middle of the picture are soft, as behind drops or dirt"
    return None
