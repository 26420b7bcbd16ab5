"""The numbers that turn the one network definition into a particular size and variant."""

from dataclasses import dataclass
from typing import Literal

BACKBONE_STRIDES = (4, 8, 16, 32)
CELL = BACKBONE_STRIDES[-1]  # the sides of the network's input are multiples of this
PADDING_GREY = 128  # the network sees it as zero
GREY_SCALE = 1 / 64

# Every activation is clipped here, so one fixed int8 scale fits all layers without calibration.
ACTIVATION_CEILING = 6.0

# They are dense near zero and start below it, because a tiny object may not cover the grid point
# that predicts it.
_SIDE_BINS = (-1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 7.5, 9, 11, 13, 16)


@dataclass(frozen=True)
class Architecture:
    """Channel counts, listed from the finest stride to the coarsest, and the causal switches."""

    stem: int
    backbone: tuple[int, int, int, int]
    neck: tuple[int, ...]  # one for each of `strides`
    head_inputs: tuple[int, ...]  # likewise
    box_head: int
    class_head: int
    attention: bool = True
    # "plain" is the ablation's control: ordinary convolutions that cost what CI costs.
    intervention: Literal["causal", "plain", "none"] = "causal"
    input_size: int = 640  # frames are scaled about this longer side, in training and after it
    bands: bool = True  # whether a frame may be searched in bands, or only whole
    backbone_type: Literal["elan", "resnet50"] = "elan"
    strides: tuple[int, ...] = (8, 16, 32)  # of the heads; the last few of BACKBONE_STRIDES
    # The distances, in strides, that a box's side is a distribution over.
    side_bins: tuple[float, ...] = _SIDE_BINS

    @property
    def dictionary_width(self) -> int:
        return self.head_inputs[0]


ARCHITECTURES = {
    "edge": Architecture(
        stem=16,
        backbone=(32, 64, 96, 64),
        neck=(64, 64, 64),
        head_inputs=(32, 64, 48),
        box_head=32,
        class_head=32,
    ),
    "paper": Architecture(
        stem=32,
        backbone=(64, 128, 256, 512),
        neck=(64, 128, 256),
        head_inputs=(128, 256, 512),
        box_head=64,
        class_head=128,
    ),
    "large": Architecture(
        stem=64,
        backbone=(256, 512, 1024, 256),
        neck=(128, 128, 128),
        head_inputs=(128, 128, 128),
        box_head=64,
        class_head=128,
        input_size=960,
        backbone_type="resnet50",
    ),
}
