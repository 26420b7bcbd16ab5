"""The paper's figures, each as a PNG."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from yolo_cr_ros.evaluation.records import Record, match, outcomes_by_class
from yolo_cr_ros.evaluation.scoring import Evaluation

_CURVES_SHOWN = 8


def plots(evaluation: Evaluation) -> dict[str, bytes]:
    pictures = {}
    for title, axes in _drawn(evaluation):
        buffer = io.BytesIO()
        axes.figure.savefig(buffer, format="png", dpi=90)  # type: ignore[union-attr]
        pictures[title] = buffer.getvalue()
    return pictures


def confusion(published: list[Record], classes: list[str]) -> NDArray[np.int64]:
    """Rows are reported classes and columns true ones. The last of each is the background."""
    index, counts = (
        {name: i for i, name in enumerate(classes)},
        np.zeros((len(classes) + 1,) * 2, np.int64),
    )
    for record in published:
        claimed = match(record.truth, record.found, same_class=False)
        true = [index[label] for label in record.truth.labels] + [-1]
        for label, box in zip(record.found.labels, claimed, strict=True):
            if label in index:
                counts[index[label], true[box]] += 1
        for box in set(np.flatnonzero(~record.truth.crowd)) - set(claimed):
            counts[-1, true[box]] += 1
    return counts


def _drawn(evaluation: Evaluation) -> Iterator[tuple[str, Axes]]:
    counts = evaluation.box_counts
    classes, names = list(counts), [_plain(name) for name in counts]
    axes = _axes("boxes", "")
    axes.bar_label(axes.barh(names[::-1], list(counts.values())[::-1]))
    yield "Class counts", axes

    relative = np.concatenate(
        [each.truth.xyxy / (each.shape[::-1] * 2) for each in evaluation.records]
    )
    axes = _axes("x, as a share of the width", "y, as a share of the height")
    axes.hist2d(
        *((relative[:, :2] + relative[:, 2:]) / 2).T, bins=48, range=[[0, 1], [0, 1]], cmap="Blues"
    )
    axes.invert_yaxis()
    yield "Box positions", axes

    xyxy = np.concatenate([record.truth.xyxy for record in evaluation.records])
    axes = _axes("width in pixels", "height in pixels")
    axes.loglog(*(xyxy[:, 2:] - xyxy[:, :2]).T, ".", alpha=0.25, markersize=4)
    yield "Box sizes", axes

    yield (
        "Confusion matrix, at the published thresholds",
        _confusion_axes(evaluation, classes, names),
    )

    outcomes = outcomes_by_class(evaluation.records, classes[:_CURVES_SHOWN]).values()
    curves = [
        dict(zip(("precision", "recall", "F1"), each.curves(), strict=True), confidence=each.scores)
        for each in outcomes
    ]
    for x, y in (
        ("confidence", "F1"),
        ("confidence", "precision"),
        ("confidence", "recall"),
        ("recall", "precision"),
    ):
        axes = _axes(x, y)
        lines = [axes.plot(curve[x], curve[y])[0] for curve in curves]
        axes.legend(lines, names[: len(lines)], fontsize="small")
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        yield f"{y.capitalize()} against {x}", axes

    log: list[dict[str, Any]] = (
        evaluation.checkpoint.training.get("log", []) if evaluation.checkpoint else []
    )
    if log:
        axes = _axes("step", "weighted loss")
        for term in sorted(log[0].keys() - {"step"}):
            axes.plot([row["step"] for row in log], [row[term] for row in log], label=_plain(term))
        axes.legend()
        yield "Training curves", axes


def _confusion_axes(evaluation: Evaluation, classes: list[str], names: list[str]) -> Axes:
    counts, ticks = confusion(evaluation.published, classes), [*names, "background"]
    shares = counts / counts.sum(0).clip(1)
    axes = _axes("true", "reported")
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(ticks)), ticks, rotation=45, ha="right", fontsize="small")
    axes.set_yticks(range(len(ticks)), ticks, fontsize="small")
    for row, column in zip(*counts.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(
            column,
            row,
            str(counts[row, column]),
            ha="center",
            va="center",
            color=colour,
            fontsize=7,
        )
    return axes


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(5.4, 4.2), constrained_layout=True).add_subplot()
    axes.set(xlabel=x, ylabel=y)
    return axes


def _plain(text: str) -> str:
    return text.replace("$", r"\$")  # matplotlib reads $...$ as a formula
