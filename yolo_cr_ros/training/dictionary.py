"""Builds a confounder dictionary from a data set."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from yolo_cr_ros.datasets.frames import Dataset
from yolo_cr_ros.errors import InputError, one_line, require
from yolo_cr_ros.model.architecture import ARCHITECTURES, PADDING_GREY
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.dictionary import Dictionary
from yolo_cr_ros.model.loading import build_network
from yolo_cr_ros.thermal.images import read_image, resize
from yolo_cr_ros.thermal.rendering import to_grey
from yolo_cr_ros.training.augment.mosaic import CELL
from yolo_cr_ros.training.confounders import ClassMeans, pool_boxes

log = logging.getLogger(__name__)

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Extractor(NamedTuple):
    name: str
    features: Callable[[Tensor], Tensor]  # (1, 1, rows, columns) in 0..255 -> a feature map
    stride: int
    width: int


def detector_extractor(checkpoint: Checkpoint) -> Extractor:
    network, width = build_network(checkpoint), checkpoint.architecture.dictionary_width
    return Extractor(
        "detector",
        lambda grey: network(grey).fine_features,
        ARCHITECTURES["edge"].strides[0],
        width,
    )


def resnet_extractor(model: str, width: int) -> Extractor:
    """The stage that Mask R-CNN's C4 form pools from, through a fixed random projection."""
    require("the resnet50 extractor", "resnet", "transformers")
    from transformers import ResNetModel

    try:
        resnet = ResNetModel.from_pretrained(model, use_safetensors=True).eval()
    except OSError as error:
        raise InputError(f"cannot load {model}: {one_line(error)}") from None
    stages = torch.nn.Sequential(resnet.embedder, *resnet.encoder.stages[:3])
    size = (width, resnet.config.hidden_sizes[2], 1, 1)
    projection = torch.tensor(np.random.default_rng(0).standard_normal(size, np.float32))
    mean, std = (
        torch.tensor(values).view(1, 3, 1, 1) for values in (_IMAGENET_MEAN, _IMAGENET_STD)
    )
    return Extractor(
        "resnet50", lambda grey: F.conv2d(stages((grey / 255 - mean) / std), projection), 16, width
    )


@torch.no_grad()
def build_dictionary(
    dataset: Dataset,
    classes: tuple[str, ...],
    extractor: Extractor,
    input_size: int,
    old: Dictionary | None = None,
) -> Dictionary:
    """A class that the data lacks keeps its entry of `old`, if that is of the same kind."""
    means = ClassMeans(len(classes), extractor.width)
    for frame in tqdm(dataset.frames, "pooling", unit="frame", disable=None):
        known = [index for index, label in enumerate(frame.truth.labels) if label in classes]
        if not known:
            continue
        try:
            grey = to_grey(read_image(frame.path))
        except InputError:
            dataset.problems["corrupt images"] += 1
            continue
        scale = input_size / max(grey.shape)
        grey = resize(grey, scale)
        padded = np.pad(
            grey, [(0, -side % CELL) for side in grey.shape], constant_values=PADDING_GREY
        )
        features = extractor.features(torch.tensor(padded, dtype=torch.float32)[None, None])
        xyxy = torch.tensor(frame.truth.xyxy[known] * scale)
        pooled = pool_boxes(
            features, extractor.stride, torch.zeros(len(known), dtype=torch.long), xyxy
        )
        means.add(pooled, torch.tensor([classes.index(frame.truth.labels[i]) for i in known]))
    if not means.counts.any():
        raise InputError(f"the data has no box of the classes {', '.join(classes)}")
    entries = means.entries()
    if absent := ", ".join(np.compress(means.counts == 0, classes)):
        if old and old.extractor == extractor.name:
            entries = means.entries_beside(torch.tensor(old.entries))
            log.info("the data has no %s, so those entries stay as they were", absent)
        else:
            log.warning("the data has no %s, so those entries are zero", absent)
    return Dictionary(classes, entries.numpy(), extractor.name)
