"""Reads what format version 1 stored in the terms that the network has now."""

import re
from typing import Any

# A layer's name in version 1, and its name now.
_RENAMED_LAYERS = {
    "stem": "backbone.stem",
    "stage3": "backbone.stage3",
    "stage4": "backbone.stage4",
    "stage5": "backbone.stage5",
    "down4": "top_down.0",
    "down3": "top_down.1",
    "up4": "bottom_up.0",
    "up5": "bottom_up.1",
    "kind": "classify",
}


def name_from_version_1(name: str) -> str:
    return re.sub(r"\w+", lambda layer: _RENAMED_LAYERS.get(layer[0], layer[0]), name)


def fields_from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Its checkpoints were trained and calibrated for a search of the whole frame."""
    if not isinstance(fields.get("shape"), dict):
        return fields
    return fields | {"shape": fields["shape"] | {"bands": False}}
