"""A trained model as plain data, which loads without torch."""

import hashlib
import logging
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model import storage
from yolo_cr_ros.model.architecture import Architecture
from yolo_cr_ros.model.dictionary import OWN_FEATURES, Dictionary

log = logging.getLogger(__name__)

SHIPPED_FOLDER = Path(__file__).resolve().parents[1] / "weights"
SHIPPED_NAMES = ("edge", "paper", "large")  # from the fastest to the most accurate


@dataclass(frozen=True)
class ClassCalibration:
    """score = sigmoid(slope * logit + offset) estimates the chance that a box is right."""

    slope: float = 1.0
    offset: float = 0.0
    threshold: float = 0.25
    learned: bool = True
    # The classes of a family pool their scores, and the likeliest of them names the box.
    family: str | None = None


@dataclass(frozen=True, eq=False)
class Checkpoint:
    architecture: Architecture
    classes: tuple[str, ...]
    weights: storage.Arrays
    dictionary: Dictionary | None  # None for a variant without CI
    calibration: dict[str, ClassCalibration] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)  # recipe, data, steps and log
    trained_frames: frozenset[str] = frozenset()  # fingerprints, to warn of scoring on them

    def save(self, path: Path) -> None:
        """Write `path` in half precision, and the dictionary beside it."""
        if self.dictionary:
            made_for = self.weights_digest()
            replace(self.dictionary, made_for=made_for).save(dictionary_beside(path))
        halves = {name: _halved(array) for name, array in self.weights.items()}
        fields = {
            "shape": asdict(self.architecture),
            "classes": self.classes,
            "extractor": self.dictionary and self.dictionary.extractor,
            "calibration": {name: asdict(entry) for name, entry in self.calibration.items()},
            "training": self.training,
            "trained_frames": sorted(self.trained_frames),
        }
        storage.write(path, "checkpoint", halves, fields)

    @classmethod
    def load(cls, source: str | Path, dictionary: str | Path | None = None) -> "Checkpoint":
        """`source` is a shipped name or a path. The dictionary defaults to the one beside it."""
        path = locate(source)
        checkpoint, extractor = cls._read(path)
        if checkpoint.architecture.intervention != "causal":
            if dictionary:
                raise InputError(f"dictionary {dictionary} does not fit {path}, which has no CI")
            return checkpoint
        file = Path(os.path.expanduser(dictionary)) if dictionary else dictionary_beside(path)
        return checkpoint._with_dictionary(file, extractor)

    @classmethod
    def load_alone(cls, path: Path) -> "Checkpoint":
        """Without its dictionary, so not fit to run."""
        return cls._read(path)[0]

    @classmethod
    def _read(cls, path: Path) -> tuple["Checkpoint", str | None]:
        weights, fields = storage.read(path, "checkpoint")
        try:
            checkpoint = cls(
                architecture=_architecture(fields["shape"]),
                classes=tuple(fields["classes"]),
                weights=weights,
                dictionary=None,
                calibration={
                    name: ClassCalibration(**entry) for name, entry in fields["calibration"].items()
                },
                training=fields["training"],
                trained_frames=frozenset(fields["trained_frames"]),
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"checkpoint {path} has incomplete metadata ({error})") from None
        return checkpoint, fields.get("extractor")

    def digest(self) -> str:
        """Changes whenever the network's output would."""
        state = hashlib.sha256((repr(self.architecture) + self.weights_digest()).encode())
        if self.dictionary:
            state.update(self.dictionary.entries.tobytes())
        return state.hexdigest()

    def weights_digest(self) -> str:
        """The same before saving and after loading."""
        return storage.checksum({name: _halved(array) for name, array in self.weights.items()})

    def _with_dictionary(self, file: Path, extractor: str | None) -> "Checkpoint":
        """`extractor` is the one that the network was trained with; format 1 does not say."""
        dictionary = Dictionary.load(file, self.classes, self.architecture.dictionary_width)
        remedy = "build one for this checkpoint with `yolo-cr dictionary`"
        if extractor and dictionary.extractor != extractor:
            raise InputError(
                f"dictionary {file} was made by the {dictionary.extractor} extractor, and the "
                f"checkpoint was trained with {extractor}: {remedy}"
            )
        if dictionary.extractor == OWN_FEATURES:
            if dictionary.made_for not in (None, self.weights_digest()):
                raise InputError(f"dictionary {file} was made for another checkpoint: {remedy}")
            if extractor and not dictionary.made_for:
                log.warning("dictionary %s is older than the checkpoint: %s", file, remedy)
        return replace(self, dictionary=dictionary)


def locate(source: str | Path) -> Path:
    if str(source) in SHIPPED_NAMES:
        return SHIPPED_FOLDER / f"{source}.safetensors"
    return Path(os.path.expanduser(source))


def dictionary_beside(checkpoint: Path) -> Path:
    return checkpoint.with_suffix(".dictionary.safetensors")


def _architecture(stored: dict[str, Any]) -> Architecture:
    """JSON has lists where the dataclass has tuples."""
    sizes: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
    }
    return Architecture(**sizes)


def _halved(array: np.ndarray) -> np.ndarray:
    # Batch-norm statistics are few, and a variance can overflow half precision.
    return array.astype(np.float16, copy=False) if array.ndim > 1 else array
