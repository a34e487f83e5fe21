"""Train a line recognizer on lines that are rendered meanwhile, on a GPU if there is one.

    python -m tools.training.recognizer.train NETWORK ASSET_DIRECTORY OUTPUT_DIRECTORY --seconds 3600

Writes `NETWORK.weights.pt`, `NETWORK.log`, and `NETWORK.pt`, from which a repeated command resumes.
"""

import argparse
import json
import os
import pickle
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

import cv2
import torch
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from tools.training.recognizer import dataset
from tools.training.recognizer.network import SCHEMAS, SCRIPT_SCHEMA, LineNetwork, OutputSchema
from tools.training.screen_parser.optimizer import ConvolutionMuon
from tools.training.synthesis.lines.rendering import LineRenderer, LineSample

Rows = list[torch.Tensor]  # the fields of `ScreenRows` or `ScriptRows`

CHUNK_LINE_COUNT = 800
CROP_RATIO = 0.3  # crops from pages, for each rendered line
REPORT_COUNT = 16
LEARNING_RATE = 0.0025
WEIGHT_DECAY = 0.15
WARMUP_STEP_COUNT = 60
DECAY_RATIO = 0.7  # the last part of the schedule, in which the learning rate falls to 0


class ChunkDataset(IterableDataset):
    """Yields the rows of each chunk of lines, without end."""

    def __init__(self, schema: OutputSchema, renderer: LineRenderer, crops: list[LineSample], seed: str) -> None:
        self._schema, self._renderer, self._crops, self._seed = schema, renderer, crops, seed

    def __iter__(self) -> Iterator[Rows]:
        worker = get_worker_info()
        rng = Random(f"{self._seed} {worker and worker.id}")
        samples = self._renderer.generate_samples(rng, is_for_scripts=self._schema is SCRIPT_SCHEMA)
        pack_rows = dataset.pack_script_rows if self._schema is SCRIPT_SCHEMA else dataset.pack_screen_rows
        while True:
            crops = rng.choices(self._crops, k=round(CROP_RATIO * CHUNK_LINE_COUNT)) if self._crops else []
            crops = [crop._replace(line_height=crop.line_height * rng.uniform(1, 1.1)) for crop in crops]
            yield list(map(torch.from_numpy, pack_rows([*islice(samples, CHUNK_LINE_COUNT), *crops])))


class RowPool:
    """A ring buffer of rows on the training device. Rendering is slower than training, so rows are used repeatedly."""

    def __init__(self, example: Rows, capacity: int, device: str) -> None:
        self._fields = [
            torch.empty((capacity, *field.shape[1:]), dtype=field.dtype, device=device) for field in example
        ]
        self._capacity, self._device = capacity, device
        self.added_count = 0

    def add(self, rows: Rows) -> None:
        indexes = (torch.arange(len(rows[0]), device=self._device) + self.added_count) % self._capacity
        for field, values in zip(self._fields, rows, strict=True):
            field[indexes] = values.to(self._device)
        self.added_count += len(indexes)

    def sample(self, row_count: int) -> Rows:
        indexes = torch.randint(min(self.added_count, self._capacity), (row_count,), device=self._device)
        return [field[indexes] for field in self._fields]


def augment_images(images: torch.Tensor) -> torch.Tensor:
    """Vary the gamma and gain of each row, and shift every other row vertically by a fraction of a pixel."""
    gamma, gain, shift = torch.rand((3, len(images), 1, 1, 1), device=images.device)
    shift = (shift - 0.5) * (torch.arange(len(images), device=images.device) % 2).view(-1, 1, 1, 1)
    images = images.lerp(torch.where(shift > 0, images.roll(1, 2), images.roll(-1, 2)), shift.abs())
    return (images ** (0.8 + 0.45 * gamma) * (0.9 + 0.2 * gain)).clamp(max=1)


def compute_screen_loss(logits: torch.Tensor, classes: torch.Tensor, centers: torch.Tensor) -> torch.Tensor:
    classes, centers = classes.long(), centers.float()
    class_losses = functional.cross_entropy(
        logits[..., :-1].flatten(0, 1).float(),
        classes.flatten().clamp(dataset.AMBIGUOUS),
        ignore_index=dataset.AMBIGUOUS,
        reduction="none",
    )
    center_losses = functional.binary_cross_entropy_with_logits(logits[..., -1].float(), centers, reduction="none")
    has_center = (classes != dataset.CUT) & (classes < dataset.FIRST_TOKEN_CLASS)
    # Decoding reads the class at a character's centre, so that counts most.
    return (class_losses * (0.5 + 2 * centers.flatten())).mean() + 2 * (center_losses * has_center).mean()


def compute_script_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Return the CTC loss. It is computed on the classes of each row's target alone, which is ten times faster."""
    target_lengths = (targets > 0).sum(1).cpu()
    classes = functional.pad(targets[:, : target_lengths.max()].long(), (1, 0))  # the blank, then the target
    first_indexes = (classes[:, 1:, None] == classes[:, None]).byte().argmax(2)
    selected = logits.log_softmax(2, dtype=torch.float32).gather(2, classes[:, None].expand(-1, logits.shape[1], -1))
    input_lengths = torch.full_like(target_lengths, logits.shape[1])
    losses = functional.ctc_loss(
        selected.transpose(0, 1), first_indexes, input_lengths, target_lengths, reduction="none", zero_infinity=True
    )
    # The gradient of `ctc_loss` includes the probabilities, a term that vanishes only if they sum to 1.
    probability_sum = (selected.exp().sum((1, 2)) * (losses > 0)).sum()
    return (losses.sum() - probability_sum + probability_sum.detach()) / target_lengths.sum()


class Trainer:
    """One network with its optimizers: Muon for the hidden convolutions, and AdamW for the rest."""

    def __init__(self, schema: OutputSchema, device: str) -> None:
        self.network = LineNetwork(schema).to(device, memory_format=torch.channels_last)
        self._device = device
        kernels = dict.fromkeys(layer[0].weight for layer in self.network.layers[1:])
        others = [parameter for parameter in self.network.parameters() if parameter not in kernels]
        self._optimizers = ConvolutionMuon(list(kernels), WEIGHT_DECAY), torch.optim.AdamW(others)
        self.stateful_parts = self.network, *self._optimizers

    def compute_loss(self, rows: Rows) -> torch.Tensor:
        images = rows[0][:, None] / 255
        with torch.autocast(self._device, torch.bfloat16, enabled=self._device == "cuda"):
            logits = self.network(augment_images(images) if self.network.training else images)
        compute = compute_screen_loss if self.network.schema.has_centers else compute_script_loss
        return compute(logits, *rows[1:])

    def run_step(self, rows: Rows, learning_rate: float) -> torch.Tensor:
        self.network.train().zero_grad()
        loss = self.compute_loss(rows)
        loss.backward()
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()
        return loss.detach()

    @torch.no_grad()
    def validate(self, rows: Rows) -> float:
        self.network.eval()
        return self.compute_loss([field.to(self._device) for field in rows]).item()


def parse_arguments() -> argparse.Namespace:
    has_gpu = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("network", choices=SCHEMAS)
    parser.add_argument("asset_directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--seconds", type=float, required=True, help="the length of the learning rate schedule")
    parser.add_argument("--learning-rate", type=float, default=LEARNING_RATE)
    parser.add_argument("--crops", type=Path, nargs="*", default=[], help="from tools.training.recognizer.page_crops")
    parser.add_argument("--initial-weights", type=Path, help="NETWORK.weights.pt of either network")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--device", default="cuda" if has_gpu else "cpu")
    parser.add_argument("--batch-rows", type=int, default=384 if has_gpu else 20)
    parser.add_argument("--pool-rows", type=int, default=800_000 if has_gpu else 60_000)
    parser.add_argument("--reuse-count", type=int, default=20 if has_gpu else 3, help="mean uses of each row")
    parser.add_argument("--workers", type=int, default=max(0, (os.cpu_count() or 0) - 2), help="rendering processes")
    return parser.parse_args()


def save_results(trainer: Trainer, progress: dict[str, float], checkpoint_path: Path) -> None:
    state = {"progress": progress, "states": [part.state_dict() for part in trainer.stateful_parts]}
    torch.save(state, checkpoint_path.with_suffix(".partial"))
    checkpoint_path.with_suffix(".partial").replace(checkpoint_path)
    torch.save(trainer.network.state_dict(), checkpoint_path.with_suffix(".weights.pt"))


def restore_progress(trainer: Trainer, checkpoint_path: Path, initial_weights_path: Path | None) -> dict[str, float]:
    if checkpoint_path.exists():
        state = torch.load(checkpoint_path, "cpu")
        for part, part_state in zip(trainer.stateful_parts, state["states"], strict=True):
            part.load_state_dict(part_state)
        return state["progress"]
    if initial_weights_path:  # the head of the other network has another shape
        weights, initial = trainer.network.state_dict(), torch.load(initial_weights_path, "cpu")
        weights |= {name: tensor for name, tensor in initial.items() if tensor.shape == weights[name].shape}
        trainer.network.load_state_dict(weights)
    return {"seconds": 0, "step": 0}


def main() -> None:
    arguments = parse_arguments()
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(0)
    torch.manual_seed(arguments.seed)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    schema = SCHEMAS[arguments.network]
    checkpoint_path = arguments.output_directory / f"{schema.name}.pt"
    trainer = Trainer(schema, arguments.device)
    progress = restore_progress(trainer, checkpoint_path, arguments.initial_weights)
    crops = [crop for path in arguments.crops for crop in pickle.loads(path.read_bytes())]
    stream = ChunkDataset(
        schema, LineRenderer(arguments.asset_directory), crops, f"{arguments.seed} {progress['step']}"
    )
    context = "fork" if arguments.workers else None
    chunks = iter(DataLoader(stream, None, num_workers=arguments.workers, multiprocessing_context=context))
    validation = next(iter(ChunkDataset(schema, LineRenderer(arguments.asset_directory, is_validation=True), [], "")))
    pool, used_count = RowPool(validation, arguments.pool_rows, arguments.device), 0
    start_time, report_seconds = time.monotonic() - progress["seconds"], progress["seconds"]
    while progress["seconds"] < arguments.seconds:
        used_count += arguments.batch_rows
        while pool.added_count * arguments.reuse_count < used_count:
            pool.add(next(chunks))
        progress["step"] += 1
        remaining_ratio = 1 - progress["seconds"] / arguments.seconds
        lr_scale = min(progress["step"] / WARMUP_STEP_COUNT, 1, remaining_ratio / DECAY_RATIO)
        loss = trainer.run_step(pool.sample(arguments.batch_rows), lr_scale * arguments.learning_rate)
        progress["seconds"] = time.monotonic() - start_time
        if progress["seconds"] >= min(report_seconds + arguments.seconds / REPORT_COUNT, arguments.seconds):
            report_seconds = progress["seconds"]
            losses = {"loss": round(loss.item(), 4), "validation_loss": round(trainer.validate(validation), 4)}
            print(line := json.dumps(progress | losses), flush=True)
            with checkpoint_path.with_suffix(".log").open("a") as log:
                print(line, file=log)
            save_results(trainer, progress, checkpoint_path)


if __name__ == "__main__":
    main()
