import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_cr_ros.thermal.exposure import MAX_GAIN, bulk_levels, stretch

SCENE = np.random.default_rng(0).integers(20, 235, (128, 160), np.uint8)


def test_a_well_exposed_frame_is_left_alone():
    assert stretch(SCENE) is SCENE


@pytest.mark.parametrize("black", [0, 100, 220])
def test_a_squeezed_frame_comes_back_whatever_its_extremes(black):
    squeezed = SCENE // 8 + np.uint8(black)
    squeezed[:8] = 255  # the sun
    squeezed[5, :3] = 0  # dead pixels
    low, high = bulk_levels(stretch(squeezed)[8:])
    assert high - low == pytest.approx(128, abs=6)
    assert np.corrcoef(stretch(squeezed)[8:].ravel(), SCENE[8:].ravel())[0, 1] > 0.99


@given(st.integers(0, 255), st.integers(0, 255))
def test_warmer_stays_brighter_and_the_gain_is_limited(first, second):
    grey = np.linspace(first, second, 128 * 256).astype(np.uint8).reshape(128, 256)
    grey[0] = np.arange(256)
    steps = np.diff(stretch(grey)[0].astype(int))
    assert 0 <= steps.min() <= steps.max() <= MAX_GAIN + 1
