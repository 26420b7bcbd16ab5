"""Class names are matched by spelling, never by number: ids differ between data sets."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from yolo_cr_ros.errors import InputError

# The classes with enough FLIR validation boxes for a stable AP.
CORE_CLASSES = ("person", "car", "light", "sign")
# Kinds that are easily taken for each other. The first of each is the commonest.
FAMILIES = {"vehicle": ("car", "truck", "bus", "other vehicle"), "two-wheeler": ("bike", "motor")}

# Other data sets' words for FLIR v2's classes. A word that may mean something else, such as
# "cyclist", "van" or "vehicle", is left to the user's class map.
_OTHER_WORDS = {
    "person": ("persons", "people", "pedestrian", "pedestrians", "human", "humans"),
    "car": ("cars", "automobile", "passenger car"),
    "bike": ("bikes", "bicycle", "bicycles"),
    "motor": ("motorcycle", "motorcycles", "motorbike", "motorbikes"),
    "bus": ("buses",),
    "truck": ("trucks", "lorry"),
    "dog": ("dogs",),
    "light": ("traffic light", "traffic lights"),
    "sign": ("street sign", "street signs", "traffic sign", "traffic signs", "road sign"),
    "hydrant": ("fire hydrant",),
    "other vehicle": ("other vehicle",),
}


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    """Without full-width letters, or control characters, which a terminal would act on."""
    words = unicodedata.normalize("NFKC", name).lower().split()
    return "".join(filter(str.isprintable, " ".join(words)))


def _letters(name: str) -> str:
    """The same for "traffic light", "traffic_light" and "TrafficLight"."""
    return re.sub(r"[\s_-]+", "", _plain(name))


_SYNONYMS = {_letters(word): name for name, words in _OTHER_WORDS.items() for word in words}


@lru_cache(maxsize=4096)  # so that a million boxes share one string, too
def canonical(name: str) -> str:
    """The spelling that classes are compared in: lower case, and FLIR v2's word if it has one."""
    return _SYNONYMS.get(_letters(name), _plain(name))


def parse_class_map(texts: Iterable[str]) -> dict[str, str]:
    """Read pairs such as "Walker=person,van=car". An empty right side drops the class."""
    class_map: dict[str, str] = {}
    pairs = (pair for text in texts for pair in re.split("[,;]", text) if pair.strip())
    for pair in pairs:
        theirs, equals, ours = pair.partition("=")
        if not equals or "=" in ours or not theirs.strip():
            raise InputError(f"--class-map takes pairs such as walker=person, not '{pair.strip()}'")
        if class_map.setdefault(_plain(theirs), _plain(ours)) != _plain(ours):
            raise InputError(f"--class-map gives '{theirs.strip()}' two meanings")
    return class_map


def mapped(name: str, class_map: Mapping[str, str]) -> str:
    """A label's class: by the user's map, or else by its usual meaning. Empty if it is dropped."""
    # The label's own spelling comes first, so that "people=crowd" can overrule a synonym.
    for spelling in (_plain(name), canonical(name)):
        for theirs, ours in class_map.items():
            if _plain(theirs) == spelling:
                return canonical(ours)
    return canonical(name)
