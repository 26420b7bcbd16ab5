from dataclasses import fields, replace

import pytest
from rcl_interfaces.srv import DescribeParameters
from samples import other_dictionary
from vehicle import labels, scores

from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.settings import NODE_PARAMETER_GROUPS
from yolo_cr_ros.thermal.rendering import to_grey


@pytest.mark.parametrize(
    ("parameter", "reason"),
    [
        ("confidence:=1.5", "confidence must be a number from 0.0 to 1.0"),
        ("confidnce:=0.5", "did you mean 'confidence'?"),
        ("backend:=openvno", "did you mean 'openvino'?"),
        ("checkpoint:=/nowhere.safetensors", "no such file"),
        ("classes:=[persn]", "did you mean 'person'?"),
        ("mask:=/nowhere.png", "nowhere.png"),
        ("cameras:=[2nd]", "cannot be part of a topic name"),
    ],
)
def test_a_bad_parameter_stops_it_with_one_line(vehicle, parameter, reason):
    assert vehicle.start(parameter).wait(60) == 1
    [line] = vehicle.log.splitlines()
    assert reason in line


def test_thresholds_and_filters_change_live(vehicle, frames):
    vehicle.start("confidence:=1")
    camera = vehicle.camera(frames).connect()
    assert vehicle.get("confidence").double_value == 1.0
    assert not camera.ask().detections

    assert vehicle.set("confidence", 0.3).successful
    assert vehicle.set("classes", ["car"]).successful
    assert set(labels(camera.ask())) == {"car"}
    for name, value, reason in [
        ("iou", 7, "from 0.0 to 1.0"),
        ("classes", "cars", "'car'"),
        ("checkpoint", "~nobody9/a", "no such file"),
    ]:
        result = vehicle.set(name, value)
        assert not result.successful
        assert reason in result.reason
    assert set(labels(camera.ask())) == {"car"}

    names = [setting.name for group in NODE_PARAMETER_GROUPS for setting in fields(group)]
    described = vehicle.call(DescribeParameters, "describe_parameters", names=names).descriptors
    assert [each.name for each in described if each.description] == names


def test_a_model_is_swapped_live_and_a_bad_one_is_not(vehicle, frames, tmp_path):
    vehicle.start("freeze_timeout:=0")
    camera = vehicle.camera([to_grey(frames[0])]).connect()
    before = scores(camera.ask())

    (tmp_path / "cut.safetensors").write_bytes(b"\x10\x00")
    assert "truncated" in vehicle.set("checkpoint", str(tmp_path / "cut.safetensors")).reason
    # This one reads well, and fails only when the network is built from it.
    shipped = Checkpoint.load("edge")
    replace(shipped, shape=replace(shipped.shape, stem=8)).save(tmp_path / "misfit.safetensors")
    assert vehicle.set("checkpoint", str(tmp_path / "misfit.safetensors")).successful
    vehicle.wait(lambda: vehicle.says("kept the old model", "model"), camera.send)
    assert vehicle.get("checkpoint").string_value == "edge"
    assert scores(camera.ask()) == before

    assert vehicle.set(
        "dictionary", str(other_dictionary(tmp_path / "other.safetensors"))
    ).successful
    vehicle.wait(lambda: scores(camera.ask()) != before)
