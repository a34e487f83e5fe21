"""What the detectors share: the two networks' combined probability, and the removal of duplicates."""

from collections.abc import Iterable, Iterator

from dsh_vision.geometry import Box, get_overlap_ratio
from dsh_vision.images.operations import Pixels
from dsh_vision.scene.elements.classifier import Classification, classify_boxes
from dsh_vision.scene.elements.options import DetectionOptions
from dsh_vision.scene.elements.types import Element
from dsh_vision.segmentation.screen_parser import Region, ScreenMap

MIN_PARSER_PROBABILITY = 0.08
MAX_DUPLICATE_OVERLAP_RATIO = 0.5


def is_duplicate(first: Box, second: Box) -> bool:
    if first.top >= second.bottom or second.top >= first.bottom:
        return False
    return max(get_overlap_ratio(first, second), get_overlap_ratio(second, first)) > MAX_DUPLICATE_OVERLAP_RATIO


def remove_duplicates(elements: Iterable[Element]) -> list[Element]:
    """Return the elements that overlap no earlier one."""
    results: list[Element] = []
    for element in elements:
        if not any(is_duplicate(element.box, other.box) for other in results):
            results.append(element)
    return results


def get_disabled_state(role: str, result: Classification, options: DetectionOptions) -> tuple[str, ...]:
    threshold = options.min_disabled_textbox_probability if role == "textbox" else options.min_disabled_probability
    return ("disabled",) if result.disabled_probability >= threshold else ()


def combine_probabilities(classifier_probability: float, parser_probability: float, prior_odds: float) -> float:
    """Multiply the odds of the two networks. The parser's are limited, because it sees less detail."""
    support = min(max(parser_probability, MIN_PARSER_PROBABILITY), 1 - MIN_PARSER_PROBABILITY)
    positive = prior_odds * classifier_probability * support
    return positive / (positive + max(0, 1 - classifier_probability) * (1 - support))


def has_min_size(box: Box, min_size: tuple[int, int], screen_map: ScreenMap) -> bool:
    """Return whether `box` reaches `min_size` (width, height) in the parser's input pixels."""
    return box.width * screen_map.zoom >= min_size[0] and box.height * screen_map.zoom >= min_size[1]


def classify_regions(
    pixels: Pixels, regions: list[Region], options: DetectionOptions
) -> Iterator[tuple[Region, Classification]]:
    regions = regions[: options.max_candidate_count]
    return zip(regions, classify_boxes(pixels, [region.box for region in regions]), strict=True)


def measure_interior_probability(screen_map: ScreenMap, name: str, box: Box) -> float:
    """Return the mean of the mask `name` in `box`, without a margin of a third of its height."""
    inset = box.height // 3
    interior = Box(box.left + inset, box.top + inset, box.right - inset, box.bottom - inset)
    return float(screen_map.get_cells(name, interior).mean())
