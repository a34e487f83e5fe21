"""CTC prefix beam search with a language model."""

import math
from collections import defaultdict
from dataclasses import dataclass
from heapq import nlargest

import numpy as np

from dsh_vision.images.operations import Floats
from dsh_vision.ocr.recognition.language_model import LanguageModel, extend_context
from dsh_vision.ocr.recognition.options import BeamSearchOptions

BLANK_CLASS = 0

type Classes = tuple[int, ...]


@dataclass(slots=True)
class _Prefix:
    context: int  # for the language model
    steps: tuple[int, ...]  # at which each class is first emitted
    blank_mass: float = 0  # of the alignments that end with a blank
    class_mass: float = 0  # of those that end with the last class

    @property
    def mass(self) -> float:
        return self.blank_mass + self.class_mass


def search_classes(
    probabilities: Floats, model: LanguageModel, initial_context: int, options: BeamSearchOptions
) -> list[tuple[int, int]]:
    """Return (class, step) for each character of the best text. `probabilities` has the shape (steps, classes)."""
    steps, classes = np.nonzero(probabilities > options.min_step_probability)
    candidates: dict[int, dict[int, float]] = defaultdict(dict)
    for step, index, value in zip(
        steps.tolist(), classes.tolist(), probabilities[steps, classes].tolist(), strict=True
    ):
        candidates[step][index] = value
    beam: dict[Classes, _Prefix] = {(): _Prefix(initial_context, (), blank_mass=1)}
    for step, step_candidates in candidates.items():
        beam = _prune_beam(_advance_beam(beam, step, step_candidates, model, options), options)
    best_classes, best = next(iter(beam.items()))
    return list(zip(best_classes, best.steps, strict=True))


def _advance_beam(
    beam: dict[Classes, _Prefix],
    step: int,
    candidates: dict[int, float],
    model: LanguageModel,
    options: BeamSearchOptions,
) -> dict[Classes, _Prefix]:
    advanced = {
        classes: _Prefix(
            prefix.context,
            prefix.steps,
            prefix.mass * candidates.get(BLANK_CLASS, 0),
            prefix.class_mass * candidates.get(classes[-1], 0) if classes else 0,
        )
        for classes, prefix in beam.items()
    }
    for index, probability in candidates.items():
        for classes, prefix in beam.items() if index != BLANK_CLASS else ():
            score = options.language_weight * (model.score_class(prefix.context, index) + options.char_bonus_nats)
            mass = (prefix.blank_mass if classes[-1:] == (index,) else prefix.mass) * probability * math.exp(score)
            extended = advanced.setdefault((*classes, index), _Prefix(extend_context(prefix.context, index), ()))
            if mass >= extended.mass:
                extended.steps = (*prefix.steps, step)
            extended.class_mass += mass
    return advanced


def _prune_beam(beam: dict[Classes, _Prefix], options: BeamSearchOptions) -> dict[Classes, _Prefix]:
    """Return the best prefixes in descending order, with masses relative to the first."""
    best = nlargest(options.beam_width, beam.items(), key=lambda item: item[1].mass)
    best_mass = best[0][1].mass
    for _, prefix in best:
        prefix.blank_mass /= best_mass
        prefix.class_mass /= best_mass
    return {classes: prefix for classes, prefix in best if prefix.mass > options.min_mass_ratio}
