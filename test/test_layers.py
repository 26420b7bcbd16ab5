import ast

from samples import ROOT

PACKAGE = ROOT / "yolo_cr_ros"
ROS_MODULES = ("rclpy", "rcl_interfaces", "launch", "launch_ros")


def imports():
    """(the top-level part of the package, a module that it imports)"""
    for file in PACKAGE.rglob("*.py"):
        part = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((part, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((part, f"{node.module}.{alias.name}") for alias in node.names)


def importers_of(*prefixes):
    return {
        part
        for part, module in imports()
        if f"{module}.".startswith(tuple(f"{p}." for p in prefixes))
    }


def test_only_ros_imports_ros():
    assert importers_of(*ROS_MODULES) == {"ros"}
    assert importers_of("yolo_cr_ros.ros") == {"ros", "cli"}  # doctor reads the socket buffers
    assert importers_of("cv_bridge", "sensor_msgs", "vision_msgs") == {"ros", "messages"}
    assert importers_of("yolo_cr_ros.messages.live") <= {"ros", "messages"}


def test_inference_imports_nothing_from_training_or_evaluation():
    users = importers_of("yolo_cr_ros.training", "yolo_cr_ros.evaluation")
    assert users == {"cli", "training", "evaluation", "fleet"}
