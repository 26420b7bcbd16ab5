"""A summary as headlines and tables, which the terminal and the report both show."""

from collections.abc import Iterable, Iterator
from typing import Any

Table = list[list[str]]  # the first row is the header

_COMPARED_TITLES = {
    "ap50": "AP50",
    "recall": "recall",
    "precision": "precision",
    "log_average_miss_rate": "log-average miss rate",
}


def as_text(summary: dict[str, Any]) -> str:
    blocks = ["\n".join(f"{name}: {value}" for name, value in headlines(summary).items())]
    blocks += [f"{title}\n{aligned(table)}" for title, table in tables(summary).items()]
    return "\n\n".join([*blocks, "\n".join(summary["notes"])])


def aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in table
    )


def headlines(summary: dict[str, Any]) -> dict[str, str]:
    core = ", ".join(summary["core_classes"]) or "no core class"
    sizes = [f"{size} {figure(scores['ap50'])}" for size, scores in summary["by_size"].items()]
    errors = [f"{figure(error)} {when}" for when, error in summary["calibration_error"].items()]
    lines = {
        "core AP50": f"{figure(summary['core_ap50'])} ({core})",
        "mAP50 / mAP50:95": f"{figure(summary['map50'])} / {figure(summary['map50_95'])}",
        "AP50 by size": ", ".join(sizes),
        "calibration error": ", ".join(errors),
        "scored": summary["subject"],
    }
    if model := summary.get("model"):
        lines["checkpoint"] = _checkpoint(model)
    if against := summary.get("against"):
        lines["against"] = _checkpoint(against["model"])
    if settings := summary.get("settings"):
        lines["settings"] = ", ".join(
            f"{name}={_setting(value)}" for name, value in settings.items() if value
        )
    return lines


def tables(summary: dict[str, Any]) -> dict[str, Table]:
    """By title. Those without rows are left out."""
    scored = {
        name: scores
        for name, scores in summary["classes"].items()
        if name not in summary["unscored"]
    }
    made = {
        "Classes (precision and recall are of what is published)": _classes(summary["classes"]),
        "Recall (and boxes) by height in pixels": _bands(scored, "by_height"),
        "Recall (and boxes) by range in metres": _bands(scored, "by_range"),
        "Miss rate at so many false alarms a frame": _miss_rates(scored),
        "Tracking": _tracking(summary["tracking"]),
        "Recordings": _recordings(summary),
    }
    if against := summary.get("against"):
        title = f"Against the old model, with 95% intervals from {against['stretches']} stretches"
        made[title] = _changes(against)
        made["Labelled boxes that only one model publishes"] = _lost_and_gained(against)
        made["Lost by the new model: people first, and the largest"] = _lost(against)
    made["Requirements"] = _gates(summary.get("gates", []))
    return {title: rows for title, table in made.items() if len(rows := list(table)) > 1}


def figure(value: float | None, form: str = ".1f") -> str:
    return "-" if value is None else format(value, form)


def _checkpoint(model: dict[str, Any]) -> str:
    return f"{model['checkpoint']}, SHA-256 {model['sha256']}"


def _setting(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name}:{entry}" for name, entry in value.items()]
    return "+".join(value) if isinstance(value, list | tuple) else str(value)


def _classes(classes: dict[str, Any]) -> Iterator[list[str]]:
    yield ["class", "boxes", "AP50", "AP50:95", "precision", "recall", "false a frame"]
    for name, scores in classes.items():
        shares = [figure(scores[key]) for key in ("ap50", "ap50_95", "precision", "recall")]
        yield [name, str(scores["boxes"]), *shares, figure(scores.get("false_per_frame"), ".2f")]


def _bands(classes: dict[str, Any], key: str) -> Iterator[list[str]]:
    banded = {name: scores[key] for name, scores in classes.items() if scores[key]}
    yield ["class", *next(iter(banded.values()), [])]
    for name, bands in banded.items():
        cells = [
            f"{figure(band['recall'])} ({band['boxes']})" if band["boxes"] else "-"
            for band in bands.values()
        ]
        yield [name, *cells]


def _miss_rates(classes: dict[str, Any]) -> Iterator[list[str]]:
    rates: Iterable[str] = next((scores["miss_rate"] for scores in classes.values()), [])
    yield ["class", *rates, "log average"]
    for name, scores in classes.items():
        yield [name, *map(figure, [*scores["miss_rate"].values(), scores["log_average_miss_rate"]])]


def _tracking(tracking: dict[str, Any] | None) -> Iterator[list[str]]:
    header = ["", "HOTA", "IDF1", "id switches", "recall", "dropouts", "false tracks a minute"]
    yield [*header, "first report, median / 90% (s)", "never"]
    if not tracking:
        return
    rows = {"tracks": tracking} | {f"  {name}": each for name, each in tracking["classes"].items()}
    for name, scores in (rows | {"detections": tracking["detections"]}).items():
        if scores:
            yield [
                name,
                figure(scores["hota"]),
                figure(scores["idf1"]),
                str(scores["id_switches"]),
                figure(scores["recall"]),
                str(scores["dropouts"]),
                figure(scores["false_tracks_per_minute"]),
                " / ".join(figure(each, ".2f") for each in scores["time_to_first_report"].values()),
                f"{scores['never_reported']} of {scores['objects']}",
            ]


def _recordings(summary: dict[str, Any]) -> Iterator[list[str]]:
    header = ["recording", "frames", "core AP50", "mAP50", "person recall"]
    yield [*header, "hours", "detections", "blind s", "impaired s"]
    recordings = summary.get("recordings", [])
    if len(recordings) < 2 and summary["frames"]:
        return
    for recording in [*recordings, summary]:
        drive = recording.get("drive") or {}
        person = recording.get("classes", {}).get("person", {})
        yield [
            recording.get("source", "all"),
            str(drive.get("frames") or recording["frames"]),
            *map(
                figure, [recording.get("core_ap50"), recording.get("map50"), person.get("recall")]
            ),
            figure(drive.get("hours"), ".3f"),
            figure(drive.get("detections"), "d"),
            figure(drive.get("blind_seconds")),
            figure(drive.get("impaired_seconds")),
        ]


def _changes(against: dict[str, Any]) -> Iterator[list[str]]:
    yield ["figure", "old", "new", "change", "interval", "verdict"]
    rows = [("core AP50", "ap50", against["core_ap50"]), ("mAP50", "ap50", against["map50"])]
    for name, changes in against["classes"].items():
        rows += [(f"{name} {title}", key, changes[key]) for key, title in _COMPARED_TITLES.items()]
    for name, key, change in rows:
        if change["change"] is None:
            continue
        interval = verdict = "-"
        if change["low"] is not None:
            interval = f"{change['low']:+.1f} to {change['high']:+.1f}"
            verdict = "same" if change["low"] == change["high"] == 0 else "unclear"
            if change["low"] > 0 or change["high"] < 0:
                better = (change["change"] > 0) != (key == "log_average_miss_rate")
                verdict = "better" if better else "WORSE"
        scores = [figure(change["before"]), figure(change["after"])]
        yield [name, *scores, figure(change["change"], "+.1f"), interval, verdict]


def _lost_and_gained(against: dict[str, Any]) -> Iterator[list[str]]:
    yield ["class", "lost", "gained"]
    for name, changes in against["classes"].items():
        yield [name, str(changes["lost"]), str(changes["gained"])]


def _lost(against: dict[str, Any]) -> Iterator[list[str]]:
    yield ["source", "stamp_ns", "class", "xyxy", "frames"]
    for lost in against["lost_objects"]:
        box = " ".join(f"{edge:.0f}" for edge in lost["xyxy"])
        yield [lost["source"], str(lost["stamp_ns"]), lost["label"], box, str(lost["frames"])]


def _gates(gates: list[dict[str, Any]]) -> Iterator[list[str]]:
    yield ["requirement", "measured", "verdict"]
    for gate in gates:
        yield [gate["require"], figure(gate["value"], ".6g"), "met" if gate["passed"] else "FAILED"]
