"""Seeded checks of the engine's geometry against reference implementations."""

from itertools import combinations
from random import Random

import pytest

from dsh_vision.geometry import union_boxes
from dsh_vision.ocr.characters import Char
from dsh_vision.ocr.recognition.homoglyphs import resolve_homoglyphs
from dsh_vision.segmentation.box_arrays import find_touching_pairs, merge_nearby_boxes, stack_boxes

seeds = pytest.mark.parametrize("seed", range(25))


def create_random_boxes(generator, count, max_size=(120, 30)):
    corners = [(generator.randint(-20, 700), generator.randint(-20, 500)) for _ in range(count)]
    return [(x, y, x + generator.randint(1, max_size[0]), y + generator.randint(1, max_size[1])) for x, y in corners]


def are_touching(a, b, gap=0):
    return a[0] <= b[2] + gap and b[0] <= a[2] + gap and a[1] <= b[3] + gap and b[1] <= a[3] + gap


def create_chars(text):
    return [Char(char, 8.0 * index, 1) for index, char in enumerate(text)]


@seeds
def test_touching_finds_exactly_the_pairs_that_touch(seed):
    boxes = create_random_boxes(Random(seed), 4 * seed)
    pairs = {
        tuple(sorted(pair))
        for pair in zip(*(side.tolist() for side in find_touching_pairs(stack_boxes(boxes))), strict=True)
    }
    assert pairs == {(a, b) for a, b in combinations(range(len(boxes)), 2) if are_touching(boxes[a], boxes[b])}


@seeds
def test_merged_boxes_are_apart_and_no_larger_than_their_parts(seed):
    boxes = create_random_boxes(Random(seed), 30)
    merged = merge_nearby_boxes(boxes, seed)
    assert not any(are_touching(a, b, seed) for a, b in combinations(merged, 2))
    assert all(union_boxes(box for box in boxes if are_touching(box, whole)) == whole for whole in merged)


@pytest.mark.parametrize(
    ("recognized", "expected"),
    [
        ("APl and lETF and l/O", "API and IETF and I/O"),
        ("2026–07–12 non–stop", "2026-07-12 non-stop"),
        ("共 16，907 条, 1O5.O0", "共 16,907 条, 105.00"),
        ("Al and URLs, 1990–1999, NO.2, H2O, O2", "Al and URLs, 1990–1999, NO.2, H2O, O2"),
    ],
)
def test_homoglyphs_are_resolved_by_their_neighbors_only(recognized, expected):
    assert "".join(char.text for char in resolve_homoglyphs(create_chars(recognized))) == expected


@pytest.mark.parametrize(("recognized", "likelier"), [("示例.中国", "示例，中国"), ("Al", "AI"), ("ltem", "Item")])
def test_only_an_uncertain_character_is_replaced_by_a_likelier_homoglyph(recognized, likelier):
    uncertain = [Char(char.text, char.x, 0.7) for char in create_chars(recognized)]
    assert "".join(char.text for char in resolve_homoglyphs(create_chars(recognized))) == recognized
    assert "".join(char.text for char in resolve_homoglyphs(uncertain)) == likelier
