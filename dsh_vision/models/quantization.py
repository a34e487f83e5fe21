"""Dynamic int8 quantization of the CTC recognizer. It uses no calibration data, so it is deterministic."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

from dsh_vision.images.operations import Floats

CONTRIB_DOMAIN = "com.microsoft"
MAX_PROBE_ERROR_RATIO = 0.02  # of the largest output; rounding stays below 0.005, and saturation is about 0.5


def quantize_recognizer(model_path: Path) -> bytes:
    """Remove the final softmax and, if the CPU computes them accurately, convert large matrix products to int8."""
    model = onnx.load(model_path)
    graph = model.graph
    _remove_identity_nodes(graph)
    if graph.node[-1].op_type == "Softmax":
        graph.output[0].name = graph.node.pop().input[0]
    if is_int8_accurate():
        _quantize_graph(graph)
        model.opset_import.append(helper.make_opsetid(CONTRIB_DOMAIN, 1))
    del graph.value_info[:]
    return bytes(model.SerializeToString())


def is_int8_accurate() -> bool:
    """Compare the quantized operator with float arithmetic. On x86 without VNNI its 16-bit partial sums saturate."""
    random = np.random.default_rng(0)
    inputs, matrix = (random.uniform(-1, 1, shape).astype(np.float32) for shape in ((16, 128), (128, 32)))
    inputs[0], matrix[:, 0] = 1, 1  # the largest possible products
    bias = np.ones(matrix.shape[1], np.float32)
    graph = helper.make_graph(
        [],
        "probe",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, inputs.shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
    )
    graph.node.append(_make_int8_matmul(graph, "x", matrix, bias, "y"))
    opsets = [helper.make_opsetid("", 11), helper.make_opsetid(CONTRIB_DOMAIN, 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=7)
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    expected = inputs @ matrix + bias
    return bool(np.abs(session.run(None, {"x": inputs})[0] - expected).max() < MAX_PROBE_ERROR_RATIO * expected.max())


def _remove_identity_nodes(graph: onnx.GraphProto) -> None:
    output_names = {output.name for output in graph.output}
    aliases: dict[str, str] = {}
    nodes = []
    for node in graph.node:
        node.input[:] = [aliases.get(name, name) for name in node.input]
        if node.op_type == "Identity" and node.output[0] not in output_names:
            aliases[node.output[0]] = node.input[0]
        else:
            nodes.append(node)
    _replace_nodes(graph, nodes)


def _quantize_graph(graph: onnx.GraphProto) -> None:
    """Replace each large 1x1 convolution, and the classifier, with an int8 matrix product that includes its bias."""
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    bias_nodes = {node.input[0]: node for node in graph.node if node.op_type == "Add" and node.input[1] in weights}
    nodes: list[onnx.NodeProto] = []
    fused_outputs = set()
    for node in graph.node:
        if node.output[0] in fused_outputs:
            continue
        bias_node = bias_nodes.get(node.output[0])
        if bias_node is None or node.op_type not in ("Conv", "MatMul") or not _is_large(weights.get(node.input[1])):
            nodes.append(node)
            continue
        matrix, bias = weights[node.input[1]], weights[bias_node.input[1]].ravel()
        source, target = node.input[0], bias_node.output[0]
        fused_outputs.add(target)
        if node.op_type == "MatMul":
            nodes.append(_make_int8_matmul(graph, source, matrix, bias, target))
        else:  # onnxruntime eliminates most of these transposes in pairs
            nodes += [
                helper.make_node("Transpose", [source], [f"{target}.in"], perm=[0, 2, 3, 1]),
                _make_int8_matmul(graph, f"{target}.in", matrix[:, :, 0, 0].T, bias, f"{target}.out"),
                helper.make_node("Transpose", [f"{target}.out"], [target], perm=[0, 3, 1, 2]),
            ]
    _replace_nodes(graph, nodes)


def _is_large(weights: Floats | None) -> bool:
    if weights is None:
        return False
    smaller, larger = sorted(weights.shape[:2])
    if weights.ndim == 2:
        return bool(larger > 4096)
    # A 4:1 convolution is a squeeze-and-excitation gate: it runs on one pixel, and quantizing it costs accuracy.
    return weights.shape[2:] == (1, 1) and smaller >= 96 and larger <= 2 * smaller


def _make_int8_matmul(
    graph: onnx.GraphProto, input_name: str, matrix: Floats, bias: Floats, output_name: str
) -> onnx.NodeProto:
    """Return a node that computes `input @ matrix + bias`, and add its constants to `graph`."""
    scale = np.maximum(np.abs(matrix).max(axis=0), 1e-9) / 127
    constants = {"w": np.round(matrix / scale).astype(np.int8), "scale": scale, "bias": bias}
    graph.initializer.extend(numpy_helper.from_array(value, f"{output_name}.{key}") for key, value in constants.items())
    inputs = [input_name, f"{output_name}.w", f"{output_name}.scale", "", f"{output_name}.bias"]
    return helper.make_node("DynamicQuantizeMatMul", inputs, [output_name], domain=CONTRIB_DOMAIN)


def _replace_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    del graph.node[:]
    graph.node.extend(nodes)
