"""The confounder dictionary: one mean RoI feature for each class."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model import storage

OWN_FEATURES = "detector"  # the extractor that is the network itself


@dataclass(frozen=True, eq=False)
class Dictionary:
    classes: tuple[str, ...]
    entries: NDArray[np.float32]  # (classes, width)
    extractor: str
    # The `weights_digest` of the checkpoint whose features these are. Format 1 does not say.
    made_for: str | None = None

    def save(self, path: Path) -> None:
        fields = {"classes": self.classes, "extractor": self.extractor, "made_for": self.made_for}
        storage.write(path, "dictionary", {"entries": self.entries}, fields)

    @classmethod
    def load(cls, path: Path, classes: tuple[str, ...], width: int) -> "Dictionary":
        """Read a dictionary for a network with these classes, matching entries by name."""
        arrays, fields = storage.read(path, "dictionary")
        try:
            names = list(fields["classes"])
            entries = arrays["entries"]
        except (KeyError, TypeError) as error:
            raise InputError(f"dictionary {path} is incomplete ({error})") from None
        misfit = f"dictionary {path} does not fit the checkpoint"
        wanted = list(classes)
        if sorted(names) != sorted(wanted):  # one may say "pedestrian", and the other "person"
            names = [canonical(str(name)) for name in names]
            wanted = [canonical(name) for name in wanted]
        if sorted(names) != sorted(wanted):
            raise InputError(f"{misfit}: its classes are {names}, not {list(classes)}")
        if entries.shape != (len(classes), width):
            raise InputError(f"{misfit}: its shape is {entries.shape}, not {(len(classes), width)}")
        ordered = entries[[names.index(name) for name in wanted]].astype(np.float32)
        return cls(classes, ordered, fields.get("extractor", "unknown"), fields.get("made_for"))
