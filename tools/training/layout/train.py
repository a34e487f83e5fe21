"""Train the layout network and export it: python -m tools.training.layout.train OUTPUT_DIRECTORY DATA.npz ..."""

import argparse
import logging
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

DILATIONS = 1, 1, 2, 4, 1, 2, 1, 1  # hops to the neighbors that each layer reads
HIDDEN_SIZE = 64
VALIDATION_RATIO = 0.03
REPORT_INTERVAL_STEPS = 500
OUTPUT_GROUPS = {"table": [0], "header": [1], "order": [2, 3], "block": [4, 5, 6, 7], "link": [8, 9, 10, 11]}
OUTPUT_GROUPS["row"] = [12, 13, 14, 15]

type Sample = tuple[Tensor, Tensor, Tensor]  # features, neighbors, targets

logger = logging.getLogger(__name__)


class LayoutNetwork(nn.Module):
    """A dilated convolution on the graph of lines: each layer combines a line with its four neighbors."""

    def __init__(self, feature_count: int, output_count: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(feature_count, 96), nn.ReLU(), nn.Linear(96, HIDDEN_SIZE))
        self.norms = nn.ModuleList(nn.LayerNorm(HIDDEN_SIZE) for _ in DILATIONS)
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Linear(5 * HIDDEN_SIZE, HIDDEN_SIZE), nn.ReLU(), nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE))
            for _ in DILATIONS
        )
        self.head = nn.Sequential(nn.LayerNorm(HIDDEN_SIZE), nn.Linear(HIDDEN_SIZE, output_count))

    def forward(self, features: Tensor, neighbors: Tensor) -> Tensor:
        """Return logits. Row 0 is prepended as the target of missing neighbors, whose index is -1."""
        states = self.embed(functional.pad(features, (0, 0, 1, 0)))
        indexes = functional.pad(neighbors + 1, (0, 0, 1, 0))
        own_indexes = torch.ones_like(indexes[:, :1]).cumsum(0) - 1
        windows = {}
        for dilation in 1, 2, 4:
            windows[dilation] = torch.cat([own_indexes, indexes], 1).reshape(-1)
            indexes = indexes.gather(0, indexes)
        for norm, layer, dilation in zip(self.norms, self.layers, DILATIONS, strict=True):
            states = states + layer(norm(states).index_select(0, windows[dilation]).reshape(-1, 5 * HIDDEN_SIZE))
        logits: Tensor = self.head(states)[1:]
        return logits


def load_samples(path: Path) -> list[Sample]:
    with np.load(path) as data:
        counts = data["line_counts"].tolist()
        arrays = (torch.from_numpy(data[name]).split(counts) for name in ("features", "neighbors", "targets"))
        return list(zip(*arrays, strict=True))


def merge_samples(samples: Sequence[Sample]) -> Sample:
    features, neighbors, targets = zip(*samples, strict=True)
    offsets = np.cumsum([0, *map(len, features)]).tolist()
    shifted = [
        torch.where(indexes < 0, -1, indexes + offset) for indexes, offset in zip(neighbors, offsets, strict=False)
    ]
    return torch.cat(features).float(), torch.cat(shifted), torch.cat(targets).float()


def compute_loss(logits: Tensor, targets: Tensor) -> Tensor:
    weights = (targets >= 0).float()
    weights[:, OUTPUT_GROUPS["order"]] *= 2
    return functional.binary_cross_entropy_with_logits(logits, targets.clamp(min=0), weights)


def format_error_rates(network: LayoutNetwork, batch: Sample) -> str:
    features, neighbors, targets = batch
    with torch.no_grad():
        is_wrong = ((network(features, neighbors) > 0) != (targets > 0)) & (targets >= 0)
    rates = {name: is_wrong[:, group].sum() / (targets[:, group] >= 0).sum() for name, group in OUTPUT_GROUPS.items()}
    return " ".join(f"{name} {rate:.2%}" for name, rate in rates.items())


def export_network(network: LayoutNetwork, batch: Sample, path: Path) -> None:
    axes = {name: {0: "lines"} for name in ("features", "neighbors", "logits")}
    names = {"input_names": ["features", "neighbors"], "output_names": ["logits"]}
    torch.onnx.export(network, batch[:2], path, dynamic_axes=axes, dynamo=False, **names)
    onnx.checker.check_model(path)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path, help="a checkpoint in it is resumed")
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[12, 3], help="pages a step from each DATA")
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument("--initial-checkpoint", type=Path, help="weights to fine-tune")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    args.output_directory.mkdir(parents=True, exist_ok=True)
    handlers = [logging.StreamHandler(), logging.FileHandler(args.output_directory / "train.log")]
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=handlers)
    torch.manual_seed(args.seed)
    torch.set_num_threads(1)  # the matrices are too small to gain from more
    torch.set_flush_denormal(True)
    datasets = list(map(load_samples, args.data))
    validation_counts = [min(300, max(20, int(VALIDATION_RATIO * len(samples)))) for samples in datasets]
    validation_batches = [merge_samples(samples[:n]) for samples, n in zip(datasets, validation_counts, strict=True)]
    datasets = [samples[count:] for samples, count in zip(datasets, validation_counts, strict=True)]
    features, _, targets = validation_batches[0]
    network = LayoutNetwork(features.shape[1], targets.shape[1])
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, betas=(0.9, 0.98), fused=True)
    checkpoint_path, first_step = args.output_directory / "checkpoint.pt", 0
    if checkpoint_path.exists():
        checkpoint = torch.load(checkpoint_path)
        network.load_state_dict(checkpoint["network"])
        optimizer.load_state_dict(checkpoint["optimizer"])
        first_step = checkpoint["step"]
    elif args.initial_checkpoint:
        network.load_state_dict(torch.load(args.initial_checkpoint)["network"])
    for step in range(first_step + 1, args.steps + 1):
        generator = np.random.default_rng([args.seed, step])
        sizes = zip(datasets, args.batch_sizes, strict=False)
        batch = [samples[index] for samples, size in sizes for index in generator.integers(len(samples), size=size)]
        features, neighbors, targets = merge_samples(batch)
        optimizer.param_groups[0]["lr"] = args.learning_rate * min(step / 100, 1, 1.5 * (1.005 - step / args.steps))
        optimizer.zero_grad()
        compute_loss(network(features, neighbors), targets).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5, foreach=True)
        optimizer.step()
        if step % REPORT_INTERVAL_STEPS == 0 or step == args.steps:
            rates = " | ".join(format_error_rates(network, batch) for batch in validation_batches)
            logger.info("step %d, %.0f CPU seconds, errors: %s", step, time.process_time(), rates)
            state = {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "step": step}
            torch.save(state, checkpoint_path)
    export_network(network, validation_batches[0], args.output_directory / "layout_network.onnx")


if __name__ == "__main__":
    main()
