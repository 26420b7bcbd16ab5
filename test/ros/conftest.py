import importlib.util
import os

import pytest

if not importlib.util.find_spec("rclpy"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def ros():
    import rclpy

    from yolo_cr_ros.ros.dds.profile import keep_on_this_machine

    keep_on_this_machine()
    os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # as Humble always does
    os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 60)
    rclpy.init()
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
