"""A trained model as plain data, which loads without torch."""

import hashlib
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model import storage
from yolo_cr_ros.model.dictionary import Dictionary
from yolo_cr_ros.model.shape import SHAPES, Shape

SHIPPED_FOLDER = Path(__file__).resolve().parents[1] / "weights"


@dataclass(frozen=True)
class ClassCalibration:
    """score = sigmoid(slope * logit + offset) estimates the chance that a box is right."""

    slope: float = 1.0
    offset: float = 0.0
    threshold: float = 0.25
    learned: bool = True


@dataclass(frozen=True, eq=False)
class Checkpoint:
    shape: Shape
    classes: tuple[str, ...]
    weights: storage.Arrays
    dictionary: Dictionary | None  # None for a variant without CI
    calibration: dict[str, ClassCalibration] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)  # recipe, data, steps and log
    trained_frames: frozenset[str] = frozenset()  # fingerprints, to warn of scoring on them

    def save(self, path: Path) -> None:
        """Write `path` in half precision, and the dictionary beside it."""
        if self.dictionary:
            self.dictionary.save(dictionary_beside(path))
        halves = {name: _halved(array) for name, array in self.weights.items()}
        fields = {
            "shape": asdict(self.shape),
            "classes": self.classes,
            "calibration": {name: asdict(entry) for name, entry in self.calibration.items()},
            "training": self.training,
            "trained_frames": sorted(self.trained_frames),
        }
        storage.write(path, "checkpoint", halves, fields)

    @classmethod
    def load(cls, source: str | Path, dictionary: str | Path | None = None) -> "Checkpoint":
        """`source` is a shipped name or a path. The dictionary defaults to the one beside it."""
        path = locate(source)
        weights, fields = storage.read(path, "checkpoint")
        try:
            sizes = fields["shape"].items()
            shape = Shape(**{k: tuple(v) if isinstance(v, list) else v for k, v in sizes})  # type: ignore[arg-type]
            classes = tuple(fields["classes"])
            calibration = {k: ClassCalibration(**v) for k, v in fields["calibration"].items()}
            training, trained_frames = fields["training"], frozenset(fields["trained_frames"])
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"checkpoint {path} has incomplete metadata ({error})") from None

        confounders = None
        if shape.intervention == "causal":
            beside = Path(os.path.expanduser(dictionary)) if dictionary else dictionary_beside(path)
            confounders = Dictionary.load(beside, classes, shape.dictionary_width)
        elif dictionary:
            raise InputError(f"dictionary {dictionary} does not fit {path}, which has no CI")
        return cls(shape, classes, weights, confounders, calibration, training, trained_frames)

    def digest(self) -> str:
        """Changes whenever the network's output would."""
        state = hashlib.sha256(repr(self.shape).encode())
        for name in sorted(self.weights):
            state.update(name.encode() + self.weights[name].tobytes())
        if self.dictionary:
            state.update(self.dictionary.entries.tobytes())
        return state.hexdigest()


def locate(source: str | Path) -> Path:
    if str(source) in SHAPES:
        return SHIPPED_FOLDER / f"{source}.safetensors"
    return Path(os.path.expanduser(source))


def dictionary_beside(checkpoint: Path) -> Path:
    return checkpoint.with_suffix(".dictionary.safetensors")


def _halved(array: np.ndarray) -> np.ndarray:
    # Batch-norm statistics are few, and a variance can overflow half precision.
    return array.astype(np.float16) if array.ndim > 1 else array
