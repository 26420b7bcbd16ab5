"""The choices that a user makes about how labels are read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Split = Literal["train", "val", "test"]


@dataclass(frozen=True)
class LabelOptions:
    class_map: Mapping[str, str] = field(default_factory=dict)  # their names to ours; "" drops one
    topic: str | None = None  # a bag's images, where it has several such topics
    truth_topic: str | None = None  # a bag's ground truth, unless "truth" is in its name


DEFAULT_OPTIONS = LabelOptions()
