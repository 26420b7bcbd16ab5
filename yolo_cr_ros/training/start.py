"""The network that a run starts with."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.backbones import ResNetBackbone
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.dictionary import OWN_FEATURES, Dictionary
from yolo_cr_ros.model.growing import inherit
from yolo_cr_ros.model.loading import build_network, dictionary_entries
from yolo_cr_ros.model.network import Network
from yolo_cr_ros.training.augment.mosaic import Mosaics
from yolo_cr_ros.training.loader import load_batches
from yolo_cr_ros.training.loss import DetectionLoss
from yolo_cr_ros.training.plan import Plan
from yolo_cr_ros.training.pretrained import load_pretrained
from yolo_cr_ros.training.pruning import common_part, pruned
from yolo_cr_ros.training.replay import on_device

log = logging.getLogger(__name__)

_CANVASES_TO_MEASURE = 4
_CANVASES_TO_PRUNE_BY = 32


def classes_to_learn(plan: Plan, box_counts: Counter[str]) -> tuple[str, ...]:
    """The parent's, then the teacher's, then the data's own, commonest first."""
    models = [model for model in (plan.parent, plan.teacher) if model]
    inherited = [canonical(name) for model in models for name in model.classes]
    classes = tuple(dict.fromkeys([*inherited, *(name for name, _ in box_counts.most_common())]))
    if not box_counts and not plan.teacher:
        raise InputError("the training data has no readable frame with a box")
    if inherited and (new := [name for name in classes if name not in inherited]):
        log.info("new classes: %s; --class-map gives them other names", ", ".join(new))
    return classes


def starting_network(plan: Plan, mosaics: Mosaics) -> tuple[Network, str]:
    """The network, and the name of the extractor that its dictionary comes from."""
    classes = tuple(mosaics.pool.classes)
    torch.manual_seed(plan.options.seed)
    network = Network(plan.architecture, len(classes))
    extractor = OWN_FEATURES
    if plan.parent:
        _inherit_from(plan.parent, network, mosaics)
        if plan.parent.dictionary:
            extractor = plan.parent.dictionary.extractor
    if plan.pretrained and isinstance(network.backbone, ResNetBackbone):
        rng = np.random.default_rng(plan.options.seed)
        canvases = np.stack([mosaics.draw(rng).grey for _ in range(_CANVASES_TO_MEASURE)])
        load_pretrained(network.backbone, plan.pretrained, torch.tensor(canvases).float()[:, None])
    if plan.options.dictionary and plan.architecture.intervention == "causal":
        width = plan.architecture.dictionary_width
        fixed = Dictionary.load(Path(plan.options.dictionary), classes, width)
        dictionary_entries(network).copy_(torch.from_numpy(fixed.entries))
        extractor = fixed.extractor
    return network, extractor


def _inherit_from(parent: Checkpoint, network: Network, mosaics: Mosaics) -> None:
    """The parent is pruned where it is wider than `network`, and grown where it is narrower."""
    classes = mosaics.pool.classes
    narrower = common_part(parent.architecture, network.architecture)
    source = Network(parent.architecture, len(classes)).eval()
    inherit(source, classes, build_network(parent), [canonical(name) for name in parent.classes])
    if narrower != parent.architecture:
        source = pruned(source, narrower, _losses(source, mosaics))
    inherit(network, classes, source, classes)


def _losses(network: Network, mosaics: Mosaics) -> Iterator[torch.Tensor]:
    loss = DetectionLoss(network.architecture, mosaics.recipe)
    batches = load_batches(mosaics, seed=0, slots=range(1), first_step=0, workers=0)
    for arrays in islice(batches, _CANVASES_TO_PRUNE_BY):
        batch = on_device(arrays, torch.device("cpu"))
        yield torch.stack(list(loss(network(batch.grey.float()), batch).values())).sum()
