"""One training run: from a data set to a calibrated checkpoint in a folder, resumably."""

import hashlib
import logging
import math
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch.utils.data import DataLoader
from tqdm import tqdm

from yolo_cr_ros.datasets.frames import Dataset, box_counts
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.architecture import Architecture
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.dictionary import Dictionary
from yolo_cr_ros.model.growing import inherit
from yolo_cr_ros.model.loading import build_network, dictionary_entries, weights_of
from yolo_cr_ros.model.network import Network
from yolo_cr_ros.training.augment.mosaic import Mosaics
from yolo_cr_ros.training.augment.pool import Pool
from yolo_cr_ros.training.batches import Batch, Batches
from yolo_cr_ros.training.calibration import calibrate
from yolo_cr_ros.training.folder import RunFolder
from yolo_cr_ros.training.hardware import Hardware
from yolo_cr_ros.training.learner import Learner
from yolo_cr_ros.training.preparation import prepare
from yolo_cr_ros.training.recipe import HELD_OUT_SHARE, Recipe

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_SAVES = 60
_LOG_ROWS = 100
_GPU_LOADER_WORKERS = 8
_BAR_STYLE: dict[str, Any] = {
    "bar_format": "training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
    "mininterval": 1,
    "smoothing": 0.05,
}


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    shape: Architecture
    steps: int | None = None  # with neither limit, the recipe's epochs decide
    minutes: float | None = None
    seed: int = 0
    held_out_share: float = HELD_OUT_SHARE
    start_from: str | None = None
    dictionary: str | None = None  # a fixed dictionary, in place of the network's own features


@dataclass
class Position:
    step: int = 0
    seconds: float = 0.0
    log: list[dict[str, float]] = field(default_factory=list)

    def log_mean_of(self, losses: list[dict[str, float]]) -> None:
        means = {term: round(fmean(each[term] for each in losses), 4) for term in losses[0]}
        self.log.append({"step": self.step, **means})


def identity(dataset: Dataset, plan: Plan) -> str:
    """Equal for two runs only if one may go on from the other."""
    state = hashlib.sha256(repr(plan).encode())
    for frame in dataset.frames:
        state.update(
            repr((frame.path.name, frame.truth.labels)).encode() + frame.truth.xyxy.tobytes()
        )
    return state.hexdigest()[:16]


class Run:
    def __init__(self, dataset: Dataset, plan: Plan, folder: Path) -> None:
        self._plan, self._folder, self._hardware = plan, RunFolder(folder), Hardware.claim()
        if plan.recipe.batch % self._hardware.processes:
            raise InputError(
                f"--batch must be a multiple of the {self._hardware.processes} processes"
            )
        self._parent = Checkpoint.load(plan.start_from) if plan.start_from else None
        self._data, self._identity = prepare(dataset, plan.held_out_share), identity(dataset, plan)
        epochs_in_steps = math.ceil(plan.recipe.epochs * len(self._data.frames) / plan.recipe.batch)
        self._steps = plan.steps or (math.inf if plan.minutes else epochs_in_steps)
        self._position = Position()
        torch.manual_seed(plan.seed)
        inherited = self._parent and self._parent.dictionary
        self._extractor = inherited.extractor if inherited else "detector"
        network = self._new_network()
        own_features = self._extractor == "detector" and not plan.dictionary
        learn_dictionary = plan.architecture.intervention == "causal" and own_features
        self._learner = Learner(network, plan.recipe, self._hardware, learn_dictionary)

    def complete(self, workers: int | None = None) -> Path:
        """Train to the end of the plan, and return the checkpoint's path."""
        first, on_gpu = self._hardware.rank == 0, self._hardware.device.type == "cuda"
        try:
            if state := self._hardware.from_first(first and self._folder.claim(self._identity)):
                self._learner.restore(state[0])
                self._position = Position(**state[1]["position"])
                log.info("resuming at step %d", self._position.step)
            self._train(_GPU_LOADER_WORKERS * on_gpu if workers is None else workers)
            if first:
                self._folder.finish(calibrate(self._checkpoint(), self._data.held_out))
        finally:
            self._folder.release()
        return self._hardware.from_first(self._folder.result)

    def _new_network(self) -> Network:
        plan, classes = self._plan, self._data.classes
        network = Network(plan.architecture, len(classes))
        if self._parent:
            inherit(network, classes, build_network(self._parent), self._parent.classes)
        if plan.dictionary and plan.architecture.intervention == "causal":
            fixed = Dictionary.load(
                Path(plan.dictionary), classes, plan.architecture.dictionary_width
            )
            dictionary_entries(network).copy_(torch.from_numpy(fixed.entries))
            self._extractor = fixed.extractor
        return network

    def _progress(self) -> float:
        by_time = self._position.seconds / 60 / (self._plan.minutes or math.inf)
        return self._hardware.from_first(min(max(self._position.step / self._steps, by_time), 1))

    def _train(self, workers: int) -> None:
        position, progress, quiet = self._position, self._progress(), self._hardware.rank > 0
        recent: list[dict[str, float]] = []
        with tqdm(total=1, initial=progress, disable=quiet, **_BAR_STYLE) as bar:
            saved = ticked = time.monotonic()
            for batch in self._loader(workers):
                if progress >= 1:
                    break
                recent.append(self._learner.learn(batch, position.step, progress))
                now = time.monotonic()
                position.step += 1
                position.seconds += now - ticked
                ticked, progress = now, self._progress()
                bar.set_postfix_str(
                    f"step {position.step}, loss {sum(recent[-1].values()):.2f}", False
                )
                bar.update(progress - bar.n)
                if progress * _LOG_ROWS >= len(position.log) + 1:
                    position.log_mean_of(recent)
                    recent.clear()
                if now - saved > _SECONDS_BETWEEN_SAVES or progress >= 1:
                    self._save()
                    saved = now

    def _loader(self, workers: int) -> Iterable[Batch]:
        recipe, hardware, data = self._plan.recipe, self._hardware, self._data
        pool = Pool(data.frames, data.classes, self._plan.shape.input_size, workers)
        shares = recipe.object_share, recipe.scg_share, recipe.disguise_share
        mosaics = Mosaics(pool, recipe.canvas, recipe.grids, *shares)
        slots = range(hardware.rank, recipe.batch, hardware.processes)
        steps = range(self._position.step, 2**31)
        batches = Batches(mosaics, self._plan.seed, slots)
        context = "spawn" if workers else None  # CUDA and OpenMP do not survive a fork
        return DataLoader(
            batches,
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            multiprocessing_context=context,
        )

    def _save(self) -> None:
        if self._hardware.rank == 0:
            fields = {"identity": self._identity, "position": asdict(self._position)}
            self._folder.save((self._learner.state(), fields), self._checkpoint())

    def _checkpoint(self) -> Checkpoint:
        plan, data, parent = self._plan, self._data, self._parent
        dictionary = None
        if plan.architecture.intervention == "causal":
            entries = dictionary_entries(self._learner.network).cpu().numpy().copy()
            dictionary = Dictionary(data.classes, entries, self._extractor)
        training: dict[str, Any] = {
            "recipe": asdict(plan.recipe),
            "identity": self._identity,
            "seed": plan.seed,
            "frames": len(data.frames),
            "held_out_frames": len(data.held_out),
            "boxes": box_counts(data.frames),
            "started_from": parent.training if parent else None,
            **asdict(self._position),
        }
        seen = data.fingerprints | (parent.trained_frames if parent else frozenset())
        weights = weights_of(self._learner.average)
        return Checkpoint(plan.architecture, data.classes, weights, dictionary, {}, training, seen)
