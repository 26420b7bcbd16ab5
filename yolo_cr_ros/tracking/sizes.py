"""How large road users usually are, as a detector boxes them."""

from typing import NamedTuple


class UsualSize(NamedTuple):
    height: float  # m
    spread: float  # the standard deviation of height, as a share of it
    width: float  # m, seen from the front
    length: float  # m
    acceleration: float  # m/s that it may gain or lose in a second


ADULT = UsualSize(1.75, 0.07, 0.65, 0.5, 1.2)
CHILD = UsualSize(1.15, 0.14, 0.45, 0.35, 1.2)
# More than a camera meets, since a child taken for an adult is placed too far: the worse mistake.
CHILD_SHARE = 0.25

_USUAL_SIZES = {
    "person": ADULT,
    "car": UsualSize(1.53, 0.06, 1.8, 4.2, 1.8),
    "truck": UsualSize(2.8, 0.3, 2.3, 7.0, 1.8),
    "bus": UsualSize(3.1, 0.12, 2.5, 11.0, 1.8),
    "train": UsualSize(3.6, 0.15, 2.7, 25.0, 1.0),
    "other vehicle": UsualSize(2.2, 0.35, 2.0, 4.5, 1.8),
    # Data sets box the machine and its rider apart.
    "bike": UsualSize(1.1, 0.2, 0.6, 1.7, 1.8),
    "motor": UsualSize(1.2, 0.2, 0.8, 2.0, 2.0),
    "scooter": UsualSize(1.1, 0.2, 0.5, 1.1, 1.8),
    "stroller": UsualSize(1.0, 0.15, 0.6, 0.9, 1.2),
    "dog": UsualSize(0.55, 0.35, 0.35, 0.8, 2.0),
    "deer": UsualSize(1.3, 0.3, 0.5, 1.5, 2.0),
    "hydrant": UsualSize(0.75, 0.2, 0.35, 0.35, 0.5),
    # Other detectors' classes.
    "cyclist": UsualSize(1.75, 0.1, 0.65, 1.7, 1.8),
    "van": UsualSize(2.0, 0.15, 1.9, 5.0, 1.8),
    "vehicle": UsualSize(1.6, 0.25, 1.8, 4.2, 1.8),
}
# So wide a spread leaves the range to where the object meets the ground.
_UNKNOWN = UsualSize(1.2, 0.7, 1.0, 1.0, 1.8)
_LYING_ASPECT = 1.5


def usual_size(label: str, aspect: float) -> UsualSize:
    """`label` is a canonical class name, and `aspect` the object's width over its height."""
    if label == "person" and aspect > _LYING_ASPECT:  # they lie, so the width is their height
        return ADULT._replace(height=ADULT.height / aspect, spread=0.3, width=ADULT.height)
    return _USUAL_SIZES.get(label, _UNKNOWN)
