"""Turn a labelled data set into a rosbag2 with its ground truth."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from yolo_cr_ros.cli.label_options import add_label_options, label_options_from
from yolo_cr_ros.cli.options import (
    add_overwrite,
    add_split,
    check_outputs,
    check_replaceable_bag,
    positive,
)
from yolo_cr_ros.errors import InputError

log = logging.getLogger(__name__)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--raw", action="store_true", help="Write the 16-bit originals.")
    parser.add_argument(
        "--rate", type=positive(float), help="Frames a second. Default: the clip's own, or 30."
    )
    parser.add_argument("--storage", choices=["mcap", "sqlite3"], default="mcap")
    add_split(parser)
    add_label_options(parser)
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> None:
    from yolo_cr_ros.io.readers import require_bags

    require_bags()

    from yolo_cr_ros.datasets.layouts import read_dataset
    from yolo_cr_ros.datasets.playback import Labelled
    from yolo_cr_ros.io.bags.writing import write_bag
    from yolo_cr_ros.thermal.rendering import single_channel

    check_outputs([], [arguments.data], arguments.overwrite, folders=[arguments.out])
    check_replaceable_bag(arguments.out)
    dataset = read_dataset([arguments.data], arguments.split, label_options_from(arguments))
    source = Labelled(dataset, arguments.raw, arguments.rate)
    written = 0
    with write_bag(arguments.out, arguments.storage) as bag:
        for frame in source.progress():
            try:
                bag.image(replace(frame, image=single_channel(frame.image)))
            except InputError as error:
                source.skip(f"{frame.source}: {error}")
                continue
            assert frame.truth
            bag.truth(frame, frame.truth)
            written += 1
        if not written:
            raise source.nothing_usable()
    log.info("%s; written to %s", source.summary(written), arguments.out)
