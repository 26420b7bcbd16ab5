"""Tells a slip in one of our names from another node's name in a shared parameter file."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

_LIKENESS = 0.88  # two slips in a long name; camera_width and camera_pitch are 0.83 alike
_SHORTEST_WITH_A_WRONG_LETTER = 5  # below it, one letter makes another word: iou and imu


def meant_name(name: str, ours: Iterable[str]) -> str | None:
    """The one of `ours` that `name` is, but for its case, its separators or a slip."""
    typed = _letters(name)
    likeness = {each: SequenceMatcher(None, typed, _letters(each)).ratio() for each in ours}
    for each in sorted(likeness, key=likeness.__getitem__, reverse=True):
        letters = _letters(each)
        one_slip = 1 - 1 / max(len(letters), _SHORTEST_WITH_A_WRONG_LETTER)
        transposed = sorted(typed) == sorted(letters)
        if transposed or likeness[each] >= min(_LIKENESS, one_slip) - 1e-9:
            return each
    return None


def _letters(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())
