import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_training import group_of

from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.io.truth import Box
from yolo_cr_ros.training.augment.crops import Tile
from yolo_cr_ros.training.augment.crowds import add_people, cut_out
from yolo_cr_ros.training.augment.pool import Pool

BOX = (300, 200, 330, 290)
STREET = 120
NOBODY = np.zeros((0, 4))


def night(background=30):
    """A head, a coat and two legs."""
    image = np.full((512, 640), background, np.uint8)
    image[:40] = 255  # so that the frame is not stretched
    image[200:215, 309:321] = 230
    image[215:255, 300:330] = 150
    image[255:290, 303:312] = image[255:290, 318:327] = 200
    return image


def pool_with(folder, image, label="person"):
    return Pool([group_of(folder / "a.png", image, [Box(label, BOX)])], ("sign", label), 640, 10**7)


def crowded(pool, seed, xyxy=NOBODY, kind=1):
    grey = np.full((256, 320), STREET, np.uint8)
    tile = Tile(grey, xyxy, np.full(len(xyxy), kind), np.zeros(len(xyxy), bool))
    return add_people(tile, pool, np.random.default_rng(seed))


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    return pool_with(tmp_path_factory.mktemp("crowds"), night())


def test_a_cool_coat_is_cut_out_with_its_wearer():
    figure = cut_out(night(), np.array(BOX, float))
    assert np.array_equal(figure.opacity > 0.5, night()[200:290, 300:330] > 30)


@pytest.mark.parametrize(
    ("place", "level"),
    [(np.s_[215:255, 300:330], 30), (np.s_[255:290], 30), (np.s_[:, 330:], 200), (np.s_[:], 90)],
    ids=["no torso", "no legs", "against a warm wall", "blank"],
)
def test_a_person_who_does_not_stand_out_is_left(place, level):
    image = night()
    image[place] = level
    assert cut_out(image, np.array(BOX, float)) is None


@given(st.integers(0, 1000))
def test_all_that_is_drawn_lies_in_a_persons_box(pool, seed):
    tile = crowded(pool, seed)
    assert set(tile.classes) <= {1}
    boxed = np.zeros(tile.grey.shape, bool)
    for left, top, right, bottom in tile.xyxy.astype(int):
        boxed[top:bottom, left:right] = True
    assert (tile.grey[~boxed] == STREET).all()
    if len(tile.xyxy) == 1:
        x, y, width, height = cv2.boundingRect((tile.grey != STREET).astype(np.uint8))
        assert box_iou(np.array([[x, y, x + width, y + height]]), tile.xyxy) > 0.7


def test_people_join_others_and_may_be_cooler_than_the_street(pool):
    neighbour = np.array([[145.0, 80, 175, 170]])
    tiles = [crowded(pool, seed, neighbour) for seed in range(30)]
    overlaps = np.array([box_iou(neighbour, tile.xyxy[1:2]).item() for tile in tiles])
    assert (overlaps > 0.05).mean() > 0.4
    assert overlaps.max() < 0.5
    assert 5 < sum(tile.grey.mean() < STREET for tile in tiles) < 25


def test_what_a_person_hides_is_no_miss(pool):
    corners = np.mgrid[0:316:8, 0:252:8].reshape(2, -1).T
    signs = np.hstack([corners, corners + 4]).astype(float)
    tiles = [crowded(pool, seed, signs, kind=0) for seed in range(10)]
    assert any(tile.ignored.any() for tile in tiles)
    for tile in tiles:
        behind = box_iou(signs, tile.xyxy[len(signs) :]).any(1)
        assert not tile.ignored[: len(signs)][~behind].any()


def test_data_without_people_gets_none(tmp_path):
    tile = crowded(pool_with(tmp_path, night(), "deer"), 0)
    assert not len(tile.xyxy)
    assert (tile.grey == STREET).all()
