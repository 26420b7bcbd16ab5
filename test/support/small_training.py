"""Recipes and pools that are quick enough for tests."""

from dataclasses import fields, replace

import cv2
from samples import TINY

from yolo_cr_ros.datasets.frames import Frame
from yolo_cr_ros.io.truth import Truth
from yolo_cr_ros.training.augment.pool import FrameGroup, Pool
from yolo_cr_ros.training.recipe import RECIPES, Looks

PLAIN_LOOKS = Looks(*[0.0] * len(fields(Looks)))


def small(recipe="default", canvas=(96, 128), **changes):
    tiling = replace(RECIPES[recipe].tiling, canvas=canvas, grids=((1, 1),))
    return replace(RECIPES[recipe], tiling=tiling, batch=2, gpu_batch=None, **changes)


QUICK = {"recipe": small(), "shape": TINY, "steps": 6, "held_out": 0}


def group_of(path, image, boxes, labelled=(), share=None):
    cv2.imwrite(str(path), image)
    return FrameGroup([Frame(path, Truth.of(boxes), frozenset(labelled))], [image.shape], share)


def pool_of(*groups, classes=("car", "sign"), input_size=640, cache_bytes=10**7):
    return Pool(groups, classes, input_size, cache_bytes)
