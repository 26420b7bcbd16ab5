"""One training run: from data sets to a calibrated checkpoint in a folder, resumably."""

import logging
import math
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.checkpoint import SHIPPED_NAMES, Checkpoint, ClassCalibration
from yolo_cr_ros.model.dictionary import OWN_FEATURES, Dictionary
from yolo_cr_ros.model.loading import dictionary_entries, weights_of
from yolo_cr_ros.training.augment.mosaic import Mosaics
from yolo_cr_ros.training.augment.pool import Pool
from yolo_cr_ros.training.calibration import calibrate
from yolo_cr_ros.training.comparison import before_and_after
from yolo_cr_ros.training.distillation import DistillationLoss
from yolo_cr_ros.training.folder import RunFolder, Unfinished
from yolo_cr_ros.training.hardware import Hardware
from yolo_cr_ros.training.learner import Learner
from yolo_cr_ros.training.loader import load_batches
from yolo_cr_ros.training.plan import Options, Plan, make_plan
from yolo_cr_ros.training.preparation import Ingredient, TrainingData, prepare
from yolo_cr_ros.training.progress import Position, Progress
from yolo_cr_ros.training.start import classes_to_learn, starting_network

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_SAVES = 60
_BAR_STYLE: dict[str, Any] = {
    "bar_format": "training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
    "mininterval": 1,
    "smoothing": 0.05,
}


def run_training(
    ingredients: Sequence[Ingredient], options: Options, out: Path, workers: int | None = None
) -> Path:
    """Train to the end, or go on with the unfinished run in `out`. Returns the checkpoint."""
    if workers is not None and workers < 0:
        raise InputError("--workers must be at least 0")
    hardware = Hardware.find()
    plan = make_plan(options, hardware.default_batch)
    if plan.recipe.batch % hardware.processes:
        raise InputError(f"--batch must be a multiple of the {hardware.processes} processes")
    folder = RunFolder(out)
    with hardware.claimed():
        try:
            unfinished = hardware.from_first(folder.claim() if hardware.rank == 0 else None)
            data = prepare(ingredients, plan.recipe.held_out_share)
            if unfinished and not (
                is_same_run(unfinished.latest, options, data)
                and _has_same_models(unfinished.latest, plan)
            ):
                raise InputError(
                    f"{out} holds an unfinished run with other data or settings: "
                    "repeat its command to resume it, or choose another --out"
                )
            run = _Run(plan, data, hardware, folder, unfinished)
            run.train(hardware.default_workers() if workers is None else workers)
            if hardware.rank == 0:
                _finish(run.checkpoint(), plan, data, folder)
        finally:
            folder.release()
    return folder.result


def _finish(trained: Checkpoint, plan: Plan, data: TrainingData, folder: RunFolder) -> None:
    inherited = None
    if plan.parent and plan.fine_tunes:
        calibration = plan.parent.calibration
        inherited = {
            canonical(name): calibration.get(name, ClassCalibration())
            for name in plan.parent.classes
        }
    result = calibrate(trained, data.held_out, inherited)
    folder.finish(result)
    if plan.parent and data.held_out:
        log.info("%s", before_and_after(plan.parent, result, data.held_out))
    elif plan.parent:
        log.warning("no frames were held out, so nothing shows a gain: see `eval --against`")


def is_same_run(earlier: Checkpoint, options: Options, data: TrainingData) -> bool:
    record = earlier.training
    if "options" in record:
        return bool(record["options"] == options.given() and record["data"] == data.digest())
    # Format 1 recorded less.
    frames = record["frames"] + record["held_out_frames"]
    return bool(record["seed"] == options.seed and frames == len(data.frames + data.held_out))


def _has_same_models(earlier: Checkpoint, plan: Plan) -> bool:
    """The options record only a file's name, which is the same for every run's result.

    A shipped model is not compared, as an upgrade may have replaced it.
    """
    record = earlier.training
    if "options" not in record:  # format 1
        return True
    same = True
    if plan.parent and str(plan.options.checkpoint) not in SHIPPED_NAMES:
        same &= record["started_from"] == plan.parent.training
    if plan.teacher and plan.options.teacher and str(plan.options.teacher) not in SHIPPED_NAMES:
        same &= record["teacher"] == plan.teacher.weights_digest()
    return same


class _Run:
    def __init__(
        self,
        plan: Plan,
        data: TrainingData,
        hardware: Hardware,
        folder: RunFolder,
        unfinished: Unfinished | None,
    ) -> None:
        self._classes = classes_to_learn(plan, data.box_counts)
        if unfinished:  # an upgrade may have changed what a new run would choose
            self._classes = tuple(map(canonical, unfinished.latest.classes))
            plan = replace(plan, architecture=unfinished.latest.architecture)
        self._plan = plan
        self._data = data
        self._hardware = hardware
        self._folder = folder

        input_size = plan.architecture.input_size
        pool = Pool(data.groups, self._classes, input_size, hardware.cache_bytes())
        self._mosaics = Mosaics(pool, plan.recipe)
        network, self._extractor = starting_network(plan, self._mosaics)
        own_features = self._extractor == OWN_FEATURES and not plan.options.dictionary
        learn_dictionary = plan.architecture.intervention == "causal" and own_features
        learn_dictionary &= not plan.fine_tunes
        distillation = None
        if plan.teacher:
            distillation = DistillationLoss(
                plan.teacher, plan.architecture, self._classes, plan.recipe, hardware
            )
        parents_classes = None
        if plan.parent and plan.fine_tunes:
            parents_classes = len(set(map(canonical, plan.parent.classes)))
        self._learner = Learner(
            network, plan.recipe, hardware, learn_dictionary, distillation, parents_classes
        )
        if plan.options.compile:
            self._learner.compile()

        position = Position()
        if unfinished:
            self._learner.restore(unfinished.arrays)
            position = Position(**unfinished.position)
            log.info("resuming at step %d", position.step)
        self._progress = Progress(position, self._steps(), plan.options.minutes or math.inf)

    def train(self, workers: int) -> None:
        hardware = self._hardware
        position = self._progress.position
        slots = range(hardware.rank, self._plan.recipe.batch, hardware.processes)
        batches = load_batches(
            self._mosaics, self._plan.options.seed, slots, position.step, workers
        )
        share = hardware.from_first(self._progress.share)
        bar = tqdm(total=1, initial=share, disable=hardware.rank > 0, **_BAR_STYLE)
        with closing(batches), bar:
            batch = self._learner.stage(next(batches))
            saved = time.monotonic()
            ticked = None  # the first step tunes and compiles, which is no part of the schedule
            while share < 1:
                pending = self._learner.learn(batch, position.step, share)
                batch = self._learner.stage(next(batches))  # while a GPU is at work
                losses = dict(zip(self._learner.term_names, pending.tolist(), strict=True))
                loss = sum(losses.values())
                if not math.isfinite(loss):
                    raise self._diverged()

                now = time.monotonic()
                self._progress.add_step(losses, now - (ticked or now))
                ticked = now
                share = hardware.from_first(self._progress.share)
                bar.set_postfix_str(f"step {position.step}, loss {loss:.2f}", refresh=False)
                bar.update(share - bar.n)
                if now - saved > _SECONDS_BETWEEN_SAVES or share >= 1:
                    self._save()
                    saved = now

    def checkpoint(self) -> Checkpoint:
        plan = self._plan
        dictionary = None
        if plan.architecture.intervention == "causal":
            entries = dictionary_entries(self._learner.network).cpu().numpy().copy()
            dictionary = Dictionary(self._classes, entries, self._extractor)
        training: dict[str, Any] = {
            "options": plan.options.given(),
            "recipe": asdict(plan.recipe),
            "data": self._data.digest(),
            "frames": len(self._data.frames),
            "held_out_frames": len(self._data.held_out),
            "boxes": self._data.box_counts,
            "started_from": plan.parent and plan.parent.training,
            "teacher": plan.teacher and plan.teacher.weights_digest(),
            **asdict(self._progress.position),
        }
        ancestors = [model.trained_frames for model in (plan.parent, plan.teacher) if model]
        seen = self._data.fingerprints.union(*ancestors)
        weights = weights_of(self._learner.average)
        return Checkpoint(plan.architecture, self._classes, weights, dictionary, {}, training, seen)

    def _steps(self) -> float:
        options = self._plan.options
        recipe = self._plan.recipe
        if options.steps or options.minutes:
            return options.steps or math.inf
        return math.ceil(recipe.epochs * len(self._data.frames) / recipe.batch)

    def _save(self) -> None:
        state = self._learner.state()
        if not all(np.isfinite(array).all() for array in state.values()):
            raise self._diverged()
        if self._hardware.rank == 0:
            self._folder.save(state, asdict(self._progress.position), self.checkpoint())

    def _diverged(self) -> InputError:
        return InputError(
            f"training diverged at step {self._progress.position.step}: "
            "start again with a lower --learning-rate and another --out"
        )
