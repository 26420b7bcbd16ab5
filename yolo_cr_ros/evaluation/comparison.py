"""Two models on the same frames: what changed, how surely, and what the new one lost.

Neighbouring frames repeat each other, so whole stretches of a drive are resampled, never frames.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import t as student

from yolo_cr_ros.class_names import CORE_CLASSES
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.evaluation.coco import average_precision
from yolo_cr_ros.evaluation.matching import AP50
from yolo_cr_ros.evaluation.results import Evaluation, ranking_of, scored_classes
from yolo_cr_ros.evaluation.safety import log_average, miss_rates
from yolo_cr_ros.evaluation.tally import Tally

COMPARED = ("ap50", "recall", "precision", "log_average_miss_rate")
_RESAMPLES = 400
_SCORE_BINS = 256
_WANTED_STRETCHES = 20
_MOST_STRETCHES = 1000
_STRETCH_SECONDS = (2.0, 10.0)  # of video: the shortest and the longest
_STRETCH_STILLS = (5, 300)

Samples = dict[str, NDArray[np.float64]]  # each figure in each resample


def check_same_frames(new: Tally, old: Tally) -> None:
    stamps = (new.frames["stamp_ns"], old.frames["stamp_ns"])
    if new.sources != old.sources or not np.array_equal(*stamps):
        raise InputError(f"{new.sources[0]} gave the two models different frames")


def lost_boxes(new: Evaluation, old: Evaluation) -> NDArray[np.bool_]:
    """The labelled boxes that only the old model publishes."""
    return old.tally.truths["found"] & ~new.tally.truths["found"]


def compare(
    new: Sequence[Evaluation],
    old: Sequence[Evaluation],
    after: dict[str, Any],
    before: dict[str, Any],
) -> dict[str, Any]:
    """Each figure's change with its 95% interval. `after` and `before` are the two summaries."""
    stretches = split_into_stretches(new)
    count = int(stretches[-1][-1]) + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    weights = draws.astype(float)
    new_classes = scored_classes(new)
    old_classes = scored_classes(old)

    classes = {}
    ap_changes = {}
    for name in dict.fromkeys(new_classes + old_classes):
        now = _resampled(new, stretches, name, weights)
        then = _resampled(old, stretches, name, weights)
        ap_changes[name] = now["ap50"] - then["ap50"]
        classes[name] = {
            key: _change(
                _figure(before, name, key), _figure(after, name, key), now[key] - then[key], count
            )
            for key in COMPARED
        }
        classes[name]["lost"] = _count_lost(new, old, name)
        classes[name]["gained"] = _count_lost(old, new, name)

    def mean_change(names: list[str]) -> dict[str, Any]:
        names = [name for name in names if after["classes"][name]["ap50"] is not None]
        if not names:
            return _change(None, None, np.zeros(0), count)
        changes = np.array([ap_changes[name] for name in names])
        # A resample may hold no box of a rare class.
        means = np.nansum(changes, 0) / (~np.isnan(changes)).sum(0).clip(1)
        scores = [[each["classes"][name]["ap50"] for name in names] for each in (before, after)]
        return _change(float(np.mean(scores[0])), float(np.mean(scores[1])), means, count)

    shared = [name for name in new_classes if name in old_classes]
    return {
        "stretches": count,
        "core_ap50": mean_change([name for name in shared if name in CORE_CLASSES]),
        "map50": mean_change(shared),
        "classes": classes,
        "lost_classes": [name for name in old_classes if name not in new_classes],
    }


def split_into_stretches(evaluations: Sequence[Evaluation]) -> list[NDArray[np.intp]]:
    """For each recording, the stretch of each frame. They count up through all the recordings."""
    wanted_length = sum(len(each.tally.frames) for each in evaluations) / _WANTED_STRETCHES
    video_seconds = sum(each.seconds for each in evaluations)
    # A few seconds of video get shorter stretches, as one alone gives no interval.
    seconds = (np.clip(video_seconds / 4, 0.5, _STRETCH_SECONDS[0]), _STRETCH_SECONDS[1])
    stretches = []
    count = 0
    for evaluation in evaluations:
        clips = evaluation.tally.frames["clip"]
        limits: Any = _STRETCH_STILLS
        if evaluation.seconds:
            limits = np.multiply(seconds, len(clips) / evaluation.seconds).round().clip(1)
        length = np.clip(wanted_length, *limits)
        numbers = []
        for frames in np.unique(clips, return_counts=True)[1].tolist():
            pieces = max(int(frames // length), 1)
            numbers.append(count + np.arange(frames) * pieces // frames)
            count += pieces
        stretches.append(np.concatenate(numbers))
    return [numbers // -(-count // _MOST_STRETCHES) for numbers in stretches]


def _resampled(
    evaluations: Sequence[Evaluation],
    stretches: Sequence[NDArray[np.intp]],
    name: str,
    weights: NDArray[np.float64],
) -> Samples:
    """A class's figures, with each stretch counted as often as a row of `weights` says."""
    count = weights.shape[1]
    hit_scores = ranking_of(evaluations, name).curve().scores
    step = len(hit_scores) // _SCORE_BINS + 1
    edges = np.unique(np.append(hit_scores[::-step], np.inf))
    ranked = np.zeros((2, count * len(edges)))  # hits and false alarms, by stretch and score
    totals = np.zeros((4, count))  # frames, labelled boxes, published hits and false alarms

    def rank(kind: int, stretch: NDArray[np.intp], scores: NDArray[Any]) -> None:
        bins = edges.searchsorted(scores, "right") - 1
        cells = (stretch * len(edges) + bins)[bins >= 0]
        ranked[kind] += np.bincount(cells, minlength=ranked.shape[1])

    for evaluation, stretch in zip(evaluations, stretches, strict=True):
        if not evaluation.labels_class(name):
            continue
        tally = evaluation.tally
        candidates, truths, published = (
            rows[rows["label"] == tally.label(name)]
            for rows in (tally.candidates, tally.truths, tally.published)
        )
        for kind, column in enumerate(("hits", "false")):
            rows = candidates[candidates[column] & AP50 > 0]
            rank(kind, stretch[rows["frame"]], rows["score"])
        faint_frames, faint_scores, _ = tally.faint_of(name)
        rank(1, stretch[faint_frames], faint_scores)
        counted = [truths[~truths["crowd"]], published[published["hit"]]]
        counted.append(published[published["false"]])
        members = [stretch, *(stretch[rows["frame"]] for rows in counted)]
        totals += [np.bincount(each, minlength=count) for each in members]

    frames, boxes, found, wrong = totals @ weights.T
    hits, false_alarms = (weights @ ranked.reshape(2, count, -1))[..., ::-1].cumsum(-1)
    samples = {key: np.full(len(weights), np.nan) for key in COMPARED}
    for row in np.flatnonzero(boxes):
        recall = hits[row] / boxes[row]
        precision = hits[row] / (hits[row] + false_alarms[row]).clip(1)
        misses = miss_rates(recall, false_alarms[row] / frames[row])
        samples["ap50"][row] = average_precision(precision, recall)
        samples["log_average_miss_rate"][row] = log_average(misses)
    np.divide(100 * found, boxes, samples["recall"], where=boxes > 0)
    np.divide(100 * found, found + wrong, samples["precision"], where=found + wrong > 0)
    return samples


def _figure(summary: dict[str, Any], name: str, key: str) -> float | None:
    """A model that lacks a class finds none of it, which a comparison must show."""
    if name in summary["unscored"]:
        return {"ap50": 0.0, "recall": 0.0, "log_average_miss_rate": 100.0}.get(key)
    return summary["classes"][name][key]


def _change(
    before: float | None, after: float | None, samples: NDArray[np.float64], stretches: int
) -> dict[str, Any]:
    figures = {"before": before, "after": after, "change": None, "low": None, "high": None}
    if before is None or after is None:
        return figures
    change = after - before
    samples = samples[~np.isnan(samples)]
    if stretches < 2 or len(samples) < 2:
        return figures | {"change": change}
    # Percentiles of the resamples are too narrow when stretches are few; Student's t is not.
    error = samples.std() * np.sqrt(stretches / (stretches - 1))
    margin = float(student.ppf(0.975, stretches - 1) * error)
    low, high = np.clip([change - margin, change + margin], -100, 100).tolist()
    return figures | {"change": change, "low": low, "high": high}


def _count_lost(new: Sequence[Evaluation], old: Sequence[Evaluation], name: str) -> Any:
    return sum(
        int((lost_boxes(now, then) & now.tally.labels_among(now.tally.truths, [name])).sum())
        for now, then in zip(new, old, strict=True)
    )
