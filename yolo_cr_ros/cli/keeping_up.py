"""Finds the most accurate checkpoint and input size that keep up with a camera here."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

from yolo_cr_ros.cli.benchmark import time_stages
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.model.checkpoint import SHIPPED_FOLDER, SHIPPED_NAMES, Checkpoint
from yolo_cr_ros.settings import ModelSettings
from yolo_cr_ros.thermal.images import Pixels

ACCURACY_FILE = SHIPPED_FOLDER / "accuracy.json"  # written by benchmarks/ranking.py
INPUT_SIZES = (320, 416, 512, 640, 768, 896)
# Of the time between frames. The rest is left for receiving, publishing and other nodes.
USABLE_SHARE = 0.8
_FRAMES_A_TRIAL, _SECONDS_A_TRIAL = 100, 2.0


class Option(NamedTuple):
    checkpoint: str
    input_size: int
    core_ap50: float | None  # on FLIR's validation frames; known for shipped checkpoints


class Trial(NamedTuple):
    option: Option
    milliseconds: float  # that nine frames in ten stay under
    keeps_up: bool


def best_first(settings: ModelSettings) -> list[Option]:
    """For a user's own model, sizes fall from its own."""
    if settings.checkpoint in SHIPPED_NAMES and not settings.dictionary:
        options = [
            Option(name, int(size), score)
            for name, scores in json.loads(ACCURACY_FILE.read_text())["core_ap50"].items()
            for size, score in scores.items()
        ]
        return sorted(options, key=lambda option: option.core_ap50 or 0, reverse=True)
    trained = Checkpoint.load(settings.checkpoint, settings.dictionary).architecture.input_size
    sizes = [trained, *(size for size in reversed(INPUT_SIZES) if size < trained)]
    return [Option(settings.checkpoint, size, None) for size in sizes]


def trials(settings: ModelSettings, frames: Sequence[Pixels], rate: float) -> Iterator[Trial]:
    """Try the options, best first, up to the first that keeps up with `rate` frames a second."""
    budget_ms = USABLE_SHARE * 1000 / rate
    options = best_first(settings)
    too_slow: list[Trial] = []
    for option in options:
        hopeless = any(_least_ms(option, trial) > budget_ms for trial in too_slow)
        if hopeless and option != options[-1]:
            continue
        changed = replace(settings, checkpoint=option.checkpoint, input_size=option.input_size)
        stages = time_stages(Detector(**asdict(changed)), frames, _FRAMES_A_TRIAL, _SECONDS_A_TRIAL)
        milliseconds = stages["total"]["p90"]
        yield (trial := Trial(option, milliseconds, milliseconds <= budget_ms))
        if trial.keeps_up:
            return
        too_slow.append(trial)


def _least_ms(option: Option, trial: Trial) -> float:
    """One checkpoint's time falls no faster than its pixels do, and never as they grow."""
    if option.checkpoint != trial.option.checkpoint:
        return 0.0
    return trial.milliseconds * min(option.input_size / trial.option.input_size, 1) ** 2
