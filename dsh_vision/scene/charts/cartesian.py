"""Measure the bars, lines or areas of one plot."""

from functools import partial
from itertools import pairwise

import cv2
import numpy as np

from dsh_vision.geometry import Box, intersect_boxes, translate_box, union_boxes
from dsh_vision.images.operations import get_size
from dsh_vision.scene.charts.axes import create_axis
from dsh_vision.scene.charts.bars import BarLayout, arrange_bars, find_column_headers
from dsh_vision.scene.charts.categories import (
    MAX_HORIZONTAL_BAND_TEXT_HEIGHTS,
    find_label_rows,
    is_evenly_spaced,
    make_names_unique,
    read_bottom_categories,
)
from dsh_vision.scene.charts.glyphs import group_into_lines
from dsh_vision.scene.charts.lines import (
    align_categories,
    find_end_labels,
    get_polyline_residual,
    sample_traces,
    summarize_trace,
)
from dsh_vision.scene.charts.masks import (
    Array,
    Color,
    crop_box,
    find_fill_colors,
    get_color_angle,
    get_color_distance,
    pad_box,
)
from dsh_vision.scene.charts.plots import split_fill_colors
from dsh_vision.scene.charts.rectangles import find_rectangles, group_into_columns
from dsh_vision.scene.charts.scales import Scale
from dsh_vision.scene.charts.traces import Trace, is_stacked, trace_areas, trace_lines
from dsh_vision.scene.charts.types import Category, ChartDraft, ChartImage, Mark, Plot, ValueAxis
from dsh_vision.scene.charts.values import infer_values, measure_values

_MIN_FILL_AREA_SQUARE_TEXT_HEIGHTS = 0.6
_MIN_AREA_CHART_FILL_RATIO = 0.03  # of the plot
_MIN_UNSCALED_BAR_COUNT = 4
_MIN_UNSCALED_LABEL_COUNT = 4
_MIN_OUTLINE_COVERAGE = 0.7
_MAX_GRADIENT_STEP_LEVELS = 34
_MAX_CROWDED_GAP_TEXT_HEIGHTS = 0.55
_MAX_LABEL_CHROMA_LEVELS = 70
_MIN_DISTINCT_COLOR_DEGREES = 12


def read_plot(image: ChartImage, plot: Plot) -> ChartDraft | None:
    """Return the chart in `plot`, without values if they cannot be measured, or None if there is no chart."""
    pixels = np.ascontiguousarray(crop_box(plot.orient_array(image.pixels), plot.box))
    background, fills = split_fill_colors(
        plot, find_fill_colors(pixels, _MIN_FILL_AREA_SQUARE_TEXT_HEIGHTS * plot.text_height**2)
    )
    colors = [color for color, _ in fills]
    rectangles = find_rectangles(pixels, colors, background, plot.text_height)
    if layout := arrange_bars(image, plot, rectangles):
        if plot.is_horizontal and not plot.axes:
            plot = plot._replace(axes=_find_bottom_axes(image, plot, layout))
        return _read_bar_chart(image, plot, layout, background)
    if plot.is_horizontal or not plot.axes:
        return None
    min_area = _MIN_AREA_CHART_FILL_RATIO * plot.box.width * plot.box.height
    area_colors = [color for color, area in fills if area >= min_area]
    if area_colors and _has_horizontal_bars(pixels, area_colors, background, plot.text_height):
        return None  # the numbers that were taken for an axis are the categories of these bars
    return _read_line_chart(image, plot, background, area_colors)


def _has_horizontal_bars(pixels: Array, colors: list[Color], background: Color, text_height: float) -> bool:
    rectangles = find_rectangles(cv2.transpose(pixels), colors, background, text_height)
    # The level bands of an area chart are rectangles too, but all of them span the plot.
    return len(group_into_columns(rectangles)) > 2 and len({box.height // 8 for _, box in rectangles}) > 2


def _find_bottom_axes(image: ChartImage, plot: Plot, layout: BarLayout) -> list[ValueAxis]:
    """Return the axis below horizontal bars if its tick labels are rotated, or closer than the words of a label."""
    bounds, height = plot.orient_box(union_boxes(layout.boxes)), plot.text_height
    upright = Plot(bounds._replace(right=bounds.right + bounds.width // 4), [], False, plot.background, height)
    rows = find_label_rows(image.text, upright, bounds.bottom + 1, 6 * height)
    if not rows:
        return []
    if union_boxes(rows[0]).height > MAX_HORIZONTAL_BAND_TEXT_HEIGHTS * height:
        ticks = read_bottom_categories(image.text, upright, rows, [])
    else:
        labels = image.text.read_boxes(sorted(group_into_lines(rows[0], height, _MAX_CROWDED_GAP_TEXT_HEIGHTS)))
        ticks = [Category(label, label.box.center_x) for label in labels]
    axis = create_axis(
        image, [label for label, _ in ticks], {label.box: x for label, x in ticks}, height, is_horizontal=True
    )
    if axis is None or axis.scale.is_log or abs(axis.scale.get_position(0) - layout.baseline) > 1.5 * height:
        return []
    # The end of a rotated label is only near its tick, but the baseline is exactly at zero.
    return [axis._replace(scale=Scale(axis.scale.slope, -axis.scale.slope * layout.baseline))]


def _create_draft(plot: Plot, mark_boxes: list[Box], categories: list[Category]) -> ChartDraft:
    """Return a draft whose plot box spans the ticks, the marks and the categories."""
    extents = [*mark_boxes]
    for axis in plot.axes:
        x = plot.box.left if plot.has_rules else mark_boxes[0].left
        extents.append(Box(x, round(axis.ticks[0]), plot.box.right if plot.has_rules else x, round(axis.ticks[-1])))
    return ChartDraft(
        "other",
        plot.orient_box(union_boxes(extents)),
        plot.background,
        unit=plot.axes[0].unit if len(plot.axes) == 1 else "",
        label_boxes=[axis.box for axis in plot.axes] + [category.label.box for category in categories],
        is_horizontal=plot.is_horizontal,
    )


def _read_bar_chart(image: ChartImage, plot: Plot, layout: BarLayout, background: Color) -> ChartDraft | None:
    draft = _create_draft(plot, layout.boxes, layout.categories)
    draft.plot_background = background
    draft.kind, draft.mark_boxes = "bar" if layout.is_grounded else "other", list(map(plot.orient_box, layout.boxes))
    draft.categories = list(dict.fromkeys(mark.category for mark in layout.marks))
    if plot.is_horizontal and (headed := find_column_headers(image, plot, layout.marks)):
        layout, draft.direct_labels = layout._replace(marks=headed[0]), headed[1]
    if plot.axes:
        marks = layout.marks + _sample_overlaid_lines(image, plot, layout, background, draft)
        draft.values = measure_values(image, plot, marks, draft.label_boxes)
        return draft
    if layout.marks:
        draft.values, draft.unit = infer_values(image, plot, layout.marks, layout.baseline, draft.label_boxes)
    has_text_inside = any(image.text.get_page_lines(box) for box in draft.mark_boxes)
    is_labelled = len(layout.categories) >= _MIN_UNSCALED_BAR_COUNT and layout.marks
    return draft if draft.values or (is_labelled and not has_text_inside) else None


def _sample_overlaid_lines(
    image: ChartImage, plot: Plot, layout: BarLayout, background: Color, draft: ChartDraft
) -> list[Mark]:
    """Return the marks of the lines that are drawn over vertical bars."""
    if plot.is_horizontal or len(draft.categories) < 3:
        return []
    bounds = union_boxes(layout.boxes)
    region = plot.box._replace(left=bounds.left, right=bounds.right, bottom=bounds.bottom)
    traces = [
        trace
        for trace in _find_traces(image, plot._replace(box=region), background)
        if len(trace.xs) > 0.6 * region.width and np.ptp(trace.ys) > plot.text_height and np.ptp(trace.color) > 40
        if all(
            get_color_angle(trace.color, mark.color, background) > _MIN_DISTINCT_COLOR_DEGREES for mark in layout.marks
        )
    ]
    draft.line_colors = {trace.color for trace in traces}
    positions = [
        union_boxes(mark.box for mark in layout.marks if mark.category == name).center_x for name in draft.categories
    ]
    return sample_traces(plot, traces, dict(zip(draft.categories, positions, strict=True)), is_stacked=False)


def _translate_traces(traces: list[Trace], box: Box) -> list[Trace]:
    return [trace._replace(xs=trace.xs + box.left, ys=trace.ys + box.top) for trace in traces]


def _find_traces(image: ChartImage, plot: Plot, background: Color) -> list[Trace]:
    box, height = plot.box, plot.text_height
    text_boxes = [
        line.box
        for line in image.text.get_page_lines(box)
        if line.confidence > 0.7
        and line.box.height < 3 * height
        and any(character.isalnum() for character in line.text)
    ]
    local_boxes = [translate_box(pad_box(other, 1, 1), -box.left, -box.top) for other in text_boxes]
    ticks = [tick - box.top for tick in plot.axes[0].ticks] if plot.axes else [0.0]
    return _translate_traces(trace_lines(crop_box(image.pixels, box), background, local_boxes, ticks, height), box)


def _find_neutral_label_rows(image: ChartImage, plot: Plot) -> list[list[Box]]:
    """Return the rows of category labels. Coloured rows before them are the markers of lines below the last tick."""
    top = plot.axes[0].ticks[-1] + 1
    while rows := find_label_rows(image.text, plot, top, plot.box.bottom - top + 3 * plot.text_height):
        color = image.get_text_color(union_boxes(rows[0]), plot.background)
        if max(color) - min(color) <= _MAX_LABEL_CHROMA_LEVELS or len(rows) == 1:
            break
        top = union_boxes(rows[0]).bottom + 1
    return rows


def _read_line_chart(image: ChartImage, plot: Plot, background: Color, area_colors: list[Color]) -> ChartDraft | None:
    rows = _find_neutral_label_rows(image, plot)
    if not rows:
        return None
    plot = plot._replace(box=plot.box._replace(bottom=min(plot.box.bottom, union_boxes(rows[0]).top - 1)))
    traces = _find_traces(image, plot, background)
    has_stack = False
    if area_colors:
        traces, has_stack = _select_area_traces(image.pixels, plot, traces, area_colors, background)
    anchors = [min(trace.xs[0] for trace in traces), max(trace.xs[-1] for trace in traces)] if traces else []
    categories = read_bottom_categories(image.text, plot, rows, anchors, partial(get_polyline_residual, traces))
    if len(categories) < 2 or not (traces or plot.has_rules):
        return None
    draft = _create_draft(plot, [trace.box for trace in traces], categories)
    if not traces:
        is_table = len(categories) < 3 or len(image.text.get_page_lines(draft.plot_box)) > len(plot.axes[0].ticks) / 3
        return None if is_table else draft
    categories = align_categories(image.gray, categories, traces, plot.text_height)
    draft.plot_background = background
    draft.kind, draft.line_colors = "area" if area_colors else "line", {trace.color for trace in traces}
    draft.categories = make_names_unique([category.label.text for category in categories])
    positions = dict(zip(draft.categories, (category.position for category in categories), strict=True))
    draft.values = measure_values(
        image, plot, sample_traces(plot, traces, positions, is_stacked=has_stack), draft.label_boxes
    )
    draft.direct_labels = find_end_labels(image, plot, traces)
    for trace in traces if len(plot.axes) == 1 and not has_stack else []:
        end_label = draft.direct_labels.get(trace.color)  # in the line's colour, it can be a part of the trace
        count = max(2, int(np.searchsorted(trace.xs, end_label.box.left))) if end_label else len(trace.xs)
        line = Trace(trace.color, trace.xs[:count], trace.ys[:count], trace.lengths[:count])
        if summary := summarize_trace(plot, line, categories, plot.axes[0].scale):
            draft.summaries[trace.color] = summary
    return draft


def read_unscaled_curve(image: ChartImage, box: Box, background: Color) -> ChartDraft | None:
    """Return a chart without values if the curve in `box` is a coloured line above a row of evenly spaced labels."""
    height = image.text.text_height
    plot = Plot(intersect_boxes(pad_box(box, 2, 2), Box(0, 0, *get_size(image.gray))), [], False, background, height)
    rows = find_label_rows(image.text, plot, box.bottom, max(box.height, 8 * height))
    labels = group_into_lines(rows[0], height) if rows else []
    if len(labels) < _MIN_UNSCALED_LABEL_COUNT or not is_evenly_spaced(labels, height):
        return None
    traces = [trace for trace in _find_traces(image, plot, background) if np.ptp(trace.color) > 40]
    if not any(len(trace.xs) > 0.8 * union_boxes(labels).width for trace in traces):
        return None
    return ChartDraft("line", plot.box, background, label_boxes=labels)


def _is_baseline(plot: Plot, trace: Trace) -> bool:
    return bool(np.ptp(trace.ys) <= 3 and trace.ys.mean() >= plot.axes[0].ticks[-1] - 3)


def _select_area_traces(
    pixels: Array, plot: Plot, outlines: list[Trace], colors: list[Color], background: Color
) -> tuple[list[Trace], bool]:
    """Return the upper edges of the areas from the bottom up, and whether the areas are stacked."""
    edges = _translate_traces(trace_areas(crop_box(pixels, plot.box), colors, background), plot.box)
    edges.sort(key=lambda trace: -trace.ys.mean())
    steps = [get_color_distance(lower.color, upper.color) for lower, upper in pairwise(edges)]
    if steps and max(steps) <= _MAX_GRADIENT_STEP_LEVELS:  # the bands of one gradient
        edges = edges[-1:]
    min_length = _MIN_OUTLINE_COVERAGE * max((len(edge.xs) for edge in edges), default=plot.box.width / 2)
    outlines = [trace for trace in outlines if len(trace.xs) >= min_length and not _is_baseline(plot, trace)]
    outlines.sort(key=lambda trace: -trace.ys.mean())
    has_stacked_outlines = is_stacked(pixels, outlines, background)
    if outlines and (len(outlines) >= len(edges) or not has_stacked_outlines):
        return outlines, len(outlines) > 1 and has_stacked_outlines
    if len(edges) == 1 and np.ptp(edges[0].ys) <= 2:  # the plot's own background
        return [], False
    return edges, len(edges) > 1
