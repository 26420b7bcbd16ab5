"""Turns the float ONNX graph into int8, with no calibration data.

The network clips every activation to one known range, so its scale is a constant. What is not
clipped stays in float: the outputs, NAM's gate and CI's softmax.
"""

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from yolo_cr_ros.model.architecture import ACTIVATION_CEILING, GREY_SCALE, PADDING_GREY

_ACTIVATION_SCALE = ACTIVATION_CEILING / 255
_STEM_LEVELS = 63  # with more, two bright pixels overflow the 16-bit sums of AVX2
_RANGE_KEEPING = {"Concat", "MaxPool", "Resize"}


def quantise(model: onnx.ModelProto) -> onnx.ModelProto:
    """Insert QuantizeLinear and DequantizeLinear nodes, in place."""
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    nodes: list[onnx.NodeProto] = []
    clipped: set[str] = set()

    def constant(name: str, value: NDArray[np.generic]) -> str:
        constants[name] = numpy_helper.from_array(value, name)
        return name

    def dequantised(name: str, integers: NDArray[np.integer], scales: NDArray[np.float32]) -> str:
        inputs = [
            constant(f"{name}.integers", integers),
            constant(f"{name}.scales", scales),
            constant(f"{name}.zeros", np.zeros(len(scales), integers.dtype)),
        ]
        nodes.append(helper.make_node("DequantizeLinear", inputs, [name], axis=0))
        return name

    activation_grid = [
        constant("activation_scale", np.array(_ACTIVATION_SCALE, np.float32)),
        constant("activation_zero", np.array(0, np.uint8)),
    ]
    originals = list(graph.node)
    stem = next(node for node in originals if node.op_type == "Conv")
    for node in originals:
        output = node.output[0]
        if node is stem:
            # This gives back the frame's own bytes.
            grid = [
                constant("grey_scale", np.array(GREY_SCALE, np.float32)),
                constant("grey_zero", np.array(PADDING_GREY, np.uint8)),
            ]
            nodes.append(helper.make_node("QuantizeLinear", [node.input[0], *grid], ["grey.uint8"]))
            nodes.append(
                helper.make_node("DequantizeLinear", ["grey.uint8", *grid], ["grey.float"])
            )
            node.input[0] = "grey.float"
        if node is stem or (node.op_type == "Conv" and node.input[0] in clipped):
            weight = numpy_helper.to_array(constants[node.input[1]])
            scales = (
                np.abs(weight).max((1, 2, 3)).clip(1e-4) / (_STEM_LEVELS if node is stem else 127)
            ).astype(np.float32)
            integers = np.rint(weight / scales[:, None, None, None]).astype(np.int8)
            node.input[1] = dequantised(f"{output}.weight", integers, scales)
        nodes.append(node)
        if node.op_type == "Clip" or (node.op_type in _RANGE_KEEPING and node.input[0] in clipped):
            clipped.add(output)
            node.output[0] = exact = f"{output}.float"
            rounded = f"{output}.uint8"
            nodes.append(helper.make_node("QuantizeLinear", [exact, *activation_grid], [rounded]))
            nodes.append(
                helper.make_node("DequantizeLinear", [rounded, *activation_grid], [output])
            )

    used = {name for node in nodes for name in node.input}
    kept = [tensor for name, tensor in constants.items() if name in used]
    model.graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    return model
