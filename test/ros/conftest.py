import importlib.util
import os
from pathlib import Path

import pytest

if not importlib.util.find_spec("rclpy"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def ros():
    import rclpy
    from vehicle import DROPPED_ANSWER

    from yolo_cr_ros.ros.dds.profile import keep_on_this_machine, profile_variable

    keep_on_this_machine()
    os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # as Humble always does
    os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 60)
    # Python shows a warning once, and `Vehicle.call` counts them.
    os.environ["PYTHONWARNINGS"] = f"always:{DROPPED_ANSWER}"
    # Fast DDS reads the file once, for the first node. The processes under test must not see it.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(profile_variable(), str(Path(__file__).with_name("eager_discovery.xml")))
        rclpy.init()
        rclpy.create_node("first").destroy_node()
    yield
    rclpy.shutdown()


@pytest.fixture
def vehicle(ros, tmp_path, detector):  # the detector fixture fills the model cache
    from vehicle import Vehicle

    vehicle = Vehicle(tmp_path)
    yield vehicle
    vehicle.close()
    assert "Traceback" not in vehicle.log, vehicle.log


@pytest.fixture
def frames(street):
    return [shot.image for shot in street]
