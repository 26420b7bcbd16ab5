"""Measures eval's memory on a long drive: scripts/run python benchmarks/long_drive.py FLIR_V2"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from timing import options

from yolo_cr_ros.datasets.layouts import read_dataset


def write_drive(flir: Path, count: int, folder: Path) -> None:
    """FLIR's validation frames over and over, as links, with one COCO file for all."""
    frames = read_dataset([flir], "val").frames
    names = sorted({label for frame in frames for label in frame.truth.labels})
    images = []
    annotations: list[str] = []
    for number in range(count):
        frame = frames[number % len(frames)]
        link = folder / f"{number:06}{frame.path.suffix}"
        link.symlink_to(frame.path.resolve())
        images.append(json.dumps({"id": number, "file_name": link.name}))
        for label, (left, top, right, bottom), *_ in frame.truth.boxes():
            bbox = [left, top, right - left, bottom - top]
            box = {"image_id": number, "category_id": names.index(label), "bbox": bbox}
            box |= {"id": len(annotations), "area": bbox[2] * bbox[3], "iscrowd": 0}
            annotations.append(json.dumps(box))
    categories = json.dumps([{"id": number, "name": name} for number, name in enumerate(names)])
    (folder / "coco.json").write_text(
        f'{{"images": [{",".join(images)}], "annotations": [{",".join(annotations)}], '
        f'"categories": {categories}}}'
    )


def main() -> None:
    arguments = options(__doc__).parse_args()
    count = 10_000 if arguments.quick else 100_000
    with tempfile.TemporaryDirectory() as temporary:
        drive = Path(temporary, "drive")
        drive.mkdir()
        write_drive(arguments.flir, count, drive)
        line = [sys.executable, "-m", "yolo_cr_ros", "eval", drive, "--out", f"{temporary}/report"]
        started = time.perf_counter()
        process = psutil.Popen(line, stdout=subprocess.DEVNULL)
        peak = 0
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    if process.returncode:
        sys.exit("eval failed")
    print(f"eval, {count} frames: {time.perf_counter() - started:.0f} s, {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
