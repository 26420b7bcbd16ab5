"""The folded network as ONNX, for frames of any size."""

import io
import json
import warnings
from dataclasses import asdict
from typing import Any

import onnx
import torch
from torch import nn

from yolo_cr_ros.backends.deployed import Deployed
from yolo_cr_ros.backends.quantise import quantise
from yolo_cr_ros.model.checkpoint import Checkpoint


def export_onnx(checkpoint: Checkpoint, int8: bool) -> bytes:
    model = trace_onnx(Deployed(checkpoint))
    decoding = {
        "classes": checkpoint.classes,
        "strides": checkpoint.architecture.strides,
        "side_bins": checkpoint.architecture.side_bins,
        "calibration": {name: asdict(entry) for name, entry in checkpoint.calibration.items()},
    }
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in decoding.items()})
    return (quantise(model) if int8 else model).SerializeToString()


def trace_onnx(network: nn.Module) -> onnx.ModelProto:
    """`network` takes uint8 canvases, and its first two outputs are those of `Deployed`."""
    buffer = io.BytesIO()
    # Before torch 2.5 there is no other exporter, and no such argument.
    tracing: dict[str, Any] = {"dynamo": False} if torch.__version__ >= "2.5" else {}
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but ten times as quick and needs no onnxscript.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network,
            (torch.zeros((1, 1, 64, 64), dtype=torch.uint8),),
            buffer,  # type: ignore[arg-type]
            input_names=["grey"],
            output_names=["side_logits", "class_logits"],
            dynamic_axes={
                "grey": {2: "rows", 3: "columns"},
                "side_logits": {1: "points"},
                "class_logits": {1: "points"},
            },
            opset_version=17,
            **tracing,
        )
    return onnx.load_from_string(buffer.getvalue())
