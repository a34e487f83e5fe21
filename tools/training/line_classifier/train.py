"""Train the line classifier on the output of `collect`. It takes seconds on a CPU.

    python -m tools.training.line_classifier.train FEATURE_DIRECTORY OUTPUT.onnx

One page in five is held out. Those pages select the epoch and fit each output's temperature.
"""

import argparse
import copy
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn
from torch.nn import functional

HIDDEN_UNIT_COUNT = 48
EPOCH_COUNT = 30
BATCH_SIZE = 256
LEARNING_RATE = 0.004
WEIGHT_DECAY = 0.1
INPUT_NOISE_DEVIATIONS = 0.15  # real screens differ from the training pages, so no feature may be relied on exactly
VALIDATION_INTERVAL_PAGES = 5
FLAG_CONFIDENCE = 0.8

Examples = tuple[torch.Tensor, torch.Tensor]  # features; whether each line is text and whether it is exact


def load_examples(paths: list[Path]) -> Examples:
    pages = [dict(np.load(path)) for path in paths]
    features, targets = (torch.tensor(np.concatenate([page[key] for page in pages])) for key in ("features", "targets"))
    return features, targets


def compute_losses(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Return the loss of each output. Exactness counts only for text."""
    weights = torch.stack([torch.ones(len(targets)), targets[:, 0]], 1)
    return functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="none").mean(0)


def train_network(training: Examples, validation: Examples) -> nn.Sequential:
    """Return a network that takes raw features: their normalization is folded into its first layer."""
    mean, deviation = training[0].mean(0), training[0].std(0).clamp(min=0.1)
    features, validation_features = ((examples[0] - mean) / deviation for examples in (training, validation))
    size = HIDDEN_UNIT_COUNT
    network = nn.Sequential(nn.Linear(len(mean), size), nn.ReLU(), nn.Linear(size, size), nn.ReLU(), nn.Linear(size, 2))
    optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCH_COUNT)
    checkpoints = []
    for epoch in range(EPOCH_COUNT):
        for batch in torch.randperm(len(features)).split(BATCH_SIZE):
            optimizer.zero_grad()
            inputs = features[batch] + INPUT_NOISE_DEVIATIONS * torch.randn_like(features[batch])
            compute_losses(network(inputs), training[1][batch]).sum().backward()
            optimizer.step()
        scheduler.step()
        losses = compute_losses(network(validation_features), validation[1]).detach()
        checkpoints.append((losses.sum().item(), epoch, copy.deepcopy(network)))
        print(f"epoch {epoch}: validation losses {losses.tolist()}")
    network = min(checkpoints)[2].requires_grad_(False)
    scales = torch.linspace(0.5, 2, 31)
    logits = network(validation_features)
    scale = scales[torch.stack([compute_losses(logits * scale, validation[1]) for scale in scales]).argmin(0)]
    network[-1].weight *= scale[:, None]
    network[-1].bias *= scale
    network[0].weight /= deviation
    network[0].bias -= network[0].weight @ mean
    return network


def report_figures(network: nn.Sequential, features: torch.Tensor, targets: torch.Tensor) -> None:
    probabilities = network(features).sigmoid()
    is_text, is_exact = targets.bool().T
    is_kept, is_flagged = probabilities[:, 0] > 0.5, probabilities.prod(1) < FLAG_CONFIDENCE
    ratios = {
        "text dropped": (~is_kept)[is_text],
        "other kept": is_kept[~is_text],
        "wrong text": (~is_exact)[is_text],
        "wrong text flagged": is_flagged[is_text & ~is_exact],
        "exact text flagged": is_flagged[is_text & is_exact],
    }
    print(*(f"{name}: {values.float().mean():.2%} of {len(values)}" for name, values in ratios.items()), sep="\n")


def export_network(network: nn.Sequential, output_path: Path) -> None:
    nodes, constants, value = [], [], "features"
    for index, layer in enumerate(network[::2]):
        constants += [
            numpy_helper.from_array(part.numpy(), f"{name}{index}") for name, part in layer.named_parameters()
        ]
        nodes.append(helper.make_node("Gemm", [value, f"weight{index}", f"bias{index}"], [f"sum{index}"], transB=1))
        activation, value = ("Sigmoid", "probabilities") if layer is network[-1] else ("Relu", f"hidden{index}")
        nodes.append(helper.make_node(activation, [f"sum{index}"], [value]))
    inputs, outputs = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["lines", size])]
        for name, size in (("features", network[0].in_features), ("probabilities", 2))
    )
    graph = helper.make_graph(nodes, "line_classifier", inputs, outputs, constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), output_path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("feature_directory", type=Path)
    parser.add_argument("output_path", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    torch.manual_seed(arguments.seed)
    paths = sorted(arguments.feature_directory.glob("*.npz"))
    validation = load_examples(paths[::VALIDATION_INTERVAL_PAGES])
    training = load_examples([path for index, path in enumerate(paths) if index % VALIDATION_INTERVAL_PAGES])
    network = train_network(training, validation)
    report_figures(network, *validation)
    export_network(network, arguments.output_path)


if __name__ == "__main__":
    main()
