"""The numbers that turn the one network definition into a particular size and variant."""

from dataclasses import dataclass
from typing import Literal

STRIDES = (8, 16, 32)
PADDING_GREY = 128  # the network sees it as zero
GREY_SCALE = 1 / 64

# Every activation is clipped here, so one fixed int8 scale fits all layers without calibration.
ACTIVATION_CEILING = 6.0

# The distances, in strides, that a box side is a distribution over. They are dense near zero and
# start below it, because a tiny object may not cover the grid point that predicts it.
SIDE_BINS = (-1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 7.5, 9, 11, 13, 16)


@dataclass(frozen=True)
class Shape:
    """Channel counts, listed from the finest stride to the coarsest, and the causal switches."""

    stem: int
    backbone: tuple[int, int, int, int]
    neck: tuple[int, int, int]
    head_inputs: tuple[int, int, int]
    box_head: int
    class_head: int
    attention: bool = True
    # "plain" is the ablation's control: ordinary convolutions that cost what CI costs.
    intervention: Literal["causal", "plain", "none"] = "causal"
    input_size: int = 640  # frames are scaled to this longer side, in training and after it

    @property
    def dictionary_width(self) -> int:
        return self.head_inputs[0]


SHAPES = {
    "paper": Shape(32, (64, 128, 256, 512), (64, 128, 256), (128, 256, 512), 64, 128),
    "edge": Shape(16, (32, 64, 96, 64), (64, 64, 64), (32, 64, 48), 32, 32),
}
