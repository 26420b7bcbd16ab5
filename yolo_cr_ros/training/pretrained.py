"""Starts the ResNet-50 backbone from DETR's, which has learned to detect on COCO."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from yolo_cr_ros.errors import InputError, one_line, require
from yolo_cr_ros.model.architecture import ACTIVATION_CEILING, GREY_SCALE, PADDING_GREY
from yolo_cr_ros.model.backbones import ResNetBackbone
from yolo_cr_ros.model.blocks import Conv

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

_DETR_PREFIX = "model.backbone.conv_encoder.model."
_NORM_EPSILON = 1e-5
_CLIPPED_SHARE = 2e-5  # of the activations; further training makes up for them


@torch.no_grad()
def load_pretrained(backbone: ResNetBackbone, source: str, canvases: Tensor) -> None:
    """`source` is a Hugging Face name, or a folder or file of safetensors.

    `canvases`, (N, 1, rows, columns) in 0..255, show how large the activations get.
    """
    try:
        tensors = load_file(_weights_file(source))
        _copy(backbone, {name.removeprefix(_DETR_PREFIX): t.float() for name, t in tensors.items()})
    except (OSError, SafetensorError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot load a ResNet-50 from {source}: {one_line(error)}") from None
    _fit_under_ceiling(backbone, (canvases - PADDING_GREY) * GREY_SCALE)


def _weights_file(source: str) -> Path:
    path = Path(source).expanduser()
    if path.exists():
        return path / "model.safetensors" if path.is_dir() else path
    require("a pretrained start", "resnet", "huggingface_hub")
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(source, "model.safetensors"))


def _copy(backbone: ResNetBackbone, tensors: dict[str, Tensor]) -> None:
    def folded(conv: str, norm: str) -> dict[str, Tensor]:
        gain = tensors[f"{norm}.weight"] / (tensors[f"{norm}.running_var"] + _NORM_EPSILON).sqrt()
        return {
            "weight": tensors[f"{conv}.weight"] * gain[:, None, None, None],
            "bias": tensors[f"{norm}.bias"] - gain * tensors[f"{norm}.running_mean"],
        }

    backbone.stem.conv.load_state_dict(_for_grey(**folded("conv1", "bn1")))
    for layer, stage in enumerate(_stages(backbone), start=1):
        for number, block in enumerate(stage):
            name = f"layer{layer}.{number}"
            for index, part in enumerate((block.reduce, block.spatial, block.expand), start=1):
                part.conv.load_state_dict(folded(f"{name}.conv{index}", f"{name}.bn{index}"))
        name = f"layer{layer}.0.downsample"
        stage[0].shortcut.conv.load_state_dict(folded(f"{name}.0", f"{name}.1"))


def _for_grey(weight: Tensor, bias: Tensor) -> dict[str, Tensor]:
    """The first layer, for our one channel in place of three that ImageNet's statistics scale."""
    mean = torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1)
    std = torch.tensor(IMAGENET_STD).view(1, 3, 1, 1)
    return {
        "weight": (weight / (std * 255 * GREY_SCALE)).sum(1, keepdim=True),
        "bias": bias + (weight * (PADDING_GREY / 255 - mean) / std).sum((1, 2, 3)),
    }


def _fit_under_ceiling(backbone: ResNetBackbone, x: Tensor) -> None:
    """ResNet's ReLU is unbounded, and ours clips.

    A ReLU passes any positive factor through, so each layer's output can be scaled to fit and the
    next layer's kernel scaled back. The blocks of a stage are summed, so they share one factor.
    """
    x, factor = _fit(backbone.stem, x, 1.0)
    x = F.max_pool2d(x, 3, stride=2, padding=1)
    for stage in _stages(backbone):
        stage_input_factor = factor
        inner_factors = []
        peak = 0.0
        for block in stage:
            inner, inner_factor = _fit(block.reduce, x, 1.0)
            inner, inner_factor = _fit(block.spatial, inner, inner_factor)
            inner_factors.append(inner_factor)
            x = F.relu(block.expand(inner) + block.shortcut(x))
            peak = max(peak, _peak(x))
        factor = ACTIVATION_CEILING / peak
        _rescale(stage[0].shortcut, stage_input_factor, factor)
        for number, block in enumerate(stage):
            _rescale(block.reduce, factor if number else stage_input_factor, 1.0)
            _rescale(block.expand, inner_factors[number], factor)


def _fit(layer: Conv, x: Tensor, input_factor: float) -> tuple[Tensor, float]:
    """Scale `layer` to the ceiling. Return its output as it was before, and the factor."""
    output = F.relu(layer.conv(x))
    factor = ACTIVATION_CEILING / _peak(output)
    _rescale(layer, input_factor, factor)
    return output, factor


def _rescale(layer: Conv, input_factor: float, output_factor: float) -> None:
    assert layer.conv.bias is not None
    layer.conv.weight.mul_(output_factor / input_factor)
    layer.conv.bias.mul_(output_factor)


def _peak(activations: Tensor) -> float:
    clipped = int(activations.numel() * _CLIPPED_SHARE) + 1
    return max(activations.flatten().topk(clipped).values[-1].item(), 1e-6)


def _stages(backbone: ResNetBackbone) -> list[Any]:
    return [backbone.stage2, backbone.stage3, backbone.stage4]
