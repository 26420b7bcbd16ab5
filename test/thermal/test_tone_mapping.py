import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_cr_ros import InputError
from yolo_cr_ros.thermal.rendering import to_grey
from yolo_cr_ros.thermal.tone_mapping import ToneMapper


def difference(a, b):
    return cv2.absdiff(a, b).mean()


@given(st.floats(0.005, 50), st.floats(-300, 300))
def test_unit_and_offset_do_not_matter(street, gain, offset):
    raw = street[0].image
    assert (
        difference(to_grey(((raw - 7000.0) * gain + offset).astype(np.float32)), to_grey(raw)) < 0.5
    )


def test_stuck_pixels_and_a_hot_exhaust_leave_the_rest_alone(street):
    raw, rng = street[0].image, np.random.default_rng(0)
    spoilt = raw.copy()
    spoilt.ravel()[rng.choice(raw.size, 1500)] = rng.choice([0, 65535], 1500)
    spoilt[440:500, 40:120] = rng.integers(20000, 60000, (60, 80))
    change = cv2.absdiff(to_grey(spoilt), to_grey(raw))[spoilt == raw]
    assert np.percentile(change, 95) <= 12


def test_gaps_are_filled(street):
    raw = street[0].image.astype(np.float32)
    holed = raw.copy()
    holed[::7, ::9], holed[100, 100] = np.nan, np.inf
    assert difference(to_grey(holed), to_grey(raw)) < 1.5
    assert np.ptp(to_grey(holed * np.nan)) == 0


def test_steady_over_time_and_quick_after_a_jump(street):
    mapper = ToneMapper()
    road = [mapper(shot.image)[400:].mean() for shot in street]
    assert np.abs(np.diff(road)).max() < 1
    assert np.array_equal(mapper(street[0].image + 900), to_grey(street[0].image + 900))


@pytest.mark.parametrize("palette", ["INFERNO", "JET", "HOT", "BONE", "RAINBOW"])
def test_a_palette_is_an_error(street, palette):
    with pytest.raises(InputError, match="palette"):
        to_grey(cv2.applyColorMap(to_grey(street[0].image), getattr(cv2, f"COLORMAP_{palette}")))


def test_grey_with_a_coloured_cursor_is_not_a_palette(street):
    grey = to_grey(street[0].image)
    marked = cv2.drawMarker(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), (320, 256), (0, 0, 255))
    assert difference(to_grey(marked), grey) < 0.1


def test_a_few_pixels_coloured_for_being_hottest_stay_bright(street):
    marked = cv2.cvtColor(to_grey(street[0].image), cv2.COLOR_GRAY2BGR)
    marked[240:260, 560:580] = (0, 0, 255)
    assert to_grey(marked)[240:260, 560:580].min() == 255
