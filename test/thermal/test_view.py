import cv2
import numpy as np
import pytest

from yolo_cr_ros import InputError
from yolo_cr_ros.settings import CameraSettings
from yolo_cr_ros.thermal.view import FieldOfView

ROTATIONS = [0, 90, 180, 270, -90]
BOX = np.array([[30, 20, 45, 28]], np.float32)


def view_of(**settings):
    return FieldOfView(CameraSettings(**settings))


def box_of(image):
    left, top, width, height = cv2.boundingRect(image)
    return np.array([[left, top, left + width, top + height]], np.float32)


@pytest.mark.parametrize("rotation", ROTATIONS)
def test_boxes_follow_their_pixels(rotation):
    view = view_of(rotation=rotation, telemetry_rows_top=2, crop_top=3, crop_left=7, crop_right=1)
    frame = np.zeros((60, 80), np.uint8)
    frame[20:28, 30:45] = 255
    picture = view.picture(frame)
    assert picture.size == 55 * 72
    np.testing.assert_array_equal(view.to_frame(box_of(picture), frame.shape), BOX)
    np.testing.assert_array_equal(view.to_picture(BOX, frame.shape), box_of(picture))
    np.testing.assert_array_equal(view.whole(picture, frame.shape), frame)


def test_rotation_is_clockwise():
    frame = np.arange(12, dtype=np.uint8).reshape(3, 4)
    expected = cv2.rotate(frame, cv2.ROTATE_90_CLOCKWISE)
    np.testing.assert_array_equal(view_of(rotation=90).picture(frame), expected)


@pytest.mark.parametrize("rotation", ROTATIONS)
def test_rays_turn_as_pixels_do(rotation):
    view, shape = view_of(rotation=rotation), (60, 80)
    upright_middle = np.array(view.upright_shape(shape)[::-1]) / 2
    point = view.to_frame(np.tile(upright_middle + np.array([[3, 10]]), 2), shape)[0, :2]
    ray = np.append(point - (40, 30), 100)
    np.testing.assert_allclose(view.optical_to_upright @ ray, [3, 10, 100])


@pytest.mark.parametrize(("rotation", "hidden"), [(0, False), (180, True)])
def test_the_edge_that_hides_feet_turns_too(rotation, hidden):
    assert view_of(rotation=rotation, crop_top=20).hides_feet(BOX, (60, 80)) == [hidden]


def test_impossible_settings_are_refused():
    with pytest.raises(InputError, match="rotation"):
        CameraSettings(rotation=45)
    with pytest.raises(InputError, match="crop leaves nothing"):
        view_of(crop_bottom=60).picture(np.zeros((60, 80)))
