import re
from dataclasses import asdict, fields

import pytest
import yaml
from samples import ROOT

from yolo_cr_ros import InputError
from yolo_cr_ros.settings import NODE_PARAMETER_GROUPS, pick

SETTINGS = [setting for group in NODE_PARAMETER_GROUPS for setting in fields(group)]


def checked(values):
    return {k: v for group in NODE_PARAMETER_GROUPS for k, v in asdict(pick(group, values)).items()}


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("confidence", [1.0, 1, "1", " 1.0 "]),
        ("threads", [2, 2.0, "2"]),
        ("backend", ["openvino", "OpenVINO"]),
        ("polarity", ["black_hot", "Black-Hot"]),
        ("classes", [("car", "other vehicle"), "car, other vehicle,", "['car', 'other vehicle']"]),
        ("autostart", [False, "false", "False"]),
    ],
)
def test_spellings_of_one_value_agree(name, spellings):
    assert {repr(checked({name: each})[name]) for each in spellings} == {repr(spellings[0])}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("confidence", "0,5"),
        ("confidence", float("nan")),
        ("iou", True),
        ("threads", 1.5),
        ("camera_pitch", 5),
        ("checkpoint", 3),
        ("classes", [1]),
        ("autostart", "maybe"),
    ],
)
def test_a_bad_value_names_its_setting(name, value):
    with pytest.raises(InputError, match=name):
        checked({name: value})


def test_the_shipped_parameter_file_lists_every_default():
    values = yaml.safe_load((ROOT / "config/detector.yaml").read_text())["/**"]["ros__parameters"]
    assert list(values) == [setting.name for setting in SETTINGS if setting.default != ()]
    assert checked(values) == checked({})


def test_the_manual_lists_every_parameter_as_it_is():
    manual = (ROOT / "docs/node.md").read_text().partition("## Parameters")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \|(.*)\|(.*)\| (.*) \|$", manual, re.MULTILINE)
    assert [(row[0], row[3]) for row in rows] == [
        (each.name, each.metadata["description"]) for each in SETTINGS
    ]
    assert checked({name: default.strip(" `") for name, default, *_ in rows}) == checked({})
    for setting, row in zip(SETTINGS, rows, strict=True):
        assert all(
            str(each) in row[2]
            for each in setting.metadata["limits"] or setting.metadata["choices"]
        )
