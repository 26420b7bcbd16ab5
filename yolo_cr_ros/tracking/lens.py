"""Turns pixels into rays in the optical frame, which has x right, y down and z forward."""

import copy
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.tracking.tracks import Floats

_UNDISTORT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-2)
_PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "")
_FISHEYE_MODELS = ("equidistant", "fisheye")
_ASPECT_TOLERANCE = 0.02
_CENTRE_TOLERANCE = 0.2  # of the calibrated size; real lenses are within a few hundredths


class Lens:
    """A camera's calibration, as in sensor_msgs/CameraInfo.

    Args:
        matrix: The camera matrix K, of 9 values.
        size: The width and height that K is for.
        model: The name of the distortion model.
        distortion: Its coefficients, or none.
        region: The left, top, width and height of the part that frames show, if not all of it.
        binning: How many of K's columns and rows make one of a frame's.
    """

    def __init__(
        self,
        matrix: ArrayLike,
        size: tuple[int, int],
        model: str = "",
        distortion: Sequence[float] = (),
        region: tuple[int, int, int, int] | None = None,
        binning: tuple[int, int] = (1, 1),
    ) -> None:
        values = np.array(matrix, float)
        if values.size != 9:
            raise InputError(f"the camera matrix must be 3 by 3, not of shape {values.shape}")
        self._matrix = values.reshape(3, 3)
        if not (np.isfinite(values).all() and min(*self._matrix.diagonal()[:2], *size) > 0):
            raise InputError("camera_info has no focal length or size: the camera is uncalibrated")
        if np.linalg.det(self._matrix) == 0:
            raise InputError("camera_info has no camera matrix: K's last row must be 0, 0, 1")
        self._size = size
        self._region = region or (0, 0, *size)
        self._binning = binning

        self._fisheye = model in _FISHEYE_MODELS
        self._distortion = np.array(distortion if len(distortion) else [0] * 4, float)
        lengths = (4,) if self._fisheye else (4, 5, 8, 12, 14)
        known = self._fisheye or model in _PINHOLE_MODELS
        if not (known and len(self._distortion) in lengths and np.isfinite(self._distortion).all()):
            raise InputError(
                f"camera_info has an unknown distortion: {model!r} of {len(distortion)} terms"
            )
        self._distorts = self._fisheye or self._distortion.any()
        # From a box's coordinates to K's, which puts pixel centres and not edges at whole numbers.
        self._to_calibrated = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
        self._to_ray = np.linalg.inv(self._matrix) @ self._to_calibrated

    def __eq__(self, other: object) -> bool:
        """Drivers repeat their calibration with every frame, and that is no change."""
        if other is self:
            return True
        return isinstance(other, Lens) and all(
            np.array_equal(value, vars(other)[name]) for name, value in vars(self).items()
        )

    @property
    def focal(self) -> float:
        """Pixels a radian, in the middle of the picture."""
        return float(abs(np.linalg.det(self._to_ray[:2, :2])) ** -0.5)

    def fitted(
        self, frame_shape: tuple[int, ...], windows: Sequence[tuple[slice, slice]]
    ) -> "Lens":
        """The lens for frames of this shape, which may be binned or resized.

        A calibration may be of the whole frame, or only of its picture, without telemetry rows.
        `windows` are the rows and columns of such parts, and the aspect tells which is meant.
        """
        left, top, width, height = self._region
        whole = (slice(0, frame_shape[0]), slice(0, frame_shape[1]))

        def scales(window: tuple[slice, slice]) -> tuple[float, float]:
            rows, columns = window
            return width / (columns.stop - columns.start), height / (rows.stop - rows.start)

        def stretch(window: tuple[slice, slice]) -> float:
            across, down = scales(window)
            return abs(across / down * self._binning[1] / self._binning[0] - 1)

        window = min([whole, *windows], key=stretch)
        if stretch(window) > _ASPECT_TOLERANCE:
            raise InputError(
                f"the calibration does not fit the frames: it is for {width}x{height} pixels, "
                f"and they have {frame_shape[1]}x{frame_shape[0]}"
            )
        self.check_centre()
        across, down = scales(window)
        rows, columns = window
        to_sensor = [
            [across, 0, left - across * columns.start],
            [0, down, top - down * rows.start],
            [0, 0, 1],
        ]
        return self.after(np.array(to_sensor))

    def check_centre(self) -> None:
        """Raise if K was made for frames of another size than the one stated."""
        centre = self._matrix[:2, 2]
        if (abs(centre / self._size - 0.5) > _CENTRE_TOLERANCE).any():
            raise InputError(
                f"the calibration does not fit the frames: its centre ({centre[0]:.0f}, "
                f"{centre[1]:.0f}) is far from the middle of {self._size[0]}x{self._size[1]} pixels"
            )

    def after(self, transform: Floats) -> "Lens":
        """The lens for other pixels, which the (3, 3) affine `transform` maps to this one's."""
        lens = copy.copy(self)
        lens._to_calibrated = self._to_calibrated @ transform
        lens._to_ray = self._to_ray @ transform
        return lens

    def rays(self, pixels: Floats) -> Floats:
        """(N, 2) box coordinates -> (N, 3) directions, each with a z of 1."""
        if not self._distorts:
            return pixels @ self._to_ray[:, :2].T + self._to_ray[:, 2]
        points = pixels @ self._to_calibrated[:2, :2].T + self._to_calibrated[:2, 2]
        if self._fisheye:
            flat = cv2.fisheye.undistortPoints(points[:, None], self._matrix, self._distortion)
        else:
            # OpenCV 5 merged the iterating form into the plain one.
            undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
            flat = undistort(
                points[:, None],
                self._matrix,
                self._distortion,
                R=None,
                P=None,
                criteria=_UNDISTORT_UNTIL,
            )
        return np.column_stack([flat[:, 0], np.ones(len(points))])
