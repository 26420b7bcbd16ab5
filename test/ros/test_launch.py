"""The launch file, under the real `ros2 launch`."""

import os
import re
import signal

import pytest
from samples import ROOT
from vehicle import labels, needs_launch
from vision_msgs.msg import Detection2DArray

pytestmark = needs_launch
OURS = ROOT / "launch/detector.launch.py"


def test_launch_with_no_arguments(vehicle, frames):
    process = vehicle.launch()
    assert "person" in labels(vehicle.camera(frames).connect().ask())
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(30) == 0


def test_launch_with_several_cameras(vehicle, frames):
    vehicle.launch(
        "cameras:=front,rear",
        "image_topic:=one,two",
        "rear.polarity:=black_hot",
        "use_sim_time:=true",
    )
    rear = vehicle.listen(Detection2DArray, "rear/detections")
    camera = vehicle.camera([~frame for frame in frames], "two")
    assert "person" in labels(vehicle.wait(lambda: rear, camera.send)[0])
    assert vehicle.get("use_sim_time").bool_value


def test_a_launch_file_of_the_same_name_includes_ours(vehicle, frames, tmp_path):
    (tmp_path / "detector.launch.py").write_text(
        "from launch import LaunchDescription, actions\n"
        "def generate_launch_description():\n"
        f"    ours = actions.IncludeLaunchDescription('{ROOT}/launch/detector.launch.py')\n"
        "    return LaunchDescription([ours])\n"
    )
    mine = [
        str(tmp_path / "detector.launch.py"),
        "lidar.mask:=a",
        f"namespace:={vehicle.namespace}",
    ]
    vehicle.run("ros2", "launch", *mine)
    assert "person" in labels(vehicle.camera(frames).connect().ask())


@pytest.mark.parametrize("argument", ["confidnce:=1", "confidence:=2", "params_file:=/nowhere"])
def test_launch_fails_on_a_bad_argument(vehicle, argument):
    assert vehicle.launch(argument).wait(60) != 0
    assert argument.partition(":")[0] in vehicle.log


def test_a_launch_prefix(vehicle):
    vehicle.launch("--launch-prefix", "env RCUTILS_CONSOLE_OUTPUT_FORMAT=prefixed:{message}")
    vehicle.wait(lambda: "prefixed:reporting" in vehicle.log)


def test_a_node_that_dies_is_started_again(vehicle, frames):
    vehicle.launch()
    camera = vehicle.camera(frames).connect()
    os.kill(int(re.search(r"process started with pid \[(\d+)", vehicle.log)[1]), signal.SIGKILL)
    vehicle.wait(lambda: vehicle.log.count("reporting") == 2)
    assert "person" in labels(camera.connect().ask())


def test_includes_are_independent_and_leak_nothing(vehicle, frames, tmp_path):
    (tmp_path / "vehicle.launch.xml").write_text(f"""
        <launch>
          <arg name="namespace" default="mine"/>
          <include file="{OURS}">
            <arg name="namespace" value="{vehicle.namespace}/front"/>
            <arg name="classes" value="car"/>
            <arg name="image_topic" value="thermal"/>
          </include>
          <include file="{OURS}"><arg name="namespace" value="{vehicle.namespace}"/></include>
          <include file="{OURS}"><arg name="confidence" value="2"/></include>
          <arg name="classes" default="also_mine"/>
          <arg name="rviz" default="mine_too"/>
          <log message="afterwards: $(var namespace) $(var classes) $(var rviz)"/>
        </launch>""")
    vehicle.run("ros2", "launch", tmp_path / "vehicle.launch.xml")
    front = vehicle.listen(Detection2DArray, "front/detections")
    camera = vehicle.camera(frames, "front/thermal")
    assert set(labels(vehicle.wait(lambda: front, camera.send)[0])) == {"car"}
    assert "person" in labels(vehicle.camera(frames).connect().ask())
    assert "afterwards: mine also_mine mine_too" in vehicle.log
    # The third neither stops the others nor is started again.
    vehicle.wait(lambda: "confidence must be" in vehicle.log)
    vehicle.spin(2)
    assert vehicle.log.count("process started") == 3
