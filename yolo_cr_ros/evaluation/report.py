"""The self-contained HTML report."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader

from yolo_cr_ros.evaluation.gallery import Mistake, worst
from yolo_cr_ros.evaluation.plots import plots
from yolo_cr_ros.evaluation.results import Evaluation
from yolo_cr_ros.evaluation.tables import headlines, tables


def render_report(
    evaluations: Sequence[Evaluation],
    summary: dict[str, Any],
    mistakes: Iterable[Mistake],
    training_log: list[dict[str, Any]],
) -> str:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    return environment.get_template("report.html").render(
        headlines=headlines(summary),
        notes=summary["notes"],
        tables=tables(summary),
        plots=plots(evaluations, summary, training_log) if evaluations else {},
        galleries=worst(mistake for mistake in mistakes if mistake.jpeg),
    )
