"""Requirements such as `person.recall>=80`, on any figure of a summary."""

import difflib
import operator
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.errors import InputError, unknown_name

_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_FORM = re.compile(r"([^<>=]+?)\s*([<>=]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*%?")
# How a figure's name can end, so that a slip of the pen is refused before an hour's work.
ENDINGS = """
    core_ap50 map50 map50_95 ap50 ap50_95 boxes precision recall false_per_frame
    log_average_miss_rate 1 01 before after frames frames_trained_on id_switches idf1 hota dropouts
    dropouts_per_minute false_tracks false_tracks_per_minute median p90 objects never_reported
    stretches change low high lost gained hours blind_frames impaired_frames blind_seconds
    impaired_seconds silent_seconds detections
""".split()  # noqa: SIM905
# What a recording's frames are checked for. A misspelt cause must not pass for one that never came.
_CAUSES = """
    blank nearly_blank frozen covered_or_dead blurred noisy striped squeezed clipped stuck_pixels
    scrambled torn blocky upside_down on_its_side inverted masked wrong_time wrong_source
    no_3d_output damaged_video
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Gate:
    text: str
    name: str
    comparison: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Gate":
        form = _FORM.fullmatch(text.strip().lower().replace("≥", ">=").replace("≤", "<="))
        if not form:
            raise InputError(
                f'--require takes a figure and its limit in quotes, such as "person.recall>=80", '
                f"not '{text}'"
            )
        name = _normal(form[1])
        ending = name.rpartition(".")[2]
        if ending not in ENDINGS and not re.search(r"(by_class|causes)\.", name):
            raise unknown_name("figure", ending, ENDINGS)
        return cls(text.strip(), name, form[2], float(form[3]))

    def check(self, summary: dict[str, Any]) -> dict[str, Any]:
        """A figure that was not measured fails, as nothing shows it to be good."""
        figures = _zero_counts(summary) | dict(named_figures(summary))
        names = [prefix + self.name for prefix in ("", "tracking.", "drive.")]
        name = next((name for name in names if name in figures), self.name)
        value = figures.get(name)
        result = {"require": self.text, "value": value}
        result["passed"] = value is not None and _COMPARISONS[self.comparison](value, self.limit)
        if name not in figures:
            result["problem"] = f"not measured here; the nearest is {_nearest(name, figures)}"
        return result


def named_figures(data: Any, name: str = "") -> Iterator[tuple[str, float | None]]:
    """Each number in a summary, named by its keys with dots between."""
    if name == ".recordings":
        data = dict(enumerate(data))
    if isinstance(data, dict):
        for key, value in data.items():
            if name or key not in ("model", "settings"):
                yield from named_figures(value, f"{name}.{key}")
    elif isinstance(data, int | float | None) and not isinstance(data, bool):
        yield _normal(name), data


def _zero_counts(summary: dict[str, Any]) -> dict[str, float | None]:
    """A drive lists only the causes and classes that it met, though it was searched for all."""
    if not summary.get("drive"):  # as for a recorded topic
        return {}
    classes = summary["model"]["thresholds"]
    zeros = {"causes": dict.fromkeys(_CAUSES, 0), "by_class": dict.fromkeys(classes, 0)}
    recordings = [{"drive": zeros} for _ in summary["recordings"]]
    return dict(named_figures({"drive": zeros, "recordings": recordings}))


def _nearest(name: str, figures: Iterable[str]) -> str:
    return difflib.get_close_matches(name, list(figures), n=1, cutoff=0)[0]


def _normal(name: str) -> str:
    """`classes.` may be left out, and a class goes by any of its usual names."""
    words = [canonical(word.replace("_", " ")).replace(" ", "_") for word in name.split(".")]
    return ".".join(word for word in words if word not in ("", "classes"))
