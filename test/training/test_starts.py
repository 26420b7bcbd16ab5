"""Runs that start from a pretrained backbone, or from a wider network."""

from dataclasses import replace

import pytest
import torch
from safetensors.torch import save_file
from small_training import QUICK

from yolo_cr_ros import InputError
from yolo_cr_ros.model.architecture import ARCHITECTURES
from yolo_cr_ros.model.backbones import ResNetBackbone
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.growing import inherit
from yolo_cr_ros.model.loading import build_network
from yolo_cr_ros.model.network import Network
from yolo_cr_ros.training.interface import train
from yolo_cr_ros.training.pretrained import IMAGENET_MEAN, IMAGENET_STD, load_pretrained
from yolo_cr_ros.training.pruning import pruned

NARROW_RESNET = replace(ARCHITECTURES["large"], stem=8, backbone=(32, 64, 128, 16))


def detr_name(name):
    """From transformers' ResNet to the names in DETR's file."""
    name = name.replace("embedder.embedder.convolution", "conv1")
    name = name.replace("embedder.embedder.normalization", "bn1")
    for index in range(3):
        name = name.replace(f"encoder.stages.{index}.layers", f"layer{index + 1}")
        name = name.replace(f"layer.{index}.convolution", f"conv{index + 1}")
        name = name.replace(f"layer.{index}.normalization", f"bn{index + 1}")
    name = name.replace("shortcut.convolution", "downsample.0")
    return "model.backbone.conv_encoder.model." + name.replace(
        "shortcut.normalization", "downsample.1"
    )


@torch.no_grad()
def test_an_imported_resnet_gives_the_features_of_the_original(tmp_path):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[32, 64, 128, 8])
    original = transformers.ResNetModel(config)
    grey = torch.rand(4, 1, 128, 128) * 255
    mean, std = (torch.tensor(v).view(1, 3, 1, 1) for v in (IMAGENET_MEAN, IMAGENET_STD))
    # Ours pads with mid-grey, so the original is given that border.
    original.embedder.embedder.convolution.padding = (0, 0)
    colour = (torch.nn.functional.pad(grey, [3] * 4, value=128) / 255 - mean) / std
    for _ in range(30):  # gives the batch norms statistics
        original(colour)
    expected = original.eval()(colour, output_hidden_states=True).hidden_states[3]
    save_file({detr_name(k): v for k, v in original.state_dict().items()}, tmp_path / "detr")

    backbone = ResNetBackbone(NARROW_RESNET).eval()
    load_pretrained(backbone, str(tmp_path / "detr"), grey)
    features = backbone((grey - 128) / 64)[2]
    assert features.max() == pytest.approx(6, abs=0.5)
    both = torch.stack([features.flatten(), expected.flatten()])
    assert torch.corrcoef(both)[0, 1] > 0.99  # the largest values are clipped


def test_another_file_is_no_resnet(tmp_path):
    save_file({"weight": torch.ones(1)}, tmp_path / "other")
    with pytest.raises(InputError, match="cannot load a ResNet-50"):
        load_pretrained(ResNetBackbone(NARROW_RESNET), str(tmp_path / "other"), torch.zeros(1))


def test_pruning_drops_the_channels_that_nothing_reads(detector):
    pytest.importorskip("torch_pruning")
    torch.manual_seed(0)
    classes = detector.checkpoint.classes
    narrow = build_network(detector.checkpoint)
    wide = Network(ARCHITECTURES["paper"], len(classes)).eval()
    inherit(wide, classes, narrow, classes)
    grey = torch.rand(2, 1, 128, 128) * 255
    losses = (sum(part.square().mean() for part in wide(one[None])[:2]) for one in grey)
    result = pruned(wide, narrow.architecture, losses)
    torch.testing.assert_close(result(grey)[:2], narrow(grey)[:2], atol=2e-3, rtol=1e-3)


def test_a_narrower_shape_prunes_the_checkpoint(coco_folder, tmp_path):
    pytest.importorskip("torch_pruning")
    result = Checkpoint.load(train(coco_folder, tmp_path, checkpoint="edge", **QUICK))
    assert result.architecture == QUICK["shape"]
    assert result.training["started_from"]["step"] > 1000


def test_another_backbone_cannot_be_inherited(coco_folder, tmp_path):
    with pytest.raises(InputError, match="--teacher"):
        train(coco_folder, tmp_path, checkpoint="edge", **QUICK | {"shape": NARROW_RESNET})
