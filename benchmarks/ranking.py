"""Scores each shipped checkpoint at each input size, for `yolo-cr bench --rate` to rank them by.

Run it whenever the weights change: python benchmarks/ranking.py FLIR_V2 [CHECKPOINT...]
"""

import argparse
import json
from pathlib import Path

from yolo_cr_ros import Detector
from yolo_cr_ros.cli.keeping_up import ACCURACY_FILE, INPUT_SIZES
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.evaluation.scoring import score_frames
from yolo_cr_ros.model.checkpoint import SHIPPED_NAMES, Checkpoint


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flir", type=Path)
    parser.add_argument("checkpoints", nargs="*", default=SHIPPED_NAMES)
    parser.add_argument(
        "--sizes", nargs="+", type=int, default=INPUT_SIZES, help="Besides its own."
    )
    arguments = parser.parse_args()
    frames = read_dataset([arguments.flir], "val").frames
    table = json.loads(ACCURACY_FILE.read_text())
    for name in arguments.checkpoints:
        checkpoint = Checkpoint.load(name)
        table["digests"][name] = checkpoint.digest()
        table["core_ap50"][name] = scores = {}
        for size in sorted({*arguments.sizes, checkpoint.architecture.input_size}):
            figures = score_frames(Detector(checkpoint, input_size=size), frames)
            scores[size] = round(figures["core_ap50"], 1)
        print(name, scores, flush=True)
        ACCURACY_FILE.write_text(json.dumps(table, indent=1) + "\n")


if __name__ == "__main__":
    main()
