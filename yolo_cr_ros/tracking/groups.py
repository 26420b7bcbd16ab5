"""Ranges a crowd in groups, since the cost of one group grows with the square of its size."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.tracking.mount import EgoMotion
from yolo_cr_ros.tracking.ranging import Ranging
from yolo_cr_ros.tracking.sight import Geometry
from yolo_cr_ros.tracking.tracks import Floats, Tracks

_GROUP_SIZE = 100  # more than a busy street has, so there is usually one group


class RangingGroups:
    """Gives each track that stands on the ground to a `Ranging`, whose methods it shares."""

    def __init__(self, geometry: Geometry, airborne_classes: Sequence[str]) -> None:
        self._geometry = geometry
        self._airborne = set(map(canonical, airborne_classes))
        self._groups = [Ranging(geometry)]
        self._group_of: dict[int, Ranging | None] = {}  # by id; None for an airborne class

    def serves(self, geometry: Geometry, airborne_classes: Sequence[str]) -> bool:
        """Whether what it has estimated holds for these too."""
        lens, mount = self._geometry
        return (
            lens == geometry.lens
            and mount.height == geometry.mount.height
            and np.array_equal(mount.optical_to_level, geometry.mount.optical_to_level)
            and self._airborne == set(map(canonical, airborne_classes))
        )

    def keep(self, ids: NDArray[np.int64]) -> None:
        self._group_of = {
            each: self._group_of[each] for each in ids.tolist() if each in self._group_of
        }
        for group in self._groups:
            group.keep(ids)
        self._groups[1:] = [group for group in self._groups[1:] if group.count]

    def predict(self, seconds: float, ego: EgoMotion | None) -> None:
        for group in self._groups:
            group.predict(seconds, ego)

    def correct(
        self,
        ids: NDArray[np.int64],
        labels: list[str],
        xyxy: Floats,
        cut: NDArray[np.bool_],
        seconds: float,
    ) -> None:
        boxes: dict[Ranging, list[int]] = {group: [] for group in self._groups}
        room = {group: _GROUP_SIZE - group.count for group in self._groups}
        for box, track in enumerate(ids.tolist()):
            if track not in self._group_of:
                airborne = canonical(labels[box]) in self._airborne
                self._group_of[track] = None if airborne else self._take_place(room)
            if group := self._group_of[track]:
                boxes.setdefault(group, []).append(box)
        for group, own in boxes.items():
            if own:
                own_labels = [labels[box] for box in own]
                rows = np.array(own)
                group.correct(ids[rows], own_labels, xyxy[rows], cut[rows], seconds)

    def describe(self, tracks: Tracks) -> None:
        for group in self._groups:
            group.describe(tracks)

    def _take_place(self, room: dict[Ranging, int]) -> Ranging:
        group = next((group for group, places in room.items() if places > 0), None)
        if group is None:
            group = Ranging(self._geometry)
            self._groups.append(group)
        room[group] = room.get(group, _GROUP_SIZE) - 1
        return group
