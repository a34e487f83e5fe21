"""Order the chart stages: candidates, text, pies, axes, plots, marks, legends and titles."""

from collections import Counter
from collections.abc import Iterator, Sequence

import cv2

from dsh_vision.evidence import Chart
from dsh_vision.geometry import Box, contains_center, get_area, get_overlap_ratio, intersect_boxes, union_boxes
from dsh_vision.scene.charts.axes import find_value_axes
from dsh_vision.scene.charts.candidates import Candidate, find_candidates
from dsh_vision.scene.charts.cartesian import read_plot, read_unscaled_curve
from dsh_vision.scene.charts.categories import make_names_unique
from dsh_vision.scene.charts.discs import Disc, measure_disc
from dsh_vision.scene.charts.legends import find_legend
from dsh_vision.scene.charts.masks import Array, Color, crop_box, format_color, get_median_color, pad_box
from dsh_vision.scene.charts.pies import read_pie
from dsh_vision.scene.charts.plots import find_plots
from dsh_vision.scene.charts.text import CropRecognizer, Label, OcrLine, TextLayer
from dsh_vision.scene.charts.titles import find_axis_titles, find_title
from dsh_vision.scene.charts.types import ChartDraft, ChartImage, Plot, Value
from dsh_vision.scene.colors import is_natural_image

_DEFAULT_TEXT_HEIGHT_PIXELS = 11
_TEXT_HEIGHT_RANGE_PIXELS = 8, 26
_MAX_DARK_LUMINANCE = 110
_MAX_AXIS_DISTANCE_TEXT_HEIGHTS = 25


def extract_charts(pixels: Array, lines: Sequence[OcrLine], recognize: CropRecognizer) -> list[Chart]:
    """Return the charts in the RGB image `pixels`, from top to bottom.

    `lines` is the image's OCR result. `recognize` reads the labels that `lines` lacks.
    """
    if not lines and is_natural_image(pixels):
        return []
    labels = [Label(line.text, Box._make(line.box), line.confidence) for line in lines]
    text_height = _estimate_line_height(labels)
    candidates = find_candidates(pixels, labels, text_height)
    discs = _measure_discs(pixels, [box for kind, box in candidates if kind == "circle"])
    candidates = [
        candidate
        for candidate in candidates
        if candidate.kind != "circle" and all(get_overlap_ratio(candidate.box, disc.box) < 0.5 for disc in discs)
    ]
    backgrounds = [disc.background for disc in discs] + [
        _get_background(pixels, box, text_height) for _, box in candidates
    ]
    polarities = [sum(color) / 3 < _MAX_DARK_LUMINANCE for color in backgrounds]
    charts: list[Chart] = []
    for is_dark in dict.fromkeys(polarities):
        gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        image = ChartImage(pixels, gray, TextLayer(gray, labels, recognize, is_dark=is_dark))
        items = [item for item, polarity in zip([*discs, *candidates], polarities, strict=True) if polarity == is_dark]
        drafts = _read_drafts(
            image,
            [item for item in items if isinstance(item, Disc)],
            [item for item in items if isinstance(item, Candidate)],
            [chart.box for chart in charts],
        )
        charts += [
            _finish_chart(image, draft, [other.plot_box for other in drafts if other is not draft]) for draft in drafts
        ]
    return sorted(charts, key=lambda chart: (round(chart.box.top / (12 * text_height)), chart.box.left))


def _estimate_line_height(labels: list[Label]) -> float:
    """Return the height of small text. The boxes of rotated labels are much taller, so the median does not serve."""
    heights = sorted(label.box.height for label in labels if label.confidence > 0.8 and len(label.text) > 1)
    height = heights[len(heights) // 5] if heights else _DEFAULT_TEXT_HEIGHT_PIXELS
    return min(max(height, _TEXT_HEIGHT_RANGE_PIXELS[0]), _TEXT_HEIGHT_RANGE_PIXELS[1])


def _measure_discs(pixels: Array, circles: list[Box]) -> list[Disc]:
    discs: list[Disc] = []
    for box in sorted(circles, key=lambda box: -box.width):
        if not any(contains_center(disc.box, box) for disc in discs) and (disc := measure_disc(pixels, box)):
            discs.append(disc)
    return discs


def _get_background(pixels: Array, box: Box, text_height: float) -> Color:
    """Return the median colour of the strips to the left of and below `box`, where tick labels are."""
    outer = intersect_boxes(pad_box(box, 3 * text_height, 3 * text_height), Box(0, 0, pixels.shape[1], len(pixels)))
    frame = crop_box(pixels, outer)
    return get_median_color(cv2.vconcat([frame[:, 0], frame[:, -1], frame[0], frame[-1]]))


def _read_drafts(
    image: ChartImage, discs: list[Disc], candidates: list[Candidate], known_boxes: list[Box]
) -> list[ChartDraft]:
    """Return the charts of `discs` and `candidates` that are outside `known_boxes`. A region has one chart."""
    drafts: list[ChartDraft] = []
    used_boxes = list(known_boxes)
    for draft in _propose_drafts(image, discs, candidates, used_boxes):
        if draft and _is_unused(draft.plot_box, used_boxes):
            drafts.append(draft)
            used_boxes.append(draft.bounds)
    return drafts


def _is_unused(box: Box, used_boxes: list[Box]) -> bool:
    return all(get_overlap_ratio(box, other) < 0.5 and get_overlap_ratio(other, box) < 0.7 for other in used_boxes)


def _get_axis_region(box: Box, text_height: float) -> Box:
    """Return the region that can hold the axes of a candidate at `box`, which can be a small part of its chart."""
    margin = max(box.width, box.height) + _MAX_AXIS_DISTANCE_TEXT_HEIGHTS * text_height
    return pad_box(box, 2 * margin, margin)


def _propose_drafts(
    image: ChartImage, discs: list[Disc], candidates: list[Candidate], used_boxes: list[Box]
) -> Iterator[ChartDraft | None]:
    """Yield charts with a vertical axis, with a horizontal axis, without an axis, without values, and then pies.

    The caller extends `used_boxes` between the items, which skips the work on regions that are explained.
    """
    valueless = []
    for is_horizontal in (False, True):
        regions = [
            _get_axis_region(box, image.text.text_height) for _, box in candidates if _is_unused(box, used_boxes)
        ]
        axes = find_value_axes(image, is_horizontal=is_horizontal, regions=regions, excluded_boxes=used_boxes)
        for plot in find_plots(image, axes):
            if (draft := read_plot(image, plot)) and (draft.values or draft.summaries):
                yield draft
            else:
                valueless.append(draft)
    for kind, box in sorted(candidates, key=lambda candidate: -get_area(candidate.box)):
        if kind.endswith("bars") and _is_unused(box, used_boxes):
            yield read_plot(image, _create_bar_plot(image, box, is_horizontal=kind == "horizontal_bars"))
    yield from valueless
    for kind, box in candidates:
        if kind == "curve" and _is_unused(box, used_boxes):
            yield read_unscaled_curve(image, box, _get_background(image.pixels, box, image.text.text_height))
    for disc in discs:
        yield read_pie(image, disc, [*used_boxes, *(other.box for other in discs if other is not disc)])


def _create_bar_plot(image: ChartImage, box: Box, *, is_horizontal: bool) -> Plot:
    """Return a plot around the bars in `box` that also holds further segments and bars too short to be candidates."""
    height = image.text.text_height
    plot = Plot(box, [], is_horizontal, _get_background(image.pixels, box, height / 2), height)
    box, size = plot.orient_box(box), plot.orient_array(image.gray).shape
    return plot._replace(box=intersect_boxes(pad_box(box, box.width, 2 * box.height), Box(0, 0, size[1], size[0])))


def _name_series(draft: ChartDraft, entries: dict[Color, Label]) -> dict[Color, str]:
    """Name each colour after its entry, in the entries' order. Colours that never share a category are one series."""
    colors = list(dict.fromkeys([*draft.values, *draft.summaries]))
    counts = Counter(category for values in draft.values.values() for category in values)
    is_single_series = len(colors) == 1 or (draft.kind == "bar" and max(counts.values(), default=1) == 1)
    if is_single_series and (
        not entries or (len(colors) > 1 and all(entry.text in counts for entry in entries.values()))
    ):
        return dict.fromkeys(colors, "")
    named = sorted(
        (color for color in colors if color in entries),
        key=lambda color: (entries[color].box.top // 8, entries[color].box.left),
    )
    unnamed = [color for color in colors if color not in entries]
    names = [entries[color].text for color in named] + list(map(format_color, unnamed))
    return dict(zip(named + unnamed, make_names_unique(names), strict=True))


def _finish_chart(image: ChartImage, draft: ChartDraft, other_plots: list[Box]) -> Chart:
    entries: dict[Color, Label] = {}
    if draft.kind != "pie" and draft.values:
        entries = draft.direct_labels
        if len(entries) < len(draft.values):
            entries = max(find_legend(image, draft, list(draft.values), other_plots), entries, key=len)
    names = _name_series(draft, entries)
    series: dict[str, dict[str, Value]] = {name: {} for name in names.values()}
    for category in draft.categories:
        for color, values in draft.values.items():
            if category in values:
                series[names[color]][category] = values[category]
    used_boxes = [*draft.label_boxes, *(entry.box for entry in entries.values())]
    axis_titles = (None, None) if draft.kind == "pie" else find_axis_titles(image, draft, used_boxes + other_plots)
    category_title, value_title = axis_titles[::-1] if draft.is_horizontal else axis_titles
    title = find_title(image, draft, used_boxes + other_plots)
    box = union_boxes([draft.plot_box, *used_boxes, *(label.box for label in (title, *axis_titles) if label)])
    printed = {
        name: [category for category, value in values.items() if value.is_printed] for name, values in series.items()
    }
    return Chart(
        box=intersect_boxes(box, Box(0, 0, *image.gray.shape[::-1])),
        kind=draft.kind,
        title=title.text if title else "",
        series={
            name: {category: value.number for category, value in values.items()} for name, values in series.items()
        },
        estimated=any(len(printed[name]) < len(values) for name, values in series.items()),
        printed={name: categories for name, categories in printed.items() if categories},
        unit=draft.unit,
        category_title=category_title.text if category_title else "",
        value_title=value_title.text if value_title else "",
        summaries={names[color]: summary for color, summary in draft.summaries.items()},
    )
