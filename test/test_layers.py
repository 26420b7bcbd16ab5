import ast

from samples import ROOT

PACKAGE = ROOT / "yolo_cr_ros"
ROS_MODULES = ("rclpy", "rcl_interfaces", "launch", "launch_ros")
LAYERS = [
    {"errors", "files"},
    {"class_names", "detections"},
    {"settings"},
    {"thermal", "model"},
    {"backends", "tracking"},
    {"detector", "pipeline"},
    {"messages"},
    {"io"},
    {"datasets"},
    {"evaluation"},
    {"training", "fleet", "ros"},
    {"cli"},
    {"__init__", "__main__"},
]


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


def test_each_part_imports_only_from_the_layers_before_its_own():
    layer_of = {part: number for number, layer in enumerate(LAYERS) for part in layer}
    parts = {
        path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")
    }
    assert parts == layer_of.keys()
    uses = {
        (part, module.split(".")[1])
        for part, module in imports()
        if module.startswith("yolo_cr_ros.")
    }
    upwards = {
        (part, used) for part, used in uses if part != used and layer_of[used] >= layer_of[part]
    }
    # Detector stands within the pipeline: after the steps that it is made of, and before Stream.
    assert upwards == {("detector", "pipeline"), ("pipeline", "detector")}


def test_the_node_imports_nothing_that_only_offline_work_needs():
    offline = ("yolo_cr_ros.training", "yolo_cr_ros.evaluation", "yolo_cr_ros.fleet")
    assert "ros" not in importers_of(*offline)
