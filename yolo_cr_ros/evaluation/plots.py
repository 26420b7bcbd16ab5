"""The report's figures, each as a PNG."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from yolo_cr_ros.evaluation.matching import claims, overlaps
from yolo_cr_ros.evaluation.results import Evaluation, box_counts, ranking_of, scored_classes

_CURVES_SHOWN = 8
_POINTS_SHOWN = 20_000
_CURVE_POINTS = 2000

Plots = Iterator[tuple[str, Axes]]


def plots(
    evaluations: Sequence[Evaluation], summary: dict[str, Any], log: list[dict[str, Any]]
) -> dict[str, bytes]:
    """By title. `log` is the checkpoint's training log."""
    classes = scored_classes(evaluations)
    groups = [
        _recall_bars(summary, classes[:4]),
        _curves(evaluations, classes[:_CURVES_SHOWN]),
        _confusion(evaluations, classes),
        _labels(evaluations),
        _training(log),
    ]
    pictures = {}
    for title, axes in (plot for group in groups for plot in group):
        buffer = io.BytesIO()
        axes.figure.savefig(buffer, format="png", dpi=90)  # type: ignore[union-attr]
        pictures[title] = buffer.getvalue()
    return pictures


def confusion(evaluations: Sequence[Evaluation], classes: list[str]) -> NDArray[np.int64]:
    """Rows are reported classes and columns true ones. The last of each is the background."""
    counts = np.zeros((len(classes) + 1,) * 2, np.int64)
    for evaluation in evaluations:
        tally = evaluation.tally
        shown = [name for name in classes if evaluation.labels_class(name)]
        places = np.array([classes.index(name) if name in shown else -1 for name in tally.classes])
        truths, published = (
            tally.by_frame(rows[tally.labels_among(rows, shown)])
            for rows in (tally.truths, tally.published)
        )
        for true, found in zip(truths, published, strict=True):
            claimed = claims(overlaps(found["xyxy"], true["xyxy"], true["crowd"]), true["crowd"])
            columns = np.append(places[true["label"]], -1).astype(int)
            np.add.at(counts, (places[found["label"]].astype(int), columns[claimed]), 1)
            missed = np.append(~true["crowd"], False)
            missed[claimed] = False
            np.add.at(counts[-1], columns[missed], 1)
    return counts


def _recall_bars(summary: dict[str, Any], classes: list[str]) -> Plots:
    for key, measure in {"by_height": "height in pixels", "by_range": "range in metres"}.items():
        banded = {name: bands for name in classes if (bands := summary["classes"][name][key])}
        if not banded:
            continue
        axes = _axes(measure, "recall, %")
        width = 0.8 / len(banded)
        groups = []
        for number, bands in enumerate(banded.values()):
            places = np.arange(len(bands)) - 0.4 + (number + 0.5) * width
            groups.append(axes.bar(places, [band["recall"] or 0 for band in bands.values()], width))
            axes.bar_label(groups[-1], [band["boxes"] or "" for band in bands.values()], fontsize=6)
            axes.set_xticks(range(len(bands)), list(bands))
        axes.legend(groups, [_plain(name) for name in banded], fontsize="small")
        axes.set_ylim(0, 105)
        yield f"Recall by {measure}, with the number of boxes", axes


def _curves(evaluations: Sequence[Evaluation], classes: list[str]) -> Plots:
    curves = []
    for name in classes:
        ranking = ranking_of(evaluations, name)
        curve = ranking.curve()
        columns: dict[str, NDArray[Any]] = {
            "confidence": curve.scores,
            "precision": curve.precision,
            "recall": curve.recall,
            "F1": curve.f1,
            "miss rate": 1 - curve.recall,
            "false alarms a frame": curve.false_alarms / ranking.frames,
        }
        curves.append({key: _thinned(values, _CURVE_POINTS) for key, values in columns.items()})
    for y, x in (
        ("miss rate", "false alarms a frame"),
        ("precision", "recall"),
        ("F1", "confidence"),
        ("precision", "confidence"),
        ("recall", "confidence"),
    ):
        axes = _axes(x, y)
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        if y == "miss rate":
            axes.set(xlim=(1e-3, 10), xscale="log")
        lines = [axes.plot(curve[x], curve[y])[0] for curve in curves]
        axes.legend(lines, [_plain(name) for name in classes], fontsize="small")
        yield f"{y.capitalize()} against {x}", axes


def _confusion(evaluations: Sequence[Evaluation], classes: list[str]) -> Plots:
    counts = confusion(evaluations, classes)
    shares = counts / counts.sum(0).clip(1)
    ticks = [*map(_plain, classes), "background"]
    axes = _axes("true", "reported")
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(ticks)), ticks, rotation=45, ha="right", fontsize="small")
    axes.set_yticks(range(len(ticks)), ticks, fontsize="small")
    for row, column in zip(*counts.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.5 else "black"
        text = str(counts[row, column])
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=7)
    yield "Confusion matrix, at the published thresholds", axes


def _labels(evaluations: Sequence[Evaluation]) -> Plots:
    counts = box_counts(evaluations)
    axes = _axes("boxes", "")
    axes.bar_label(axes.barh([_plain(name) for name in counts][::-1], [*counts.values()][::-1]))
    yield "Class counts", axes

    tallies = [evaluation.tally for evaluation in evaluations]
    xyxy = np.concatenate([tally.truths["xyxy"] for tally in tallies])
    shapes = np.concatenate([tally.frames["shape"][tally.truths["frame"]] for tally in tallies])
    centres = (xyxy[:, :2] + xyxy[:, 2:]) / 2 / shapes[:, ::-1]
    axes = _axes("x, as a share of the width", "y, as a share of the height")
    axes.hist2d(*centres.T, bins=48, range=[[0, 1], [0, 1]], cmap="Blues")
    axes.invert_yaxis()
    yield "Box positions", axes

    xyxy = _thinned(xyxy, _POINTS_SHOWN)
    axes = _axes("width in pixels", "height in pixels")
    axes.loglog(*(xyxy[:, 2:] - xyxy[:, :2]).T, ".", alpha=0.25, markersize=4)
    yield "Box sizes", axes


def _training(log: list[dict[str, Any]]) -> Plots:
    if not log:
        return
    axes = _axes("step", "weighted loss")
    for term in sorted(log[0].keys() - {"step"}):
        axes.plot([row["step"] for row in log], [row.get(term) for row in log], label=_plain(term))
    axes.legend()
    yield "Training curves", axes


def _thinned(values: NDArray[Any], most: int) -> NDArray[Any]:
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).astype(int)]


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(5.4, 4.2), constrained_layout=True).add_subplot()
    axes.set(xlabel=x, ylabel=y)
    return axes


def _plain(text: str) -> str:
    return text.replace("$", r"\$")  # matplotlib reads $...$ as a formula
