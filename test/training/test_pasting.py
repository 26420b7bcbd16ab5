import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_training import group_of, pool_of

from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.io.truth import Box
from yolo_cr_ros.training.augment.crops import Tile
from yolo_cr_ros.training.augment.pasting import paste_objects
from yolo_cr_ros.training.recipe import Tiling

CAR = np.array([[100.0, 100, 300, 200]])


def signs(folder, *boxes):
    image = np.full((512, 640), 100, np.uint8)
    image[:40] = 255  # so that the frame is not stretched
    for left, top, right, bottom in boxes:
        image[top:bottom, left:right] = 200
    return pool_of(group_of(folder / "a.png", image, [Box("sign", box) for box in boxes]))


def pasted(pool, seed):
    tile = Tile(np.full((256, 512), 40, np.uint8), CAR, np.array([0]), np.array([False]))
    return paste_objects(tile, pool, Tiling(), np.random.default_rng(seed))


@pytest.fixture(scope="module")
def one_sign(tmp_path_factory):
    return signs(tmp_path_factory.mktemp("pasting"), (300, 200, 320, 212))


@given(st.integers(0, 1000))
def test_each_pasted_object_has_its_box_and_covers_no_other(one_sign, seed):
    tile = pasted(one_sign, seed)
    blobs = cv2.connectedComponentsWithStats((tile.grey > 85).astype(np.uint8))[2][1:, :4]
    blobs[:, 2:] += blobs[:, :2]
    assert len(blobs) > 0
    assert tile.classes.tolist() == [0] + [1] * len(blobs)
    assert box_iou(blobs, tile.xyxy[1:]).max(1).min() > 0.7
    assert (tile.grey[100:200, 100:300] == 40).all()
    assert np.median(tile.grey) == 40


def test_objects_that_touch_are_not_pasted(tmp_path):
    tile = pasted(signs(tmp_path, (300, 200, 320, 212), (315, 200, 330, 212)), 0)
    assert tile.classes.tolist() == [0]
    assert (tile.grey == 40).all()
