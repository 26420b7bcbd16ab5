"""Write a checkpoint as an ONNX or OpenVINO model, or build its TensorRT engine."""

import argparse
import logging
from pathlib import Path

from yolo_cr_ros.cli.options import add_overwrite, check_outputs
from yolo_cr_ros.errors import InputError, require
from yolo_cr_ros.files import staged

log = logging.getLogger(__name__)

_SUFFIXES = {"onnx": ".onnx", "openvino": ".xml"}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--checkpoint", default="edge")
    parser.add_argument("--dictionary")
    parser.add_argument("--format", choices=[*_SUFFIXES, "tensorrt"], default="onnx")
    parser.add_argument("--precision", choices=["fp32", "int8"], default="fp32")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="Default: the checkpoint's name and the precision."
    )
    parser.add_argument(
        "--input-size", type=int, default=0, help="For tensorrt: the node's input_size."
    )
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> None:
    from yolo_cr_ros.backends.cache import cache_folder, cached_onnx
    from yolo_cr_ros.detector import Detector
    from yolo_cr_ros.model.checkpoint import Checkpoint, locate

    checkpoint = Checkpoint.load(arguments.checkpoint, arguments.dictionary)
    if arguments.format == "tensorrt":
        if arguments.out or arguments.precision == "int8":
            raise InputError("a TensorRT engine is fp16 and goes to the cache, not to --out")
        Detector(checkpoint, backend="tensorrt", input_size=arguments.input_size)
        log.info("the engine is cached in %s, where backend:=tensorrt finds it", cache_folder())
        return
    if arguments.input_size:
        raise InputError(f"--input-size does not apply: an {arguments.format} model takes any size")
    suffix = _SUFFIXES[arguments.format]
    out = arguments.out or Path(f"{Path(arguments.checkpoint).stem}-{arguments.precision}{suffix}")
    if out.suffix != suffix:
        raise InputError(f"--out must end in {suffix} for --format {arguments.format}")
    weights = out.with_suffix(".bin") if arguments.format == "openvino" else None
    check_outputs([out, weights], [locate(arguments.checkpoint)], arguments.overwrite)
    onnx = cached_onnx(checkpoint, int8=arguments.precision == "int8")
    with staged(out) as draft:
        if weights:
            require("exporting for OpenVINO", "openvino", "openvino")
            from yolo_cr_ros.backends.openvino import save_openvino

            try:
                save_openvino(onnx, draft)
            except RuntimeError:  # OpenVINO reports only that a stream failed
                raise OSError(f"cannot write {out}; is the disk full?") from None
            draft.with_suffix(".bin").replace(weights)
        else:
            draft.write_bytes(onnx)
    log.info("written to %s", out)
