"""Builds a confounder dictionary from a data set."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.datasets.frames import Dataset
from yolo_cr_ros.errors import InputError, one_line, require
from yolo_cr_ros.model.architecture import CELL, PADDING_GREY
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.dictionary import OWN_FEATURES, Dictionary
from yolo_cr_ros.model.loading import build_network
from yolo_cr_ros.thermal.images import read_image, resize
from yolo_cr_ros.thermal.rendering import to_grey
from yolo_cr_ros.training.confounders import ClassMeans, pool_boxes
from yolo_cr_ros.training.pretrained import IMAGENET_MEAN, IMAGENET_STD

log = logging.getLogger(__name__)


class Extractor(NamedTuple):
    name: str
    features: Callable[[Tensor], Tensor]  # (1, 1, rows, columns) in 0..255 -> a feature map
    stride: int
    width: int
    made_for: str | None = None  # the checkpoint whose features these are


def detector_extractor(checkpoint: Checkpoint) -> Extractor:
    network = build_network(checkpoint)
    return Extractor(
        OWN_FEATURES,
        lambda grey: network(grey).fine_features,
        checkpoint.architecture.strides[0],
        checkpoint.architecture.dictionary_width,
        checkpoint.weights_digest(),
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
    mean = torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1)
    std = torch.tensor(IMAGENET_STD).view(1, 3, 1, 1)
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
    names = [canonical(name) for name in classes]  # as the labels have them
    for frame in tqdm(dataset.frames, "pooling", unit="frame", disable=None):
        known = [index for index, label in enumerate(frame.truth.labels) if label in names]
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
        means.add(pooled, torch.tensor([names.index(frame.truth.labels[i]) for i in known]))
    if not means.counts.any():
        raise InputError(f"the data has no box of the classes {', '.join(classes)}")
    entries = means.entries()
    if absent := ", ".join(np.compress(means.counts == 0, classes)):
        if old and old.extractor == extractor.name:
            entries = means.entries_beside(torch.tensor(old.entries))
            if means.counts.count_nonzero() == 1:
                log.warning("entries say how classes differ, so data of one class changes none")
            else:
                log.info("the data has no %s, so those entries stay as they were", absent)
        else:
            log.warning("the data has no %s, so those entries are zero", absent)
    return Dictionary(classes, entries.numpy(), extractor.name, extractor.made_for)
