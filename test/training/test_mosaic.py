import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_cr_ros.datasets.frames import Box, Frame, Truth
from yolo_cr_ros.training.augment import mosaic
from yolo_cr_ros.training.augment.pool import Pool
from yolo_cr_ros.training.augment.scg import frequency_mask, perturb_spectrum


@pytest.fixture(scope="module", params=[640, 1400])
def mosaics(tmp_path_factory, request):
    """One white box on black, in a frame that labels only cars."""
    path, image = tmp_path_factory.mktemp("mosaic") / "a.png", np.zeros((1024, 1280), np.uint8)
    image[400:480, 300:420] = 255
    cv2.imwrite(str(path), image)
    frame = Frame(path, Truth.of([Box("car", (300, 400, 420, 480))]), frozenset(["car"]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mosaic, "vary_look", lambda tile, _: tile)
        yield mosaic.Mosaics(
            Pool([frame], ["sign", "car"], request.param), (256, 320), [(1, 1)], 1.0, 0.0, 0.0
        )


@given(st.integers(0, 10**6))
def test_boxes_follow_their_objects(mosaics, seed):
    canvas = mosaics.draw(np.random.default_rng(seed))
    x, y, width, height = cv2.boundingRect((canvas.grey > 140).astype(np.uint8))
    np.testing.assert_allclose(canvas.xyxy, [[x, y, x + width, y + height]], atol=1.5)
    assert canvas.classes.tolist() == [1]
    assert canvas.labelled.mean((1, 2)).tolist() == [0, 1]


def test_scg_changes_style_and_keeps_shape():
    mask = frequency_mask(512, 640)
    assert [mask[0, r] for r in (0, 2, 100, 512, 600)] == pytest.approx([1, 0.05, 0.01, 0.3, 0.5])
    grey = np.random.default_rng(0).integers(60, 140, (64, 80), np.uint8)
    changed = perturb_spectrum(grey, np.random.default_rng(3))
    assert abs(changed.mean() - grey.mean()) > 5
    assert np.corrcoef(changed.ravel(), grey.ravel())[0, 1] > 0.98
