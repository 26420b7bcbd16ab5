import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from yolo_cr_ros import Detector

# Humble's pytest 6 has no `pythonpath` setting.
sys.path.insert(0, str(Path(__file__).parent / "support"))
sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))  # for the camera faults

from samples import SHARED_DATA, street_frames, write_coco

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def detector():
    return Detector()


@pytest.fixture(scope="session")
def street():
    """Thirty consecutive 16-bit frames with their true boxes."""
    return street_frames(30)


@pytest.fixture(scope="session")
def coco_folder(tmp_path_factory, street):
    return write_coco(tmp_path_factory.mktemp("coco"), street[:12])


@pytest.fixture(scope="session")
def flir():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs FLIR's frames; name their folder in FLIR_DATA")
    return SHARED_DATA
