"""Train and score the variants that show whether CAM, CI and SCG help."""

import argparse
import json
from pathlib import Path

from yolo_cr_ros.cli.label_options import label_options_from
from yolo_cr_ros.cli.train import add_plan_options, options_from
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.files import staged
from yolo_cr_ros.training.plan import Options


def add_options(parser: argparse.ArgumentParser) -> None:
    add_plan_options(parser)
    parser.add_argument(
        "--val", type=Path, help="The data to score on. Default: the first DATA's validation split."
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("runs/ablation"),
        metavar="DIR",
        help="Default: runs/ablation.",
    )


def run(arguments: argparse.Namespace) -> None:
    from yolo_cr_ros.datasets.layouts import read_dataset
    from yolo_cr_ros.training.ablation import ablate, as_markdown

    labels = label_options_from(arguments)
    training = read_dataset(arguments.data, "train", labels)
    validation = read_dataset([arguments.val or arguments.data[0]], "val", labels)
    trained_on = {frame.path.resolve() for frame in training.frames}
    if any(frame.path.resolve() in trained_on for frame in validation.frames):
        raise InputError("the validation frames are training frames; name others with --val")
    options = Options(**options_from(arguments))
    table = ablate(training, validation, options, arguments.out, arguments.workers)
    if not table:  # under torchrun, the first process reports
        return
    print(as_markdown(table), end="")
    with staged(arguments.out / "ablation.json") as draft:
        draft.write_text(json.dumps(table, indent=1) + "\n")
