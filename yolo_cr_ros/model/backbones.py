"""The two backbones. Each gives a feature map for strides 4, 8, 16 and 32."""

from torch import Tensor, nn
from torch.nn import functional as F

from yolo_cr_ros.model.architecture import Architecture
from yolo_cr_ros.model.blocks import Conv, Downsample, Elan

_RESNET50_BLOCKS = (3, 4, 6)


class Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.downsample = Downsample(inputs)
        self.elan = Elan(self.downsample.output_widths, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.elan(*self.downsample(x))


class ElanBackbone(nn.Module):
    """YOLOv7-tiny's own."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        c2, c3, c4, c5 = architecture.backbone
        self.stem = nn.Sequential(
            Conv(1, architecture.stem, 3, stride=2),
            Conv(architecture.stem, c2, 3, stride=2),
            Elan(c2, c2),
        )
        self.stage3 = Stage(c2, c3)
        self.stage4 = Stage(c3, c4)
        self.stage5 = Stage(c4, c5)

    def forward(self, x: Tensor) -> list[Tensor]:
        c2 = self.stem(x)
        c3 = self.stage3(c2)
        c4 = self.stage4(c3)
        return [c2, c3, c4, self.stage5(c4)]


class Bottleneck(nn.Module):
    """ResNet's residual block. Its batch norms are folded in when it is imported."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        width = outputs // 4
        self.reduce = Conv(inputs, width, normalise=False)
        self.spatial = Conv(width, width, 3, stride, normalise=False)
        self.expand = Conv(width, outputs, activate=False, normalise=False)
        self.shortcut: nn.Module = nn.Identity()
        if inputs != outputs:
            self.shortcut = Conv(inputs, outputs, 1, stride, activate=False, normalise=False)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu6(self.expand(self.spatial(self.reduce(x))) + self.shortcut(x))


class ResNetBackbone(nn.Module):
    """ResNet-50 up to stride 16. Its last stage would double the file, so an ELAN stands in."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        c2, c3, c4, c5 = architecture.backbone
        self.stem = Conv(1, architecture.stem, 7, stride=2, normalise=False)
        self.stage2 = _bottlenecks(architecture.stem, c2, _RESNET50_BLOCKS[0], stride=1)
        self.stage3 = _bottlenecks(c2, c3, _RESNET50_BLOCKS[1], stride=2)
        self.stage4 = _bottlenecks(c3, c4, _RESNET50_BLOCKS[2], stride=2)
        self.stage5 = nn.Sequential(Conv(c4, c5), Stage(c5, c5))

    def forward(self, x: Tensor) -> list[Tensor]:
        c2 = self.stage2(F.max_pool2d(self.stem(x), 3, stride=2, padding=1))
        c3 = self.stage3(c2)
        c4 = self.stage4(c3)
        return [c2, c3, c4, self.stage5(c4)]


def _bottlenecks(inputs: int, outputs: int, count: int, stride: int) -> nn.Sequential:
    first = Bottleneck(inputs, outputs, stride)
    return nn.Sequential(first, *(Bottleneck(outputs, outputs) for _ in range(count - 1)))


BACKBONES = {"elan": ElanBackbone, "resnet50": ResNetBackbone}
