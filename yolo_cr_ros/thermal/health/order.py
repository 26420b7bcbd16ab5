"""Notices frames that do not follow from each other: by their stamps, or by their pictures."""

from collections import deque

import cv2

from yolo_cr_ros.thermal.images import Grey

BACKWARDS = "wrong time: the stamps run backwards, or come from two clocks"
TWO_SOURCES = "wrong source: the pictures alternate between two scenes, as from two cameras"

_REMEMBERED_FRAMES = 16
_LEAST_REVERSALS = 2  # one is a bag that loops, or a clock that is set
_LEAST_RETURNS = 4
_GLIMPSE_SIZE = (16, 16)
_CUT_LEVELS = 10.0  # the mean change of a glimpse; driving at 9 Hz gives about half of this
_RETURN_RATIO = 3.5


class OrderWatch:
    def __init__(self) -> None:
        self.cuts = 0  # how often the scene has changed at a stroke
        self._stamp_ns = 0
        self._glimpses: deque[Grey] = deque(maxlen=_REMEMBERED_FRAMES // 2)
        self._reversals: deque[bool] = deque(maxlen=_REMEMBERED_FRAMES)
        self._returns: deque[bool] = deque(maxlen=_REMEMBERED_FRAMES)

    def check(self, thumbnail: Grey, stamp_ns: int) -> list[str]:
        """The warnings that hold at this frame."""
        self._reversals.append(stamp_ns < self._stamp_ns)
        self._stamp_ns = stamp_ns
        self._returns.append(self._goes_back_to_a_scene(thumbnail))
        warnings = []
        if sum(self._reversals) >= _LEAST_REVERSALS:
            warnings.append(BACKWARDS)
        if sum(self._returns) >= _LEAST_RETURNS:
            warnings.append(TWO_SOURCES)
        return warnings

    def _goes_back_to_a_scene(self, thumbnail: Grey) -> bool:
        """True if the picture is unlike the last, but like one shortly before that."""
        glimpse = cv2.resize(thumbnail, _GLIMPSE_SIZE, interpolation=cv2.INTER_AREA)
        glimpse = cv2.equalizeHist(glimpse)  # so that dark cameras compare as bright ones do
        earlier = list(self._glimpses)
        self._glimpses.append(glimpse)
        if not earlier:
            return False
        jump = _distance(glimpse, earlier.pop())
        if jump < _CUT_LEVELS:
            return False
        self.cuts += 1
        return any(_RETURN_RATIO * _distance(glimpse, other) < jump for other in earlier)


def _distance(a: Grey, b: Grey) -> float:
    return cv2.norm(a, b, cv2.NORM_L1) / a.size
