"""Which tracks there are, and which of them are reported.

A confident box that continues no track starts a tentative one. Its scores add up as evidence,
each by how far it clears its threshold, and enough evidence confirms it. A confirmed track is
reported while any box continues it, and for a short while after. It keeps its id for longer.
"""

import numpy as np
from numpy.typing import NDArray

from yolo_cr_ros.tracking.tracks import Floats, Rows, Table

MEMORY_SECONDS = 1.5  # how long an unseen track keeps its id
# An unseen track is reported for as long as it has been seen for, with each moment weighed by how
# sure the detector was. A shaky track that goes missing was most likely never there.
_LEAST_CARRY_SECONDS = 0.07
_MOST_CARRY_SECONDS = 0.5
_TENTATIVE_SECONDS = 0.25  # how long a tentative track waits for its next box
_FLOOD = 500  # with this many tracks, as from a very low threshold, it does not wait
# Confident boxes before a track is confirmed: with enough evidence, and whatever the evidence.
_LEAST_SIGHTINGS = 3
_MOST_SIGHTINGS = 15
# Evidence is in log odds.
_ENOUGH_EVIDENCE = 6.5
_SIGHTING_EVIDENCE = 0.15
_EVIDENCE_A_SECOND_MISSED = -45.0
# Costs that let a confirmed, lately seen track win a box that another fits as well.
_TENTATIVE_PENALTY = 7.0
_PENALTY_A_SECOND_UNSEEN = 2.0
# A track's boxes vote on its class with their scores.
_MOST_CLASS_LEAD = 5.0  # so that a wrong class from afar is soon outvoted
_CLASS_MARGIN = 2.0  # by which another class must win, so that a close vote changes nothing

_TRACK = np.dtype(
    [
        ("id", np.int64),
        ("class", np.int64),
        ("class_lead", float),  # the scores of its boxes of that class, less those of others
        ("score", np.float32),
        ("confirmed", bool),
        ("sightings", np.int64),
        ("evidence", float),
        ("credit", float),  # seconds of being carried that it has earned
        ("unseen", float),  # seconds since its last box
    ]
)


class Roster:
    def __init__(self) -> None:
        self.tracks: Table = np.zeros(0, _TRACK)
        self._next_id = 1  # never reused, so a planner cannot take a new object for an old one

    def __len__(self) -> int:
        return len(self.tracks)

    def keep(self, rows: Rows) -> None:
        self.tracks = self.tracks.take(rows)

    def add(self, classes: NDArray[np.int64]) -> Rows:
        known = len(self.tracks)
        tracks = np.zeros(known + len(classes), _TRACK)
        tracks[:known] = self.tracks
        tracks["class"][known:] = classes
        tracks["id"][known:] = np.arange(self._next_id, self._next_id + len(classes))
        self._next_id += len(classes)
        self.tracks = tracks
        return np.arange(known, len(tracks))

    def age(self, seconds: float) -> NDArray[np.bool_]:
        """Let time pass, and say which tracks are still worth keeping."""
        unseen = self.tracks["unseen"]
        just_seen = unseen == 0  # however slow the camera, each track gets a look at one frame
        unseen += seconds
        tentative_seconds = _TENTATIVE_SECONDS if len(unseen) < _FLOOD else 0.0
        patience = np.where(self.tracks["confirmed"], MEMORY_SECONDS, tentative_seconds)
        return just_seen | (unseen <= patience)

    def penalties(self) -> Floats:
        tentative = ~self.tracks["confirmed"]
        return _TENTATIVE_PENALTY * tentative + _PENALTY_A_SECOND_UNSEEN * self.tracks["unseen"]

    def sight(
        self,
        rows: Rows,
        scores: NDArray[np.float32],
        thresholds: NDArray[np.float32],
        urgent: NDArray[np.bool_],
        seconds: float,
    ) -> None:
        """The tracks at `rows` have a box in this frame. An `urgent` one is confirmed at once."""
        tracks = self.tracks
        tracks["unseen"][rows] = 0
        sureness = np.maximum(scores - thresholds, 0) / (1.001 - thresholds)
        tracks["credit"][rows] = np.maximum(tracks["credit"][rows], _LEAST_CARRY_SECONDS)
        tracks["credit"][rows] += seconds * sureness**2
        tracks["score"][rows] = scores
        if tracks["confirmed"].all():
            return
        tracks["sightings"][rows] += scores >= thresholds
        gained = np.full(len(tracks), _EVIDENCE_A_SECOND_MISSED * seconds)
        # A strict threshold does not make a good score poor evidence.
        neutral = np.minimum(_log_odds(thresholds), 0)
        gained[rows] = _SIGHTING_EVIDENCE + _log_odds(scores) - neutral
        evidence = np.maximum(tracks["evidence"] + gained, 0)
        tracks["evidence"] = evidence
        needed = np.where(evidence >= _ENOUGH_EVIDENCE, _LEAST_SIGHTINGS, _MOST_SIGHTINGS)
        tracks["confirmed"] |= tracks["sightings"] >= needed
        tracks["confirmed"][rows] |= urgent

    def vote(self, rows: Rows, classes: NDArray[np.int64], scores: NDArray[np.float32]) -> Rows:
        """Count these boxes towards their tracks' classes. Returns the rows that change class."""
        tracks = self.tracks
        votes = np.where(tracks["class"][rows] == classes, scores, -scores)
        leads = tracks["class_lead"][rows] + votes
        outvoted = leads < -_CLASS_MARGIN
        tracks["class_lead"][rows] = np.minimum(np.where(outvoted, -leads, leads), _MOST_CLASS_LEAD)
        tracks["class"][rows[outvoted]] = classes[outvoted]
        return rows[outvoted]

    def steady(self, step: float) -> NDArray[np.bool_]:
        """The confirmed tracks that had a box in the last frame, `step` seconds ago."""
        return self.tracks["confirmed"] & (self.tracks["unseen"] <= step)

    def stop_carrying(self) -> None:
        self.tracks["credit"] = 0

    def end_if_unseen(self, rows: Rows) -> None:
        unseen = self.tracks["unseen"]
        unseen[rows[unseen[rows] > 0]] = np.inf

    def reported(self) -> NDArray[np.bool_]:
        carry = np.minimum(self.tracks["credit"], _MOST_CARRY_SECONDS)
        return self.tracks["confirmed"] & (self.tracks["unseen"] <= carry * (1 + 1e-6))


def _log_odds(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    scores = np.minimum(np.maximum(scores, 0.01), 0.99)
    return np.log(scores / (1 - scores))
