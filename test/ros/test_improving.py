"""Follows the manual's page from bags to a deployed model, with its own commands."""

import json
import re
import shlex
from pathlib import Path

import pytest
from samples import ROOT, cli, write_coco
from vehicle import labels, scores

pytest.importorskip("rosbags")
pytest.importorskip("matplotlib")

from fleets import write_drive

from yolo_cr_ros import Detector
from yolo_cr_ros.io.street import Street
from yolo_cr_ros.thermal.rendering import to_grey


def correct_the_labels(street):
    """Does the labeller's work from the street's true boxes, and exports as CVAT does."""
    document = json.loads(Path("mined/coco.json").read_text())
    categories = {each["name"]: each["id"] for each in document["categories"]}
    truths = {frame.stamp_ns: frame.truth for frame in street}
    document["annotations"] = [
        {"image_id": image["id"], "category_id": categories[label], "bbox": [x, y, r - x, b - y]}
        for image in document["images"]
        for label, (x, y, r, b), *_ in truths[image["stamp_ns"]].boxes()
    ]
    Path("mined/annotations").mkdir()
    Path("mined/annotations/instances_default.json").write_text(json.dumps(document))


def test_mine_label_fine_tune_compare_deploy(vehicle, street, frames, tmp_path, monkeypatch):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/improving.md").read_text(), re.DOTALL)
    mine, train, compare, deploy = (shlex.split(each.replace("\\\n", "")) for each in blocks[:4])
    monkeypatch.chdir(tmp_path)
    write_drive(Path("bags/monday"), street[:8], labelled=False)
    write_drive(Path("bags/tuesday"), street[8:16], labelled=False)
    write_coco(Path("test"), [Street().frame(number) for number in range(30, 62)])

    assert cli(*mine[1:], "--frames", 3, "--labeller", "edge") == 0
    correct_the_labels(street)
    assert cli(*train[1:], "--steps", 2, "--batch", 1) == 0
    status = cli(*compare[1:], "--backend", "torch")  # which needs no conversion
    summary = json.loads(Path("report/metrics.json").read_text())
    assert status == (0 if all(gate["passed"] for gate in summary["gates"]) else 3)
    assert summary["frames_trained_on"] == 0
    assert all(gate["value"] is not None for gate in summary["gates"])
    assert summary["against"]["classes"]["person"]["recall"]["change"] > -10
    assert summary["model"]["sha256"] != summary["against"]["model"]["sha256"]

    checkpoint = tmp_path / deploy[-1].removeprefix("checkpoint:=")
    vehicle.start(f"checkpoint:={checkpoint}", "backend:=torch")
    grey = to_grey(street[-1].image)
    answer = vehicle.camera(frames).connect().ask(vehicle.message(grey))
    assert "person" in labels(answer)
    assert scores(answer) == pytest.approx(
        Detector(checkpoint, backend="torch")(grey).scores, abs=1e-4
    )
