import re
from contextlib import ExitStack
from dataclasses import fields, replace

import cv2
import numpy as np
import pytest
from rcl_interfaces.msg import Parameter as ParameterMessage
from rcl_interfaces.msg import ParameterValue
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from samples import other_dictionary
from vehicle import FAULTY_NODE, labels, scores

from yolo_cr_ros import InputError
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.ros.node import DetectorNode
from yolo_cr_ros.ros.parameter_files import check_parameter_files
from yolo_cr_ros.ros.parameters import SETTINGS
from yolo_cr_ros.ros.spelling import meant_name
from yolo_cr_ros.settings import NODE_PARAMETER_GROUPS
from yolo_cr_ros.thermal.rendering import to_grey


@pytest.mark.parametrize("parameter", ["confidnce:=0.5", "checkpoint:=/nowhere.safetensors"])
def test_a_bad_parameter_stops_it_with_one_line(vehicle, parameter):
    assert vehicle.start(parameter).wait(60) == 1
    [line] = vehicle.log.splitlines()
    assert line.startswith("error: ")


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ("confidence:=1.5", "confidence must be a number from 0.0 to 1.0"),
        ("confidnce:=0.5", "did you mean 'confidence'?"),
        ("backend:=openvno", "did you mean 'openvino'?"),
        ("checkpoint:=/nowhere.safetensors", "no such file"),
        ("classes:=[persn]", "did you mean 'person'?"),
        ("mask:=/nowhere.png", "nowhere.png"),
        ("airborne_classes:=[signs]", "did you mean 'sign'?"),
        ("cameras:=[2nd]", "cannot be part of a topic name"),
        ("cameras:=[front] frnt.polarity:=black_hot", "did you mean 'front.polarity'?"),
        ("cameras:=[front] front.confidence:=0.5", "unknown parameter 'front.confidence'"),
    ],
)
def test_a_bad_parameter_is_named(ros, parameters, reason):
    words = [word for each in parameters.split() for word in ("-p", each)]
    with pytest.raises(InputError, match=re.escape(reason)), ExitStack() as stack:
        node = DetectorNode(cli_args=["--ros-args", *words])
        stack.callback(node.destroy_node)
        node.start()


@pytest.mark.parametrize(
    "slip", ["Confidence", "confidense", "camra_hight", "cameraPitch", "msak", "iuo", "backand"]
)
def test_a_slip_is_taken_for_our_name(slip):
    assert meant_name(slip, SETTINGS)


@pytest.mark.parametrize(
    "name", ["base_frame", "camera_width", "camera_name", "imu", "task", "frame_id", "output_size"]
)
def test_another_nodes_name_is_not(name):
    assert meant_name(name, SETTINGS) is None


def check_file(file, section, entry):
    file.write_text(f"{section}:\n  ros__parameters: {{{entry}}}\n")
    arguments = ["--ros-args", "--params-file", str(file)]
    node = DetectorNode(namespace="/front", cli_args=arguments)
    try:
        check_parameter_files(arguments, node)
        return node.get_parameter("iou").value
    finally:
        node.destroy_node()


@pytest.mark.parametrize(
    ("section", "entry", "iou"),
    [
        ("/**", "base_frame: x, lidar: {mask: y}, iou: 1", 1),
        ("/front/detector", "iou: 1, class_confidence: {car: 0.5}", 1),
        ("planner", "threads: 4, iou: 1", 0.5),
        ("/rear/detector", "iou: 1", 0.5),
        ("/front/detector_2", "iou: 1", 0.5),
    ],
)
def test_a_file_may_be_shared_with_other_nodes(ros, tmp_path, section, entry, iou):
    assert check_file(tmp_path / "p.yaml", section, entry) == iou


@pytest.mark.parametrize(
    ("section", "entry", "reason"),
    [
        ("detector", "iou: 1", "does not match this node, /front/detector"),
        ("/**/detector_node", "iou: 1", "does not match"),
        ("/front/detectr", "iou: 1", "does not match"),
        ("/*", "iou: 1", "does not match"),
        ("/front/detector", "base_frame: x", "unknown parameter 'base_frame'"),
        ("/**", "confidense: 1", "did you mean 'confidence'"),
    ],
)
def test_a_mistake_in_a_file_is_not_passed_over(ros, tmp_path, section, entry, reason):
    with pytest.raises(InputError, match=reason):
        check_file(tmp_path / "p.yaml", section, entry)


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
    (tmp_path / "p.yaml").write_bytes("\r\n".join(lines).encode())
    vehicle.start(arguments=["--params-file", str(tmp_path / "p.yaml")])
    vehicle.wait(lambda: "car from 1, person from 0.2" in vehicle.log)
    assert vehicle.get("threads").integer_value == 0
    assert vehicle.get("airborne_classes").string_value == ""
    assert vehicle.get("rear.camera_height").double_value == 2
    assert vehicle.get("front.camera_height").string_value == "inherit"


def test_one_image_topic_for_several_cameras_is_refused(ros):
    with pytest.raises(InputError, match="remap a/image"):
        DetectorNode(cli_args=["--ros-args", "-p", "cameras:=[a, b]", "-r", "image:=/flir"])


def test_thresholds_and_filters_change_live(vehicle, frames, tmp_path):
    mask = tmp_path / "mask.png"
    cv2.imwrite(str(mask), np.full((512, 640), 255, np.uint8))
    vehicle.start("confidence:=1", f"mask:={mask}")
    camera = vehicle.camera(frames).connect()
    mask.unlink()  # no other change may need it again
    assert vehicle.get("confidence").double_value == 1.0
    assert not camera.ask().detections

    assert vehicle.set("confidence", 0.3).successful
    assert vehicle.set("classes", ["car"]).successful
    assert set(labels(camera.ask())) == {"car"}
    for name, value, reason in [
        ("iou", 7, "from 0.0 to 1.0"),
        ("classes", "persn", "'person'"),
        ("checkpoint", "~nobody9/a", "no such file"),
        ("mask", str(mask), "mask.png"),
        ("dictionary", None, "cannot be unset"),
        ("confidence", float("nan"), ""),
        ("classes", [b"a"], "list of names"),
    ]:
        result = vehicle.set(name, value)
        assert not result.successful
        assert reason in result.reason
    of_no_type = ParameterMessage(name="iou", value=ParameterValue(type=42))
    client = vehicle.node.create_client(SetParameters, "detector/set_parameters")
    vehicle.wait(client.service_is_ready)
    client.call_async(SetParameters.Request(parameters=[of_no_type]))
    vehicle.wait(lambda: "request refused" in vehicle.log)
    assert set(labels(camera.ask())) == {"car"}

    names = [setting.name for group in NODE_PARAMETER_GROUPS for setting in fields(group)]
    described = vehicle.call(DescribeParameters, "describe_parameters", names=names).descriptors
    assert [each.name for each in described if each.description] == names


def test_a_model_is_swapped_live_and_a_bad_one_is_not(vehicle, frames, tmp_path):
    vehicle.start("freeze_timeout:=0", command=(*FAULTY_NODE, "none"))
    camera = vehicle.camera([to_grey(frames[0])]).connect()
    before = scores(camera.ask())

    (tmp_path / "cut.safetensors").write_bytes(b"\x10\x00")
    assert "truncated" in vehicle.set("checkpoint", str(tmp_path / "cut.safetensors")).reason
    # This one reads well, and fails only when the network is built from it.
    shipped = Checkpoint.load("edge")
    other_stem = replace(shipped.architecture, stem=5)
    replace(shipped, architecture=other_stem).save(tmp_path / "misfit.safetensors")
    misfit = str(tmp_path / "misfit.safetensors")
    assert vehicle.set_together(checkpoint=misfit, classes=["car"]).successful
    vehicle.wait(lambda: vehicle.says("kept the old model", "model"), camera.send)
    assert vehicle.get("checkpoint").string_value == "edge"
    assert vehicle.get("classes").string_array_value == ["car"]
    assert set(labels(camera.ask())) == {"car"}
    assert vehicle.set("classes", "").successful
    assert scores(camera.ask()) == before

    loads = vehicle.log.count("opening a backend")
    burst = [Parameter("threads", value=count).to_parameter_msg() for count in (4, 3, 2, 1)]
    vehicle.call(SetParameters, "set_parameters", parameters=burst)
    vehicle.wait(lambda: vehicle.says("ready", "model"))
    assert vehicle.log.count("opening a backend") == loads + 1
    assert vehicle.get("threads").integer_value == 1
    before = scores(camera.ask())

    assert vehicle.set(
        "dictionary", str(other_dictionary(tmp_path / "other.safetensors"))
    ).successful
    vehicle.wait(lambda: scores(camera.ask()) != before)
