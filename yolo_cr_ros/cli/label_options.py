"""The options of every command that reads labels."""

import argparse

from yolo_cr_ros.class_names import parse_class_map
from yolo_cr_ros.datasets.options import LabelOptions


def add_label_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--class-map",
        action="append",
        default=[],
        metavar="A=B,C=D",
        help="Rename the labels' classes, as in walker=person,van=car. 'tree=' drops a class.",
    )
    parser.add_argument("--topic", help="The image topic, where a bag has several.")
    parser.add_argument(
        "--truth-topic", help="The bag's ground truth, unless its name has 'truth' in it."
    )


def label_options_from(arguments: argparse.Namespace) -> LabelOptions:
    class_map = parse_class_map(arguments.class_map)
    return LabelOptions(class_map, arguments.topic, arguments.truth_topic)
