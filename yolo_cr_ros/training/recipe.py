"""Every number that decides how a run trains, apart from its data and its length."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Tiling:
    """How a canvas is put together from crops. Shares are of tiles unless they say otherwise."""

    canvas: tuple[int, int] = (512, 640)  # rows and columns, at an input size of 640
    grids: tuple[tuple[int, int], ...] = (
        (4, 4), (4, 4), (4, 3), (4, 3), (4, 2), (3, 3), (3, 3), (3, 2), (2, 2), (2, 2),
        (1, 2), (1, 1), (1, 1),
    )  # fmt: skip
    # Relative to the input size, and a little beyond the scales of a canvas and of a band.
    zooms: tuple[float, float] = (0.5, 1.43)
    aspect_jitter: float = 0.12
    object_share: float = 0.8  # tiles around an object; the rest show any part of a frame
    close_up_share: float = 0.55  # of tiles as tall as the canvas, and fewer of lower ones
    close_up_heights: tuple[float, float] = (0.5, 1.45)  # of the object, in tile heights
    close_up_most_zoom: float = 12.0
    empty_close_up_share: float = 0.15  # of close-ups, so that blur is no sign of an object
    pastes_a_megapixel: float = 90.0  # in disguised tiles


@dataclass(frozen=True)
class Looks:
    """The share of tiles that gets each change of appearance."""

    crowd: float = 0.25  # added people, no warmer than the street
    disguise: float = 0.5  # pasted objects, and the five changes that follow
    clutter: float = 0.3
    levelled: float = 0.2
    bent_curve: float = 0.4
    folded_curve: float = 0.08
    inverted: float = 0.15
    other_rendering: float = 0.2
    blur: float = 0.12
    small_sensor: float = 0.06
    sharpening: float = 0.24
    few_levels: float = 0.05
    noise: float = 0.25
    stripes: float = 0.08
    stuck_pixels: float = 0.05
    text: float = 0.08
    scg: float = 0.25  # of canvases


@dataclass(frozen=True)
class FineTuning:
    """Adapts a checkpoint to new frames, and keeps what it knows of all others.

    The batch norms' statistics and the dictionary stay as they are, the parent teaches the classes
    that the data does not label, and every weight is drawn back towards the parent's.
    """

    rate_share: float = 1 / 6  # of the recipe's learning rate
    # Each step undoes this share of a weight's drift, times the learning rate. Steps have a fixed
    # size, so this bounds the drift however long the run.
    pull_to_parent: float = 100.0


@dataclass(frozen=True)
class Recipe:
    architecture: str = "edge"
    tiling: Tiling = Tiling()
    looks: Looks = Looks()
    held_out_share: float = 0.07

    epochs: int = 100
    batch: int = 4  # canvases a step, over all processes
    gpu_batch: int | None = 32  # the default in place of `batch`, on a GPU with room for it

    optimiser: Literal["muon", "sgd"] = "muon"
    learning_rate: float = 0.012
    adam_rate_share: float = 0.25  # for norms, biases, and the first and last layers
    # For pretrained kernels, which step in proportion to their own size.
    pretrained_rate_share: float = 0.4
    momentum: float = 0.9
    weight_decay: float = 0.05
    warm_up: float = 0.02  # shares of the run
    decay: float = 0.7
    gradient_limit: float = 10.0
    average_steps: int = 1000  # the longest memory of the weight average
    dictionary_memory: float = 0.995

    box_weight: float = 7.5
    side_weight: float = 1.5
    class_weight: float = 1.0
    confounder_weight: float = 0.25
    # How much a class counts as absent from a data set that does not label it.
    unlabelled_weight: float = 0.0
    teacher_class_weight: float = 0.5
    teacher_side_weight: float = 3.0
    teacher_feature_weight: float = 4.0

    # From a checkpoint, the learning rate is this share of the above.
    restart_rate_share: float = 1 / 3
    fine_tuning: FineTuning = FineTuning()


RECIPES = {
    "default": Recipe(),
    "large": Recipe(
        architecture="large",
        tiling=Tiling(
            grids=(
                (4, 4), (4, 4), (4, 3), (4, 3), (4, 2), (3, 3), (3, 3), (3, 2), (2, 2), (2, 2),
                (1, 2), (1, 1), (5, 5), (6, 6),
            ),
            # Down to a student's scale, as this model teaches on the student's own canvases.
            zooms=(0.48, 1.45),
            pastes_a_megapixel=45.0,
        ),
        batch=2,
        gpu_batch=8,
        learning_rate=0.008,
        unlabelled_weight=0.05,
    ),
    "paper": Recipe(
        architecture="paper",
        tiling=Tiling(canvas=(640, 640), grids=((1, 1),), object_share=0.0, close_up_share=0.0),
        looks=Looks(crowd=0.0, disguise=0.0, scg=1.0),
        epochs=300,
        batch=32,
        gpu_batch=None,
        optimiser="sgd",
        learning_rate=0.01,
        momentum=0.937,
        weight_decay=0.0005,
        warm_up=0.01,
        decay=0.99,
        class_weight=0.5,
    ),
}  # fmt: skip
