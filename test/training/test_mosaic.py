from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_training import PLAIN_LOOKS, group_of, pool_of, small

from yolo_cr_ros.io.truth import Box
from yolo_cr_ros.training.augment import mosaic
from yolo_cr_ros.training.augment.photometric import vary_look
from yolo_cr_ros.training.augment.scg import frequency_mask, perturb_spectrum
from yolo_cr_ros.training.recipe import Looks

CORNERS = (300, 400, 420, 480)


def white_box():
    """On a background with enough contrast that it is not stretched."""
    image = np.zeros((1024, 1280), np.uint8)
    image[:, 1100:] = 130
    image[400:480, 300:420] = 255
    return image


def mosaics_of(pool, **tiling):
    recipe = small(canvas=(256, 320), looks=PLAIN_LOOKS)
    tiling = replace(recipe.tiling, object_share=1.0, empty_close_up_share=0.0, **tiling)
    return mosaic.Mosaics(pool, replace(recipe, tiling=tiling))


@pytest.fixture(scope="module", autouse=True)
def no_regrading():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mosaic, "vary_look", lambda grey, *_: grey)
        yield


@pytest.fixture(scope="module", params=[(640, 10**7), (1400, 0)])
def mosaics(tmp_path_factory, request):
    path = tmp_path_factory.mktemp("mosaic") / "a.png"
    group = group_of(path, white_box(), [Box("car", CORNERS)], labelled=["car"])
    input_size, cache_bytes = request.param
    return mosaics_of(pool_of(group, input_size=input_size, cache_bytes=cache_bytes))


@given(st.integers(0, 10**6))
def test_boxes_follow_their_objects(mosaics, seed):
    drawn = mosaics.draw(np.random.default_rng(seed))
    x, y, width, height = cv2.boundingRect((drawn.grey > 135).astype(np.uint8))
    np.testing.assert_allclose(drawn.xyxy, [[x, y, x + width, y + height]], atol=1.1)
    assert drawn.classes.tolist() == [0]
    assert drawn.absence.mean((1, 2)).tolist() == [1, 0]


def test_close_ups_fill_the_canvas(mosaics):
    drawn = [mosaics.draw(np.random.default_rng(seed)).xyxy[0] for seed in range(40)]
    assert sum(box[3] - box[1] > 200 for box in drawn) >= 4


def test_a_crowd_is_neither_an_object_nor_background(tmp_path):
    boxes = [Box("car", CORNERS, crowd=True), Box("sign", (340, 490, 360, 510))]
    pool = pool_of(group_of(tmp_path / "a.png", white_box(), boxes))
    drawn = mosaics_of(pool, close_up_share=0.0).draw(np.random.default_rng(0))
    assert drawn.classes.tolist() == [1]
    rows, columns = np.nonzero(drawn.grey > 200)
    assert len(rows) > 0
    assert not drawn.absence[0, rows // 32, columns // 32].any()
    assert drawn.absence[0].mean() > 0.7
    assert drawn.absence[1].all()


def test_data_sets_are_drawn_in_their_shares(tmp_path):
    many = group_of(tmp_path / "a.png", white_box(), [Box("car", CORNERS)] * 50, share=1)
    one = group_of(tmp_path / "b.png", white_box(), [Box("sign", CORNERS)], share=3)
    pool = pool_of(many, one)
    rng = np.random.default_rng(0)
    classes = [pool.draw_object("crop", rng)[0].classes[0] for _ in range(400)]
    assert np.mean(classes) == pytest.approx(0.75, abs=0.06)


def test_a_data_set_without_boxes_gets_its_share(tmp_path):
    labelled = group_of(tmp_path / "a.png", white_box(), [Box("car", CORNERS)], share=1)
    pool = pool_of(labelled, group_of(tmp_path / "b.png", white_box(), [], share=3))
    rng = np.random.default_rng(0)
    boxless = [pool.draw_object("crop", rng)[1] is None for _ in range(400)]
    assert np.mean(boxless) == pytest.approx(0.75, abs=0.06)


@given(st.integers(0, 10**6), st.sampled_from([(32, 32), (64, 160), (512, 640)]))
def test_every_look_works_on_any_tile(seed, shape):
    rng = np.random.default_rng(seed)
    always = replace(Looks(), other_rendering=1, noise=1, stripes=1, stuck_pixels=1, text=1)
    grey = rng.integers(0, rng.integers(1, 256), shape, np.uint8)
    changed = vary_look(grey.copy(), always, rng)
    assert (changed.shape, changed.dtype) == (shape, np.uint8)
    assert (changed != grey).any()


def test_scg_changes_style_and_keeps_shape():
    mask = frequency_mask(512, 640)
    assert [mask[0, r] for r in (0, 2, 100, 512, 600)] == pytest.approx([1, 0.05, 0.01, 0.3, 0.5])
    grey = np.random.default_rng(0).integers(60, 140, (64, 80), np.uint8)
    changed = perturb_spectrum(grey, np.random.default_rng(3))
    assert abs(changed.mean() - grey.mean()) > 5
    assert np.corrcoef(changed.ravel(), grey.ravel())[0, 1] > 0.98
