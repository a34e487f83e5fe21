"""Convert a trained recognizer to ONNX with int8 convolutions, which run twice as fast.

python -m tools.training.recognizer.export NETWORK ASSET_DIRECTORY NETWORK.weights.pt dsh_vision/models/NETWORK.onnx
"""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime import quantization
from torch import nn

from dsh_vision.ocr.recognition.line_input import INPUT_ROWS, scale_line
from tools.training.recognizer.network import SCHEMAS, SCRIPT_SCHEMA, LineNetwork
from tools.training.synthesis.lines.rendering import LineRenderer, LineSample

CALIBRATION_LINE_COUNT = 300


class CalibrationReader(quantization.CalibrationDataReader):
    def __init__(self, samples: Iterator[LineSample]) -> None:
        lines = (scale_line(sample.foreground, sample.line_height)[0] for sample in samples)
        self._inputs = ({"line": line[None, None]} for line in islice(lines, CALIBRATION_LINE_COUNT))

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def convert_network(network: LineNetwork) -> onnx.ModelProto:
    """Return `network` in float32, with batch normalization folded into the convolutions.

    The input is one uint8 line. The outputs are `probabilities` (steps, classes) and, if it has them, `centers`.
    """
    schema = network.schema
    class_count = len(schema.alphabet)
    nodes: list[onnx.NodeProto] = []
    constants = {"shape": np.array([-1, schema.output_count]), "white": np.float32(255)}

    def add_node(operator: str, *inputs: str, output: str = "", **attributes: object) -> str:
        nodes.append(helper.make_node(operator, inputs, [output or f"v{len(nodes)}"], f"n{len(nodes)}", **attributes))
        return nodes[-1].output[0]

    def add_convolution(value: str, conv: nn.Conv2d) -> str:
        weights = []
        for parameter in conv.weight, conv.bias:
            constants[name := f"w{len(constants)}"] = parameter.detach().cpu().contiguous().numpy()
            weights.append(name)
        return add_node("Conv", value, *weights, strides=conv.stride, pads=conv.padding * 2, dilations=conv.dilation)

    value = add_node("Div", add_node("Cast", "line", to=onnx.TensorProto.FLOAT), "white")
    for index, layer in enumerate(network.eval().layers):
        result = add_node("Relu", add_convolution(value, nn.utils.fuse_conv_bn_eval(*layer)))
        value = add_node("Add", result, value) if network.is_residual(index) else result
    logits = add_node(
        "Reshape", add_node("Transpose", add_convolution(value, network.head), perm=[0, 2, 3, 1]), "shape"
    )
    output_shapes = {"probabilities": ["steps", class_count]}
    if schema.has_centers:
        constants |= {"split": np.array([class_count, 1])}
        nodes.append(helper.make_node("Split", [logits, "split"], [logits := "class_logits", "center_logits"], axis=1))
        add_node("Sigmoid", "center_logits", output="centers")
        output_shapes["centers"] = ["steps", 1]
    add_node("Softmax", logits, output="probabilities")
    graph = helper.make_graph(
        nodes,
        schema.name,
        [helper.make_tensor_value_info("line", onnx.TensorProto.UINT8, [1, 1, INPUT_ROWS, "width"])],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in output_shapes.items()],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {"alphabet": schema.alphabet.replace("\0", " ")})
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("network", choices=SCHEMAS)
    parser.add_argument("asset_directory", type=Path)
    parser.add_argument("weights_path", type=Path)
    parser.add_argument("output_path", type=Path)
    arguments = parser.parse_args()
    network = LineNetwork(SCHEMAS[arguments.network])
    network.load_state_dict(torch.load(arguments.weights_path, "cpu"))
    model = convert_network(network)
    renderer = LineRenderer(arguments.asset_directory)
    convolutions = [node.name for node in model.graph.node if node.op_type == "Conv"]
    quantization.quantize_static(
        model,
        arguments.output_path,
        CalibrationReader(renderer.generate_samples(Random(0), is_for_scripts=network.schema is SCRIPT_SCHEMA)),
        quant_format=quantization.QuantFormat.QOperator,
        op_types_to_quantize=["Conv", "Relu", "Add"],
        nodes_to_exclude=[convolutions[0], convolutions[-1]],  # the first is faster, and the last more exact, in float
        per_channel=True,
        reduce_range=True,  # with 7-bit weights, sums do not saturate on x86 without VNNI
        activation_type=quantization.QuantType.QUInt8,
    )


if __name__ == "__main__":
    main()
