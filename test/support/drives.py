"""Simulated drives: exact geometry in, a detector's noisy boxes out."""

import math
from typing import NamedTuple

import numpy as np

from yolo_cr_ros import Detections, Tracker

K = np.array([[640.0, 0, 319.5], [0, 640, 255.5], [0, 0, 1]])
SIZE = (640, 512)
CAMERA_HEIGHT = 1.65


class Thing(NamedTuple):
    """Where something stands, in metres ahead and left of the camera."""

    ahead: float
    left: float = 0.0
    height: float = 1.75
    label: str = "person"
    score: float = 0.9


def box_of(thing, pitch=0.0, camera_height=CAMERA_HEIGHT):
    """The whole box, even where it leaves the picture."""
    half_width = 0.9 if thing.label == "car" else 0.18 * thing.height
    cos, sin = math.cos(pitch), math.sin(pitch)
    points = [
        (-thing.left + side, down * cos - thing.ahead * sin, down * sin + thing.ahead * cos)
        for side in (-half_width, half_width)
        for down in (camera_height, camera_height - thing.height)
    ]
    projected = np.array(points) @ K.T
    pixels = projected[:, :2] / projected[:, 2:] + 0.5
    return np.concatenate([pixels.min(0), pixels.max(0)])


def drive(scene, seconds, rate=30, pitch=lambda t: 0.0, seed=0, noise=1.0, ego=None, **camera):
    """Yields the time, the things of `scene(time)` and the tracks, for each frame.

    Each edge of a box is off by 0.7 pixels and 1.5% of its height, times `noise`.
    """
    rng = np.random.default_rng(seed)
    height = camera.setdefault("camera_height", CAMERA_HEIGHT)
    tracker = Tracker(K, SIZE, **camera)
    for frame in range(round(seconds * rate)):
        time = frame / rate
        things = scene(time)
        angle = pitch(time) + camera.get("camera_pitch", 0.0)
        boxes = np.reshape([box_of(thing, angle, height) for thing in things], (-1, 4))
        sigmas = noise * np.hypot(0.7, 0.015 * (boxes[:, 3:] - boxes[:, 1:2]))
        boxes = (boxes + sigmas * rng.standard_normal(boxes.shape)).clip(0, SIZE * 2)
        found = Detections(boxes, [t.score for t in things], [t.label for t in things])
        yield time, things, tracker.update(found, round(time * 1e9), ego and ego(time))
