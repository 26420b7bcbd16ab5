"""The main job, over DDS."""

import signal

import cv2
import numpy as np
import pytest
from samples import ROOT
from sensor_msgs.msg import CompressedImage, Image
from vehicle import BEST_EFFORT, figures, labels, scores
from vision_msgs.msg import Detection2DArray, LabelInfo, VisionInfo

from yolo_cr_ros.messages.live.images import to_array
from yolo_cr_ros.messages.vision_definitions import detection_xyxy
from yolo_cr_ros.ros.subscription import LATCHED
from yolo_cr_ros.thermal.rendering import to_grey


@pytest.mark.parametrize("qos", [10, BEST_EFFORT], ids=["reliable", "best effort"])
def test_answers_under_the_images_header_as_the_detector_does(vehicle, frames, detector, qos):
    vehicle.start()
    camera = vehicle.camera(frames, qos=qos).connect()
    assert {"person", "car"} <= set(labels(camera.ask()))

    grey = to_grey(frames[3])
    message = vehicle.message(grey)
    answer, expected = camera.ask(message), detector(grey)
    assert [each.header for each in (answer, *answer.detections)] == [message.header] * (
        len(expected) + 1
    )
    assert labels(answer) == expected.labels
    assert scores(answer) == pytest.approx(expected.scores)
    np.testing.assert_allclose(
        [detection_xyxy(d) for d in answer.detections], expected.xyxy, atol=1e-3
    )
    assert len({each.id for each in answer.detections} - {""}) == len(expected)

    # Finding nothing is an answer too.
    assert vehicle.set("confidence", 1).successful
    assert not camera.ask().detections


def test_overlays_and_model_information(vehicle, frames):
    vehicle.start("classes:=[Person, car]")
    camera = vehicle.camera(frames).connect()
    raw, jpeg = (
        vehicle.listen(Image, "overlay", 1),
        vehicle.listen(CompressedImage, "overlay/compressed", 1),
    )
    label_info, vision_info = (
        vehicle.listen(LabelInfo, "label_info", LATCHED),
        vehicle.listen(VisionInfo, "vision_info", LATCHED),
    )
    vehicle.wait(lambda: raw and jpeg and label_info and vision_info, camera.send)
    picture = to_array(raw[0])
    assert picture.shape == to_array(jpeg[0]).shape == (512, 640, 3)
    assert np.ptp(picture, axis=2).max() > 100  # coloured boxes on a grey frame
    assert {each.class_name for each in label_info[0].class_map} == {"person", "car"}
    assert "YOLOv7-tiny-CR" in vision_info[0].method


@pytest.mark.parametrize("topic", ["image", "image/compressed"])
def test_a_compressed_camera(vehicle, frames, topic):
    vehicle.start(arguments=["-r", f"image:={topic}"])
    publisher = vehicle.node.create_publisher(CompressedImage, "image/compressed", 1)
    header, png = vehicle.message(frames[0]).header, cv2.imencode(".png", frames[0])[1].tobytes()
    message = CompressedImage(header=header, format="mono16; png compressed", data=png)
    vehicle.wait(lambda: vehicle.detections, lambda: publisher.publish(message))
    assert {"person", "car"} <= set(labels(vehicle.detections[0]))


def test_cameras_share_the_model_and_none_starves(vehicle, frames):
    vehicle.start("cameras:=[front, rear]", "rear.polarity:=black_hot")
    front, rear = (
        vehicle.listen(Detection2DArray, f"{name}/detections") for name in ("front", "rear")
    )
    flooding = vehicle.camera(frames, "front/image").connect(front)
    slow = vehicle.camera([~frame for frame in frames], "rear/image").connect(rear)
    vehicle.spin(1.1)
    dropped_in_discovery = figures(vehicle.status("rear"))["dropped_frames"]
    for _ in range(10):
        count = len(rear)
        slow.send()
        vehicle.wait(
            lambda count=count: len(rear) > count, lambda: [flooding.send() for _ in range(8)]
        )
    assert all("person" in labels(answer) for answer in front + rear)
    assert figures(vehicle.status("rear"))["dropped_frames"] == dropped_in_discovery


def test_lifecycle(vehicle, frames):
    change = vehicle.change_state
    vehicle.start("autostart:=false")
    vehicle.wait(lambda: vehicle.says("unconfigured", "model"))
    camera = vehicle.camera(frames)
    for _ in range(2):
        assert change("configure") == "inactive"
        assert change("activate") == "active"
        assert labels(camera.connect().ask())
        assert change("deactivate") == "inactive"
        vehicle.detections.clear()
        vehicle.wait(lambda: vehicle.says("inactive"), camera.send)
        assert not vehicle.detections
        assert change("cleanup") == "unconfigured"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stops_cleanly_mid_stream(vehicle, frames, stop):
    process = vehicle.start(arguments=["--params-file", str(ROOT / "config/detector.yaml")])
    vehicle.camera(frames).connect().send()
    process.send_signal(stop)
    assert process.wait(20) == 0
