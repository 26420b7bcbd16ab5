"""YOLOv7-tiny's building blocks. Feature maps are (batch, channels, rows, columns)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Conv(nn.Module):
    """Concatenate the inputs, then convolution, batch norm and ReLU6."""

    def __init__(
        self,
        inputs: int | Sequence[int],
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        dilation: int = 1,
        activate: bool = True,
        normalise: bool = True,
    ) -> None:
        super().__init__()
        self.input_widths = [inputs] if isinstance(inputs, int) else list(inputs)
        padding = dilation * (kernel // 2)
        self.conv = nn.Conv2d(
            sum(self.input_widths), outputs, kernel, stride, padding, dilation, bias=not normalise
        )
        self.norm: nn.Module = nn.Identity()
        if normalise:
            self.norm = nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03)
        self.activation = nn.ReLU6(inplace=True) if activate else nn.Identity()

    def forward(self, *inputs: Tensor) -> Tensor:
        x = torch.cat(inputs, 1) if len(inputs) > 1 else inputs[0]
        return self.activation(self.norm(self.conv(x)))


class Elan(nn.Module):
    """Efficient layer aggregation: merges paths of depth one, two and three."""

    def __init__(self, inputs: int | Sequence[int], outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.bypass = Conv(inputs, half)
        self.enter = Conv(inputs, half)
        self.first = Conv(half, half, 3)
        self.second = Conv(half, half, 3)
        self.merge = Conv([half] * 4, outputs)

    def forward(self, *inputs: Tensor) -> Tensor:
        x = torch.cat(inputs, 1) if len(inputs) > 1 else inputs[0]
        entered = self.enter(x)
        first = self.first(entered)
        return self.merge(self.bypass(x), entered, first, self.second(first))


class Downsample(nn.Module):
    """YOLOv7's MP block: half the channels by pooling, half by a strided convolution."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.output_widths = [half, half]
        self.pooled = nn.Sequential(nn.MaxPool2d(2), Conv(channels, half))
        self.strided = nn.Sequential(Conv(channels, half), Conv(half, half, 3, stride=2))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.pooled(x), self.strided(x)


class PyramidPooling(nn.Module):
    """SPP. Three chained 5x5 pools equal parallel pools of 5, 9 and 13."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.bypass = Conv(inputs, outputs)
        self.enter = Conv(inputs, outputs)
        self.reduce = Conv([outputs] * 4, outputs)
        self.merge = Conv([outputs] * 2, outputs)

    def forward(self, x: Tensor) -> Tensor:
        pyramid = [self.enter(x)]
        for _ in range(3):
            pyramid.append(F.max_pool2d(pyramid[-1], 5, stride=1, padding=2))
        return self.merge(self.bypass(x), self.reduce(*pyramid))
