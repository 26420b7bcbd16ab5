"""The self-contained HTML report."""

from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from jinja2 import Environment, PackageLoader

from yolo_cr_ros.evaluation.gallery import gallery
from yolo_cr_ros.evaluation.plots import plots
from yolo_cr_ros.evaluation.scoring import Evaluation
from yolo_cr_ros.evaluation.summary import class_table, headlines
from yolo_cr_ros.io.source import Shot


def render_report(evaluation: Evaluation, summary: dict[str, Any], shots: Iterable[Shot]) -> str:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    return environment.get_template("report.html").render(
        headlines=headlines(summary),
        notes=summary["notes"],
        table=class_table(summary),
        plots=plots(evaluation),
        galleries=gallery(evaluation.published, shots),
    )
