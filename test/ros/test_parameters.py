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
        ("airborne_classes:=[signs]", "did you mean 'sign'?"),
        ("cameras:=[2nd]", "cannot be part of a topic name"),
    ],
)
def test_a_bad_parameter_stops_it_with_one_line(vehicle, parameter, reason):
    assert vehicle.start(parameter).wait(60) == 1
    [line] = vehicle.log.splitlines()
    assert reason in line


def start_with_file(vehicle, file, text):
    file.write_bytes(text.encode())
    return vehicle.start(arguments=["--params-file", str(file)])


@pytest.mark.parametrize("section", ["detector", "/**/detector_node", "/*"])
def test_a_file_for_another_node_name_is_not_ignored(vehicle, tmp_path, section):
    text = (
        f"/**:\n ros__parameters:\n  use_sim_time: false\n{section}:\n ros__parameters:\n  iou: 1"
    )
    assert start_with_file(vehicle, tmp_path / "p.yaml", text).wait(60) == 1
    assert f"does not match this node, {vehicle.namespace}/detector" in vehicle.log


def test_a_file_as_users_save_it(vehicle, tmp_path):
    lines = [
        "\ufeffplanner:",
        "  ros__parameters: {threads: 4}",
        f"{vehicle.namespace[1:]}:",
        "  detector:",
        "    ros__parameters:",
        "      classes: []",
        "      airborne_classes: []",
        "      class_confidence: {Person: 0.2, car: 1}",
        "      cameras: [front, rear]",
        "      rear: {camera_height: 2}",
    ]
    start_with_file(vehicle, tmp_path / "p.yaml", "\r\n".join(lines))
    vehicle.wait(lambda: "car from 1, person from 0.2" in vehicle.log)
    assert vehicle.get("threads").integer_value == 0
    assert vehicle.get("airborne_classes").string_value == ""
    assert vehicle.get("rear.camera_height").double_value == 2
    assert vehicle.get("front.camera_height").string_value == "inherit"


def test_one_image_topic_for_several_cameras_is_refused(vehicle):
    assert vehicle.start("cameras:=[a, b]", arguments=["-r", "image:=/flir"]).wait(60) == 1
    assert "remap a/image" in vehicle.log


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
    replace(shipped, shape=replace(shipped.shape, stem=5)).save(tmp_path / "misfit.safetensors")
    assert vehicle.set("checkpoint", str(tmp_path / "misfit.safetensors")).successful
    vehicle.wait(lambda: vehicle.says("kept the old model", "model"), camera.send)
    assert vehicle.get("checkpoint").string_value == "edge"
    assert scores(camera.ask()) == before

    assert vehicle.set(
        "dictionary", str(other_dictionary(tmp_path / "other.safetensors"))
    ).successful
    vehicle.wait(lambda: scores(camera.ask()) != before)
