"""From what a user asks for to all that decides a run. The command line adds nothing to this."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TypeVar

from yolo_cr_ros.errors import InputError, unknown_name
from yolo_cr_ros.model.architecture import ARCHITECTURES, CELL, Architecture
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.settings import ModelSettings
from yolo_cr_ros.training.recipe import RECIPES, Recipe

PRETRAINED_BACKBONE = "facebook/detr-resnet-50"

Choice = TypeVar("Choice", Recipe, Architecture)


@dataclass(frozen=True)
class Options:
    """The options of `yolo-cr train`. None leaves a choice to the recipe or the checkpoint."""

    recipe: str | Recipe = "default"
    shape: str | Architecture | None = None
    input_size: int | None = None
    checkpoint: str | Path | None = None
    teacher: str | Path | None = None
    pretrained: str | None = None
    dictionary: str | Path | None = None  # a fixed one, in place of the network's own features
    steps: int | None = None  # with neither steps nor minutes, the epochs decide
    minutes: float | None = None
    epochs: int | None = None
    batch: int | None = None
    learning_rate: float | None = None
    held_out: float | None = None
    seed: int = 0
    may_forget: bool = False
    compile: bool = False

    def given(self) -> dict[str, str]:
        """What differs from the defaults, which is the same after an upgrade has changed those."""
        return {
            option.name: _recorded(option.name, getattr(self, option.name))
            for option in fields(self)
            if getattr(self, option.name) != option.default and option.name != "compile"
        }


def _recorded(name: str, value: object) -> str:
    """Checkpoints are passed on, and should not tell where their maker keeps files."""
    if name in ("checkpoint", "teacher", "pretrained", "dictionary"):
        return Path(str(value)).name
    if isinstance(value, float):  # the command line's 30.0 is Python's 30
        return f"{value:.15g}"
    return str(value)


@dataclass(frozen=True)
class Plan:
    options: Options
    recipe: Recipe
    architecture: Architecture
    parent: Checkpoint | None
    teacher: Checkpoint | None
    pretrained: str | None
    fine_tunes: bool  # see `FineTuning`


def make_plan(options: Options, default_batch: Callable[[Recipe, Architecture], int]) -> Plan:
    """`default_batch` gives the batch that suits the hardware."""
    if not 0 <= (options.held_out or 0) <= 0.5 or options.seed < 0:
        raise InputError("--held-out must be from 0 to 0.5, and --seed at least 0")
    for name in ("steps", "minutes", "epochs", "batch", "learning_rate"):
        value = getattr(options, name)
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"--{name.replace('_', '-')} must be a positive number, not {value}")
    parent = Checkpoint.load(options.checkpoint) if options.checkpoint else None
    teacher = Checkpoint.load(options.teacher) if options.teacher else None
    recipe = _chosen("recipe", options.recipe, RECIPES)
    architecture = _architecture(options, recipe, parent)
    if options.recipe == "default" and architecture.backbone_type == "resnet50":
        recipe = RECIPES["large"]

    pretrained = options.pretrained
    if architecture.backbone_type == "resnet50" and not parent:
        pretrained = pretrained or PRETRAINED_BACKBONE
    elif pretrained:
        raise InputError("--pretrained is for a new run of the shape large, without --checkpoint")

    recipe = _at_input_size(recipe, architecture.input_size)
    fine_tunes = _fine_tunes(options, parent, architecture)
    if fine_tunes:
        teacher = parent
        recipe = replace(
            recipe,
            learning_rate=recipe.learning_rate * recipe.fine_tuning.rate_share,
            weight_decay=0.0,
            confounder_weight=0.0,  # it would teach CI that only the data's classes exist
            teacher_class_weight=recipe.class_weight,
            teacher_side_weight=0.0,
            teacher_feature_weight=0.0,
        )
    elif parent:
        recipe = replace(recipe, learning_rate=recipe.learning_rate * recipe.restart_rate_share)
    if teacher:  # it knows better what an unlabelled class is doing in a frame
        recipe = replace(recipe, unlabelled_weight=0.0)
    recipe = replace(
        recipe,
        batch=options.batch or default_batch(recipe, architecture),
        epochs=options.epochs or recipe.epochs,
        learning_rate=options.learning_rate or recipe.learning_rate,
        held_out_share=recipe.held_out_share if options.held_out is None else options.held_out,
    )
    return Plan(options, recipe, architecture, parent, teacher, pretrained, fine_tunes)


def _fine_tunes(options: Options, parent: Checkpoint | None, architecture: Architecture) -> bool:
    """Another shape, teacher or dictionary asks for a new model that merely starts from the old."""
    if not parent or options.may_forget or options.teacher or options.dictionary:
        return False
    shape = replace(architecture, input_size=parent.architecture.input_size)
    return replace(shape, bands=parent.architecture.bands) == parent.architecture


def _chosen(kind: str, choice: str | Choice, by_name: Mapping[str, Choice]) -> Choice:
    """An option may be a name, or from Python the thing itself."""
    if not isinstance(choice, str):
        return choice
    if choice not in by_name:
        raise unknown_name(kind, choice, by_name)
    return by_name[choice]


def _at_input_size(recipe: Recipe, input_size: int) -> Recipe:
    """A canvas grows with the frames, so that it has room for the nearest object."""
    scale = input_size / Architecture.input_size
    rows, columns = (max(round(side * scale / CELL), 2) * CELL for side in recipe.tiling.canvas)
    return replace(recipe, tiling=replace(recipe.tiling, canvas=(rows, columns)))


def _architecture(options: Options, recipe: Recipe, parent: Checkpoint | None) -> Architecture:
    usual = parent.architecture if parent else recipe.architecture
    shape = _chosen("shape", options.shape or usual, ARCHITECTURES)
    input_size = ModelSettings(input_size=options.input_size or 0).input_size
    return replace(shape, input_size=input_size or shape.input_size)
