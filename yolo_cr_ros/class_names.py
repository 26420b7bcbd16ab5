"""Class names are matched by spelling, never by number: ids differ between data sets."""

# The classes with enough FLIR validation boxes for a stable AP.
CORE_CLASSES = ("person", "car", "light", "sign")

# COCO's and FLIR v1's words for FLIR v2's classes.
_SYNONYMS = {
    "bicycle": "bike",
    "motorcycle": "motor",
    "traffic light": "light",
    "fire hydrant": "hydrant",
    "street sign": "sign",
    "other_vehicle": "other vehicle",
}


def canonical(name: str) -> str:
    plain = " ".join(name.lower().split())
    return _SYNONYMS.get(plain, plain)
