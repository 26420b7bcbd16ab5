"""Draws tracks and detections on the frame that the network saw."""

import cv2
import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.pipeline.captions import captions_of, class_colour, lay_out
from yolo_cr_ros.pipeline.observation import Observation

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FAULT_COLOUR = (60, 60, 255)
_WARNING_COLOUR = (0, 200, 255)
_BACKING = (20, 20, 20)
_MARGIN = 2  # pixels around a label's text


def draw_overlay(observation: Observation) -> NDArray[np.uint8]:
    """A BGR picture. A track that is carried through a gap has a grey box."""
    canvas = cv2.cvtColor(observation.grey, cv2.COLOR_GRAY2BGR)
    rows, columns = observation.grey.shape
    size = max(0.3, columns / 1600)
    (_, ascent), descent = cv2.getTextSize("Tg", _FONT, size, 1)

    captions = captions_of(observation)
    widths = [cv2.getTextSize(each.text, _FONT, size, 1)[0][0] + 2 * _MARGIN for each in captions]
    height = ascent + descent + _MARGIN
    places = lay_out([each.xyxy for each in captions], widths, height, (0, 0, columns, rows))

    # All lines first, so that none crosses a label.
    for caption, place in zip(captions, places, strict=True):
        left, top, right, bottom = map(round, caption.xyxy)
        colour = class_colour(caption.label) if caption.measured else (190, 190, 190)
        cv2.rectangle(canvas, (left, top), (right - 1, bottom - 1), colour)
        if place:
            cv2.line(canvas, (left, top), (left, round(place[3])), colour)
    for caption, place in zip(captions, places, strict=True):
        if place:
            left, top, right, bottom = map(round, place)
            cv2.rectangle(canvas, (left, top), (right - 1, bottom - 1), _BACKING, cv2.FILLED)
            origin = (left + _MARGIN, top + ascent + _MARGIN // 2)
            colour = class_colour(caption.label)
            cv2.putText(canvas, caption.text, origin, _FONT, size, colour, 1, cv2.LINE_AA)

    if observation.fault:
        cv2.putText(canvas, observation.fault, (4, 20), _FONT, 1.3 * size, _FAULT_COLOUR)
    elif observation.warning:
        cv2.putText(canvas, observation.warning, (4, 20), _FONT, size, _WARNING_COLOUR)
    return canvas
