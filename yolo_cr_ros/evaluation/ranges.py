"""How far away labelled objects are. Labels give only pixels, so the ground is taken as flat."""

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.truth import Truth
from yolo_cr_ros.pipeline.setup import CameraSetup


def labelled_ranges(
    truth: Truth, setup: CameraSetup, shape: tuple[int, ...]
) -> NDArray[np.float64]:
    """Metres to each box's feet: NaN without geometry or feet, and infinite above the horizon.

    No detection has a say in it, so two models are judged on the same ranges.
    """
    ranges = np.full(len(truth.labels), np.nan)
    try:
        geometry = setup.geometry(shape) if setup.lens and len(ranges) else None
    except InputError:  # the calibration does not fit, which the pipeline reports
        return ranges
    if geometry is None:
        return ranges
    lens, mount = geometry
    xyxy = setup.view.to_picture(truth.xyxy.astype(np.float32), shape)
    left, _, right, bottom = xyxy.T.astype(float)
    rays = lens.rays(np.column_stack([(left + right) / 2, bottom])) @ mount.optical_to_level.T
    forward, sideways, up = rays.T
    ranges[:] = np.inf
    np.divide(mount.height * np.hypot(forward, sideways), -up, ranges, where=up < 0)
    airborne = set(map(canonical, setup.mount.airborne_classes))
    ranges[[label in airborne for label in truth.labels]] = np.nan
    return ranges
