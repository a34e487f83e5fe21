"""Train one network on the pages of tools.training.synthesis.pages, on a GPU if there is one.

The output directory receives NETWORK.pt (the checkpoint, from which a repeated command resumes), NETWORK.log, and
NETWORK.onnx (the weights with the best validation score).
"""

import argparse
import copy
import json
import multiprocessing
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

import cv2
import torch
from torch import Tensor, nn

from tools.training.screen_parser.data import load_page
from tools.training.screen_parser.networks import normalize_pixels
from tools.training.screen_parser.optimizer import ConvolutionMuon
from tools.training.screen_parser.tasks import TASKS, Task

VALIDATION_PAGE_INTERVAL = 25
VALIDATION_BATCH_COUNT = 10
CHECKPOINT_COUNT = 12
WARMUP_STEPS = 40
DECAY_RATIO = 0.7  # the final part of the schedule, in which the learning rate falls linearly


class BatchStream(torch.utils.data.IterableDataset):
    def __init__(self, task: Task, seed: str) -> None:
        self.task, self.seed = task, seed

    def __iter__(self) -> Iterator[list[Tensor]]:
        worker = torch.utils.data.get_worker_info()
        generator = Random(f"{self.seed}-{worker and worker.id}")
        while True:
            yield self.task.sample_batch(generator)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=TASKS)
    parser.add_argument("pages_directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--seconds", type=float, default=300, help="the length of the learning rate schedule")
    parser.add_argument("--learning-rate", type=float, default=6e-3)
    parser.add_argument("--initial-checkpoint", type=Path, help="fine-tune these weights")
    parser.add_argument("--workers", type=int, default=0, help="processes that prepare batches")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--max-pages", type=int)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def load_tasks(args: argparse.Namespace, is_gpu: bool) -> tuple[Task, Task]:
    """Return the training task and the validation task, whose pages are disjoint."""
    paths = sorted(args.pages_directory.glob("*.json"))[: args.max_pages]
    splits = [], []
    load = partial(load_page, has_shape_negatives=args.network == "element_classifier")
    with ThreadPoolExecutor(max(1, args.workers)) as executor:
        for path, page in zip(paths, executor.map(load, paths), strict=True):
            splits[zlib.crc32(path.stem.encode()) % VALIDATION_PAGE_INTERVAL == 0].append(page)
    return TASKS[args.network](splits[0], is_gpu), TASKS[args.network](splits[1], is_gpu)


@torch.no_grad()
def validate_network(network: nn.Module, task: Task, device: str) -> dict[str, float]:
    generator, totals = Random(0), defaultdict(int)
    network.eval()
    for _ in range(VALIDATION_BATCH_COUNT):
        pixels, *targets = (tensor.to(device) for tensor in task.sample_batch(generator))
        for name, counts in task.count_matches(network(normalize_pixels(pixels)), *targets).items():
            totals[name] += counts
    network.train()
    return {name: round(float(matches / total.clamp(min=1)), 3) for name, (matches, total) in totals.items()}


def export_network(network: nn.Module, task: Task, path: Path) -> None:
    model = nn.Sequential(copy.deepcopy(network), task.output_activation).cpu().eval()
    axes = {"pixels": {axis: f"axis_{axis}" for axis in task.dynamic_axes}}
    example = torch.zeros(task.example_shape)
    torch.onnx.export(model, (example,), path, input_names=["pixels"], dynamic_axes=axes, dynamo=False)


def create_optimizers(network: nn.Module) -> list[torch.optim.Optimizer]:
    groups = [], []
    for name, parameter in network.named_parameters():
        groups[parameter.ndim == 1 or name.startswith("head")].append(parameter)
    return [ConvolutionMuon(groups[0], weight_decay=0.05), torch.optim.AdamW(groups[1], weight_decay=0)]


def main() -> None:
    args = parse_arguments()
    torch.manual_seed(args.seed)
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(0)
    is_gpu = torch.cuda.is_available()
    device = "cuda" if is_gpu else "cpu"
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    task, validation_task = load_tasks(args, is_gpu)
    network = task.network_class().to(device, memory_format=torch.channels_last)
    optimizers = create_optimizers(network)
    args.output_directory.mkdir(parents=True, exist_ok=True)
    checkpoint_path = args.output_directory / f"{args.network}.pt"
    step, elapsed, best_score = 0, 0.0, 0.0
    if checkpoint_path.exists():
        checkpoint = torch.load(checkpoint_path, map_location=device)
        step, elapsed, best_score = checkpoint["progress"]
        for target, state in zip([network, *optimizers], checkpoint["states"], strict=True):
            target.load_state_dict(state)
    elif args.initial_checkpoint:
        network.load_state_dict(torch.load(args.initial_checkpoint, map_location=device)["states"][0])
    # Forked workers share the decoded pages.
    context = multiprocessing.get_context("fork") if args.workers else None
    stream = BatchStream(task, f"{args.seed}-{step}")
    batches = torch.utils.data.DataLoader(
        stream, batch_size=None, num_workers=args.workers, multiprocessing_context=context, pin_memory=is_gpu
    )
    start_time = time.monotonic() - elapsed
    for batch in batches:
        if elapsed >= args.seconds:
            break
        step += 1
        lr_scale = min(1, step / WARMUP_STEPS, (1 - elapsed / args.seconds) / DECAY_RATIO)
        pixels, *targets = (tensor.to(device, non_blocking=True) for tensor in batch)
        with torch.autocast("cuda", torch.bfloat16, enabled=is_gpu):
            logits = network(normalize_pixels(pixels))
        loss = task.compute_loss(logits.float(), *targets)
        loss.backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = args.learning_rate * lr_scale
            optimizer.step()
            optimizer.zero_grad()
        previous_elapsed, elapsed = elapsed, time.monotonic() - start_time
        if int(CHECKPOINT_COUNT * elapsed / args.seconds) == int(CHECKPOINT_COUNT * previous_elapsed / args.seconds):
            continue
        metrics = validate_network(network, validation_task, device)
        score = sum(metrics.values()) / len(metrics)
        if score >= best_score:
            best_score = score
            export_network(network, task, checkpoint_path.with_suffix(".onnx"))
        states = [source.state_dict() for source in (network, *optimizers)]
        torch.save({"progress": (step, elapsed, best_score), "states": states}, checkpoint_path.with_suffix(".partial"))
        checkpoint_path.with_suffix(".partial").replace(checkpoint_path)
        progress = {"seconds": round(elapsed), "samples": step * task.batch_size, "loss": round(loss.item(), 3)}
        entry = json.dumps(progress | {"score": round(score, 4)} | metrics)
        print(entry, flush=True)
        with checkpoint_path.with_suffix(".log").open("a") as log:
            print(entry, file=log)


if __name__ == "__main__":
    main()
