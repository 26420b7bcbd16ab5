"""The real frames that the benchmarks share, from a FLIR v2 folder."""

from pathlib import Path

from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.thermal.images import read_image

_COUNT = 30


class Frames:
    def __init__(self, flir: Path) -> None:
        validation = read_dataset([flir], "val").frames
        video = read_dataset([flir / "video_thermal_test"], "val").frames
        busiest = sorted(validation, key=lambda frame: -len(frame.truth.labels))
        self.video = [read_image(frame.path) for frame in video[:_COUNT]]
        self.stills = [read_image(frame.path) for frame in validation[:: len(validation) // _COUNT]]
        self.crowded = [read_image(frame.path) for frame in busiest[:5]]
        self.raw = [read_image(frame.raw_path) for frame in validation if frame.raw_path][:_COUNT]
