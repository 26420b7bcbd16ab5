"""Check this install for the usual faults, and give the fix for each."""

import argparse

from yolo_cr_ros.cli.checkup import Level, examine


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--checkpoint", default="edge")
    parser.add_argument("--dictionary")


def run(arguments: argparse.Namespace) -> int:
    findings = examine(arguments.checkpoint, arguments.dictionary)
    for finding in findings:
        print(f"{finding.level.name:<6}{finding.text}")
        if finding.fix:
            print(f"      fix: {finding.fix}")
    return int(any(finding.level is Level.FAULT for finding in findings))
