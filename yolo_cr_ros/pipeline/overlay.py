"""Draws detections on the frame that the network saw."""

import zlib

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.pipeline.observation import Observation

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FAULT_COLOUR = (60, 60, 255)
_COLOURS = {
    "person": (70, 90, 255),
    "car": (255, 200, 40),
    "light": (40, 230, 255),
    "sign": (90, 240, 90),
}
_OTHER_COLOURS = ((255, 110, 220), (0, 160, 255), (200, 255, 150), (255, 150, 150))


def class_colour(label: str) -> tuple[int, int, int]:
    """Blue, green, red."""
    return _COLOURS.get(label) or _OTHER_COLOURS[zlib.crc32(label.encode()) % len(_OTHER_COLOURS)]


def draw_overlay(observation: Observation) -> NDArray[np.uint8]:
    canvas = cv2.cvtColor(observation.grey, cv2.COLOR_GRAY2BGR)
    size = max(0.28, canvas.shape[1] / 1800)
    for xyxy, score, label, track in reversed(list(observation.detections.rows())):
        left, top, right, bottom = map(round, xyxy)
        colour = class_colour(label)
        cv2.rectangle(canvas, (left, top), (right - 1, bottom - 1), colour)
        caption = f"{label} {score:.2f}" if track is None else f"{label} {track} {score:.2f}"
        cv2.putText(canvas, caption, (left, max(top - 3, 9)), _FONT, size, colour, 1, cv2.LINE_AA)
    if observation.fault:
        cv2.putText(canvas, observation.fault, (4, 20), _FONT, 1.5 * size, _FAULT_COLOUR)
    return canvas
