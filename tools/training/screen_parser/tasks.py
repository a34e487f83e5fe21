"""What differs between the two networks in training: batches, loss, metrics and export."""

from collections import defaultdict
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dsh_vision.segmentation import screen_schema as schema
from tools.training.screen_parser import data
from tools.training.screen_parser.networks import ElementClassifierNetwork, HeadProbabilities, ScreenParserNetwork

CROSS_ENTROPY_WEIGHT = 8.0  # relative to the Dice loss
POSITIVE_WEIGHT = 0.12  # of the cross-entropy on each mask's own cells, which does not vanish for a rare class
SMOOTHING_CELLS = 20
HEAD_WEIGHTS = (1.0, 0.7, 0.5, 0.4)


def stack_samples(samples: list[tuple[np.ndarray, ...]]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(arrays)) for arrays in zip(*samples, strict=True)]


def repeat_sheets(pages: list[data.Page], count: int) -> list[data.Page]:
    """Return `pages` with each sheet `count` times: a sheet has many styles, and any other page has one."""
    return [page for page in pages for _ in range(count if page.source == "synthetic sheet" else 1)]


class ParserTask:
    network_class = ScreenParserNetwork
    output_activation = nn.Identity()  # inference thresholds the logits
    example_shape = (1, 3, 128, 128)
    dynamic_axes = (2, 3)

    def __init__(self, pages: list[data.Page], is_gpu: bool) -> None:
        self.pages = repeat_sheets(pages, 3)
        self.batch_size, self.crop_size = (24, (640, 512)) if is_gpu else (10, (320, 256))

    def sample_batch(self, generator: Random) -> list[Tensor]:
        pages = generator.choices(self.pages, k=self.batch_size)
        return stack_samples([data.sample_parser_input(page, self.crop_size, generator) for page in pages])

    @staticmethod
    def compute_loss(logits: Tensor, masks: Tensor, weights: Tensor) -> Tensor:
        """Return binary cross-entropy plus the Dice loss per mask, which balances the rare classes."""
        logits, targets, weights = functional.pixel_shuffle(logits.contiguous(), 2), masks / 255, weights.float()
        cross_entropy = functional.binary_cross_entropy_with_logits(logits, targets, weights)
        probabilities, targets = logits.sigmoid() * weights, targets * weights
        squared_error = (probabilities - targets).square().sum((0, 2, 3))
        energy = probabilities.square().sum((0, 2, 3)) + targets.square().sum((0, 2, 3))
        positive_loss = -(targets * functional.logsigmoid(logits)).sum((0, 2, 3))
        positive_loss = POSITIVE_WEIGHT * positive_loss / (targets.sum((0, 2, 3)) + SMOOTHING_CELLS)
        return (
            CROSS_ENTROPY_WEIGHT * cross_entropy + (squared_error / (energy + SMOOTHING_CELLS) + positive_loss).mean()
        )

    @staticmethod
    def count_matches(logits: Tensor, masks: Tensor, weights: Tensor) -> dict[str, Tensor]:
        """Return the numerator and denominator of each mask's intersection over union."""
        actual, expected = (functional.pixel_shuffle(logits, 2) > 0) & (weights > 0), (masks > 127) & (weights > 0)
        counts = torch.stack([(actual & expected).sum((0, 2, 3)), (actual | expected).sum((0, 2, 3))], 1)
        return dict(zip(schema.MASK_NAMES, counts, strict=True))


class ClassifierTask:
    network_class = ElementClassifierNetwork
    output_activation = HeadProbabilities()
    example_shape = (2, 3, schema.CROP_HEIGHT, schema.CROP_WIDTH)
    dynamic_axes = (0,)

    def __init__(self, pages: list[data.Page], is_gpu: bool) -> None:
        self.batch_size = 256 if is_gpu else 128
        self.groups = defaultdict(list)
        for page in repeat_sheets(pages, 10):
            for group, labels in page.crop_labels.items():
                self.groups[group].append((page, labels))

    def sample_batch(self, generator: Random) -> list[Tensor]:
        weights = [data.CROP_GROUP_WEIGHTS[group] for group in self.groups]
        groups = generator.choices(list(self.groups.values()), weights, k=self.batch_size)
        return stack_samples(
            [
                data.sample_classifier_input(page, generator.choice(labels), generator)
                for page, labels in map(generator.choice, groups)
            ]
        )

    @staticmethod
    def compute_loss(logits: Tensor, targets: Tensor) -> Tensor:
        heads = zip(HEAD_WEIGHTS, logits.split(list(schema.HEAD_SIZES), 1), targets.T, strict=True)
        return sum(
            weight * functional.cross_entropy(head, target, label_smoothing=0.01) for weight, head, target in heads
        )

    @staticmethod
    def count_matches(logits: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """Return the numerator and denominator of each head's accuracy."""
        names = ("role", "state", "icon", "disabled")
        return {
            name: torch.stack([(head.argmax(1) == target).sum(), (target != data.UNKNOWN).sum()])
            for name, head, target in zip(names, logits.split(list(schema.HEAD_SIZES), 1), targets.T, strict=True)
        }


type Task = ParserTask | ClassifierTask
TASKS: dict[str, type[Task]] = {"screen_parser": ParserTask, "element_classifier": ClassifierTask}
