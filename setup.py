from glob import glob

from setuptools import find_packages, setup

PACKAGE = "yolo_cr_ros"
X86 = "platform_machine in 'x86_64 AMD64'"
NOT_X86 = "platform_machine not in 'x86_64 AMD64'"

setup(
    name=PACKAGE,
    version="0.2.0",
    description="Thermal object detection for ROS 2 with YOLOv7-tiny-CR.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[f"{PACKAGE}*"]),
    package_data={PACKAGE: ["py.typed", "weights/*", "ros/dds/*.xml", "evaluation/*.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", glob("launch/*.py")),
        (f"share/{PACKAGE}/config", glob("config/*")),
    ],
    # Nothing here may make pip replace an installed numpy or torch. The bounds on Python 3.10
    # and 3.11 keep out releases that need a newer numpy than those distros have. pip cannot see
    # apt's OpenCV, so scripts/workspace tells it.
    install_requires=[
        "numpy",
        "opencv-python-headless",
        "torch",
        "av>=14.1",
        "filelock",
        "pillow",
        "pyyaml",
        "safetensors>=0.4",
        "tqdm",
        "onnx>=1.14,<1.18; python_version < '3.12'",
        "onnx>=1.16; python_version >= '3.12'",
        f"openvino>=2025.0; {X86}",
        f"onnxruntime; {NOT_X86} and python_version >= '3.11'",
    ],
    extras_require={
        "openvino": ["openvino>=2025.0"],
        "onnxruntime": ["onnxruntime"],
        "bags": ["rosbags>=0.11.7", "mcap>=1.1"],
        "eval": ["jinja2", "matplotlib", "scipy"],
        # Keeping Ray to loopback reaches into its private parts; see fleet/ray_start.py.
        "ray": ["ray>=2.60,<3"],
        "prune": ["torch-pruning"],
        "resnet": ["transformers"],
        "test": ["pytest", "hypothesis", "psutil", "pycocotools"],
        "lint": ["mypy", "ruff", "types-PyYAML", "types-tqdm"],
    },
    entry_points={
        "console_scripts": [
            f"detector_node = {PACKAGE}.ros.main:main",
            f"player_node = {PACKAGE}.ros.tools.player:main",
            f"yolo-cr = {PACKAGE}.cli.main:main",
        ]
    },
    zip_safe=False,
)
