"""Reads what format version 1 stored under the names that the network has now."""

import re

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
