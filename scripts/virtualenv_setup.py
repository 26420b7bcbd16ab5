"""A virtual environment that leaves the system's numpy, OpenCV and torch in place."""

import platform
import shutil
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

PACKAGE = "yolo_cr_ros"
ROOT = Path(__file__).resolve().parents[1]
# torch brings a new setuptools, which fails with Humble's packaging and has no `develop`.
COLCON_NEEDS = ["setuptools<80", "packaging>=24.2"]
_CPU_TORCH = "torch==2.13.0+cpu"
_CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.python = str(folder / "bin/python")

    def create(self, system_packages: bool) -> None:
        venv.create(self.folder, system_site_packages=system_packages, symlinks=True, with_pip=True)
        (self.folder / "COLCON_IGNORE").touch()

    def install_project(
        self, extras: Sequence[str], others: Sequence[str], editable: bool = False
    ) -> None:
        """Install the checkout with its `extras`, and the `others` in the same resolution."""
        self._install_cpu_torch()
        self._declare_system_opencv()
        project = f"{ROOT}[{','.join(extras)}]" if extras else str(ROOT)
        how = ["--editable"] if editable else []
        self.pip("install", self._numpy_pin(), *how, project, *others)
        if not self.has("onnxruntime") and (editable or not self.has("openvino")):
            # Its metadata asks for numpy 1.21.6, and it runs on Humble's 1.21.5.
            self.pip("install", "--no-deps", "onnxruntime")

    def hold_numpy(self) -> None:
        """Keeps a later `pip install` by hand, as of SciPy, from replacing it."""
        constraints = self.folder / "constraints.txt"
        constraints.write_text(f"{self._numpy_pin()}\n")
        self.pip("config", "--site", "set", "install.constraint", str(constraints))

    def pip(self, *arguments: str) -> None:
        run_quietly([self.python, "-m", "pip", *arguments])

    def ask(self, code: str) -> str:
        """What the code prints in this environment; nothing if it fails."""
        result = subprocess.run([self.python, "-c", code], capture_output=True, text=True)
        return result.stdout.strip()

    def has(self, module: str) -> bool:
        code = f"import importlib.util as u; print(u.find_spec('{module}').origin or '')"
        return bool(self.ask(code))

    def _numpy_pin(self) -> str:
        """Replacing the system's numpy would break cv_bridge and OpenCV, which are built for it."""
        if version := self.ask("import numpy; print(numpy.__version__)"):
            return f"numpy=={version}"
        return "numpy<2" if sys.version_info < (3, 13) else "numpy"  # Jazzy's, where it exists

    def _declare_system_opencv(self) -> None:
        """pip cannot see apt's or JetPack's OpenCV, and would put a second one over it.

        A record of it satisfies our requirement, now and when the user adds an extra later.
        """
        version = self.ask("import cv2; print(cv2.__version__.partition('-')[0])")
        known = self.ask(
            "import importlib.metadata as m; print(m.version('opencv-python-headless'))"
        )
        if not version or known:
            return
        packages = Path(self.ask("import sysconfig; print(sysconfig.get_path('purelib'))"))
        record = packages / f"opencv_python_headless-{version}+system.dist-info"
        record.mkdir()
        (record / "RECORD").write_text(f"{record.name}/METADATA,,\n{record.name}/RECORD,,\n")
        (record / "METADATA").write_text(
            "Metadata-Version: 2.1\nName: opencv-python-headless\n"
            f"Version: {version}+system\nSummary: Stands for the system's OpenCV; holds no code.\n"
        )

    def _install_cpu_torch(self) -> None:
        """PyPI's torch for Linux brings gigabytes of CUDA, so look for a CPU build first."""
        if self.has("torch") or shutil.which("nvidia-smi") or platform.system() != "Linux":
            return
        for index in ([], ["--index-url", _CPU_TORCH_INDEX, "--retries", "1"]):
            command = [self.python, "-m", "pip", "install", *index, _CPU_TORCH]
            if subprocess.run(command, capture_output=True).returncode == 0:
                return
        print("No CPU build of torch is within reach; taking the much larger default one.")


def run_quietly(command: list[str], variables: dict[str, str] | None = None) -> None:
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{result.stdout[-4000:]}{result.stderr[-4000:]}\nfailed: {' '.join(command)}")
