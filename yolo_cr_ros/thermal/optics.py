"""The former name of `FieldOfView`."""

from yolo_cr_ros.thermal.view import FieldOfView

Optics = FieldOfView
