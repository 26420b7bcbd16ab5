"""The real node, with the socket buffers that the common net.core.rmem_max allows."""

import sys
import tempfile
from pathlib import Path

from yolo_cr_ros.ros.dds import buffers
from yolo_cr_ros.ros.main import main

with tempfile.TemporaryDirectory() as folder:
    buffers.LIMIT_FILE = Path(folder, "rmem_max")
    buffers.LIMIT_FILE.write_text("212992")
    sys.exit(main())
