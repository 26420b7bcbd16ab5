"""Parses the command line, and turns bad input into one line."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence

from yolo_cr_ros.cli import (
    ablate,
    bag,
    bench,
    calibrate,
    detect,
    dictionary,
    doctor,
    evaluate,
    export,
    mine,
    train,
)
from yolo_cr_ros.errors import InputError

_COMMANDS = {
    "detect": detect,
    "eval": evaluate,
    "mine": mine,
    "bag": bag,
    "train": train,
    "calibrate": calibrate,
    "dictionary": dictionary,
    "ablate": ablate,
    "export": export,
    "bench": bench,
    "doctor": doctor,
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("yolo-cr", description="Thermal object detection.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.add_options(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    arguments = parser.parse_args(argv)

    logging.basicConfig(format="%(message)s")
    logging.getLogger("yolo_cr_ros").setLevel(logging.INFO)
    # Unwinding removes half-written outputs.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _COMMANDS[arguments.command].run(arguments) or 0
    except BrokenPipeError:  # as under `| head`
        sys.stdout = None
        return 141
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
