import re

import pytest
from samples import ROOT

from yolo_cr_ros.evaluation.gates import Gate

DRIVE = {"causes": {"blurred": 2}, "by_class": {"car": 5}}
SUMMARY = {
    "model": {"thresholds": {"car": 0.4, "person": 0.3}},
    "drive": DRIVE,
    "recordings": [{"drive": DRIVE}],
}


def passes(text, summary=SUMMARY):
    return Gate.parse(text).check(summary)["passed"]


@pytest.mark.parametrize(
    "name",
    ["causes.frozen", "causes.no 3D output", "recordings.0.drive.causes.blank", "by_class.person"],
)
def test_what_never_happened_counts_as_zero(name):
    assert passes(f"{name}==0")
    assert not passes(f"{name}==0", {"model": None, "drive": None})


@pytest.mark.parametrize("name", ["causes.blurred", "causes.frozn", "by_class.dog"])
def test_what_happened_or_was_not_looked_for_is_not_zero(name):
    assert not passes(f"{name}==0")


def test_every_cause_in_the_manual_can_be_required_but_for_the_nodes_own():
    manual = (ROOT / "docs/cameras.md").read_text()
    cells = re.findall(r"^\| (`.+`) \| (?:Blind|Impaired) \|", manual, re.MULTILINE)
    causes = set(re.findall(r"`(.+?)`", " ".join(cells)))
    failing = {cause for cause in causes if not passes(f"causes.{cause}<=2")}
    assert failing == {"stalled", "late stamps", "stamps ahead", "several cameras"}
