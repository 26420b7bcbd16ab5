"""Runs the teacher on a student's canvases, which on a CPU is most of a step's time."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from yolo_cr_ros.backends.choice import suits_openvino
from yolo_cr_ros.backends.export import trace_onnx
from yolo_cr_ros.backends.quantise import quantise
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.folding import fold
from yolo_cr_ros.model.loading import build_network
from yolo_cr_ros.training.hardware import Hardware


class Lesson(NamedTuple):
    """The part of the teacher's `NetworkOutputs` that a student imitates."""

    side_logits: Tensor
    class_logits: Tensor
    pyramid: list[Tensor]


def open_teacher(checkpoint: Checkpoint, hardware: Hardware, canvas: tuple[int, int]) -> nn.Module:
    """A module that takes a batch of canvases and gives their `Lesson`."""
    if hardware.device.type == "cpu" and suits_openvino():
        return Int8Teacher(checkpoint, canvas)
    return TorchTeacher(checkpoint, hardware.dtype)


class TorchTeacher(nn.Module):
    def __init__(self, checkpoint: Checkpoint, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype
        self.network = fold(build_network(checkpoint)).to(dtype)

    def forward(self, grey: Tensor) -> Lesson:
        outputs = self.network(grey.to(self._dtype))
        return Lesson(outputs.side_logits, outputs.class_logits, outputs.pyramid)


class Int8Teacher(nn.Module):
    """The teacher as the node would run it."""

    def __init__(self, checkpoint: Checkpoint, canvas: tuple[int, int]) -> None:
        from yolo_cr_ros.backends.openvino import compile_onnx

        super().__init__()
        onnx = quantise(trace_onnx(TorchTeacher(checkpoint, torch.float32)))
        self._network = compile_onnx(onnx.SerializeToString(), canvas, torch.get_num_threads())

    @torch.compiler.disable
    def forward(self, grey: Tensor) -> Lesson:
        answers = [self._network(canvas[None].byte().numpy()).to_tuple() for canvas in grey]
        side_logits, class_logits, *pyramid = (
            torch.cat([torch.from_numpy(part) for part in output])
            for output in zip(*answers, strict=True)
        )
        return Lesson(side_logits, class_logits, pyramid)
