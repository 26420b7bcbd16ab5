"""Builds the message packages that have no wheel, from our own lists of their fields.

Run as a script, it adds those that only tests need to the environment that it runs in.
"""

import os
import re
import runpy
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

from virtualenv_setup import ROOT, Environment, run_quietly

VISION_DEFINITIONS = ROOT / "yolo_cr_ros/messages/vision_definitions.py"
TEST_DEFINITIONS = ROOT / "test/support/interfaces.py"
Definitions = dict[str, str]  # each type's fields, joined by "; "


def build_missing(environment: Environment, for_tests: bool) -> None:
    optional = runpy.run_path(str(TEST_DEFINITIONS))["PACKAGES"]
    packages = {
        "vision_msgs": runpy.run_path(str(VISION_DEFINITIONS))["DEFINITIONS"],
        "tf2_msgs": optional["tf2_msgs"],
    }
    if for_tests:
        packages |= optional
    for package, definitions in packages.items():
        if not environment.has(package):
            print(f"Building the types of {package}, which is not installed.", flush=True)
            _build(environment, package, definitions)


def repair_wheel_paths(environment: Environment) -> None:
    """The ROS wheels' CMake files name header folders of the machine that built them."""
    numpy_headers = environment.ask("import numpy; print(numpy.get_include())")
    headers = {
        r"/opt/python/[^\";]*/numpy/_?core/include": numpy_headers,
        r"/opt/python/[^\";/]*/include/python[\d.]+": sysconfig.get_path("include"),
    }
    for file in environment.folder.glob("share/**/*.cmake"):
        text = file.read_text()
        for pattern, folder in headers.items():
            text = re.sub(pattern, folder, text)
        file.write_text(text)


def _build(environment: Environment, package: str, definitions: Definitions) -> None:
    prefix = environment.folder
    variables = dict(os.environ)
    search_paths = {
        "PATH": prefix / "bin",
        "AMENT_PREFIX_PATH": prefix,
        "CMAKE_PREFIX_PATH": prefix,
    }
    for name, folder in search_paths.items():
        variables[name] = os.pathsep.join(filter(None, [str(folder), variables.get(name)]))
    if shutil.which("ninja", path=variables["PATH"]):
        variables["CMAKE_GENERATOR"] = "Ninja"

    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        build = str(Path(scratch, "build"))
        _write_source(source, package, definitions)
        options = [
            "-DBUILD_TESTING=OFF",
            f"-DCMAKE_INSTALL_PREFIX={prefix}",
            f"-DPython3_EXECUTABLE={environment.python}",
            f"-DPYTHON_INSTALL_DIR=lib/python{sysconfig.get_python_version()}/site-packages",
        ]
        run_quietly(["cmake", "-S", str(source), "-B", build, *options], variables)
        jobs = str(os.cpu_count())
        run_quietly(["cmake", "--build", build, "-j", jobs, "--target", "install"], variables)


def _write_source(folder: Path, package: str, definitions: Definitions) -> None:
    (folder / "msg").mkdir(parents=True)
    for name, fields in definitions.items():
        (folder / f"msg/{name}.msg").write_text(fields.replace("; ", "\n") + "\n")
    dependencies = set(re.findall(r"(\w+)/", " ".join(definitions.values()))) - {package}
    for name in ("CMakeLists.txt", "package.xml"):
        text = (ROOT / "scripts/interface_package" / name).read_text()
        text = text.replace("@PACKAGE@", package)
        (folder / name).write_text(text.replace("@DEPENDENCIES@", " ".join(sorted(dependencies))))


if __name__ == "__main__":
    build_missing(Environment(Path(sys.prefix)), for_tests=True)
