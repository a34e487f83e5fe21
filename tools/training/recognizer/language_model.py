"""Estimate the script recognizer's language model, with Witten-Bell interpolation, on text from the line corpus.

python -m tools.training.recognizer.language_model ASSET_DIRECTORY dsh_vision/models/script_language_model.npz
"""

import argparse
import json
from pathlib import Path
from random import Random

import numpy as np
from bidi import get_display

from dsh_vision.ocr.recognition.language_model import CLASS_BITS, LOG_UNIT_NATS, NGRAM_ORDER
from tools.training.synthesis.lines.alphabets import SCRIPT_ALPHABET, encode_script_text
from tools.training.synthesis.lines.corpus import LANGUAGES, RIGHT_TO_LEFT_LANGUAGES, Corpus

LINE_COUNT = 160_000
LINE_LENGTH = 60
MIN_COUNTS = 1, 1, 2, 4, 5  # of a stored n-gram, by its length


def sample_classes(corpus: Corpus, rng: Random) -> np.ndarray:
    classes = []
    weights = [language.script_weight for language in LANGUAGES.values()]
    for language in rng.choices(list(LANGUAGES), weights, k=LINE_COUNT):
        text = corpus.sample_line(rng, language, LINE_LENGTH, is_monospaced=False)
        text = get_display(text, base_dir="R") if language in RIGHT_TO_LEFT_LANGUAGES else text
        classes += encode_script_text(f"{text} ")
    return np.array(classes, np.int64)


def estimate_model(classes: np.ndarray) -> dict[str, np.ndarray]:
    """Return the arrays that `LanguageModel` loads."""
    tables = [{"keys": np.array([0]), "probabilities": np.array([1 / len(SCRIPT_ALPHABET)])}]
    ngrams = np.zeros(len(classes) + 1, np.int64)
    for length in range(1, NGRAM_ORDER + 1):
        ngrams = ngrams[:-1] << CLASS_BITS | classes[length - 1 :]
        keys, counts = np.unique(ngrams, return_counts=True)
        shorter = tables[-1]
        contexts = np.searchsorted(shorter["keys"], keys >> CLASS_BITS).clip(max=len(shorter["keys"]) - 1)
        is_known = shorter["keys"][contexts] == keys >> CLASS_BITS
        is_kept = is_known & (counts >= MIN_COUNTS[length - 1])
        # Each distinct follower adds one to its context's total, and that mass goes to the shorter context, as does
        # the mass of the pruned n-grams.
        totals = np.bincount(contexts[is_known], counts[is_known] + 1, len(shorter["keys"])).clip(min=1)
        keys, counts, contexts = keys[is_kept], counts[is_kept], contexts[is_kept]
        shorter["backoffs"] = 1 - np.bincount(contexts, counts, len(totals)) / totals
        suffixes = np.searchsorted(shorter["keys"], keys & (1 << CLASS_BITS * (length - 1)) - 1)
        probabilities = counts / totals[contexts] + shorter["backoffs"][contexts] * shorter["probabilities"][suffixes]
        tables.append({"keys": keys, "probabilities": probabilities, "backoffs": np.ones(len(keys))})
    merged = {name: np.concatenate([table[name] for table in tables[1:]]) for name in tables[1]}
    return {"key_deltas": np.diff(merged["keys"], prepend=0)} | {
        f"log_{name}": np.round(np.log(merged[name]) / LOG_UNIT_NATS).astype(np.uint8)
        for name in ("probabilities", "backoffs")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("asset_directory", type=Path)
    parser.add_argument("output_path", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    index = json.loads((arguments.asset_directory / "index.json").read_text("utf-8"))
    classes = sample_classes(Corpus(index["words"], index["source_lines"]), Random(arguments.seed))
    np.savez_compressed(arguments.output_path, **estimate_model(classes))


if __name__ == "__main__":
    main()
