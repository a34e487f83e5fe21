"""Determine the plot region that belongs to each value axis."""

import cv2
import numpy as np

from dsh_vision.geometry import Box, get_overlap_ratio, intersect_boxes
from dsh_vision.scene.charts.masks import (
    Array,
    Color,
    apply_morphology,
    crop_box,
    fill_boxes,
    get_color_distance,
    get_median_color,
    pad_box,
    transpose_box,
)
from dsh_vision.scene.charts.types import ChartImage, Plot, ValueAxis

_MIN_RULE_EDGE_LEVELS = 4
_MIN_RULE_LENGTH_TEXT_HEIGHTS = 12
_MAX_RULE_OFFSET_TEXT_HEIGHTS = 3.5  # between the tick labels and the start of a grid line
_MAX_RULE_GAP_TEXT_HEIGHTS = 2.5  # between dashes, or between the facets of a grouped chart
_MIN_PLOT_SIZE_TEXT_HEIGHTS = 5
_MAX_OVERSHOOT_TICK_STEPS = 1.3  # marks can extend beyond the outermost ticks
_MIN_PANEL_BORDER_LEVELS = 8
_MAX_TINT_LEVELS = 20
_MAX_PLOT_BACKGROUND_LEVELS = 48


def find_plots(image: ChartImage, axes: list[ValueAxis]) -> list[Plot]:
    """Return a plot for each of `axes`, which have one orientation. Axes on both sides of a plot share it."""
    plots: list[Plot] = []
    for axis in sorted(axes, key=lambda axis: -axis.box.top if axis.is_horizontal else axis.box.left):
        if (plot := _find_plot(image, axis, [other for other in axes if other is not axis])) is None:
            continue
        shared = next((other for other in plots if get_overlap_ratio(plot.box, other.box) > 0.6), None)
        if shared is None:
            plots.append(plot)
        elif not _are_scales_equal(shared.axes[0], axis):
            shared.axes.append(axis)
    return plots


def _are_scales_equal(first: ValueAxis, second: ValueAxis) -> bool:
    return all(
        abs(first.scale.get_value(tick) - second.scale.get_value(tick)) <= 3 * first.scale.get_pixel_size(tick)
        for tick in second.ticks
    )


def _find_plot(image: ChartImage, axis: ValueAxis, other_axes: list[ValueAxis]) -> Plot | None:
    """Follow the grid lines or the category axis from the labels; without any, extend to the panel's border."""
    background = get_median_color(crop_box(image.pixels, pad_box(axis.box, 2, 2)))
    plot = Plot(axis.box, [axis], axis.is_horizontal, background, axis.label_height)
    gray, labels, height = plot.orient_array(image.gray), plot.orient_box(axis.box), axis.label_height
    overshoot = _MAX_OVERSHOOT_TICK_STEPS * float(np.diff(axis.ticks).max())
    top, bottom = max(0, round(axis.ticks[0] - overshoot)), min(len(gray), round(axis.ticks[-1] + overshoot))
    if axis.is_horizontal:
        bottom = min(len(gray), max(bottom, _find_row_end(image, axis, overshoot)))
    top, bottom = _clip_to_panel(gray[:, max(0, labels.left - 3) : labels.right], axis.ticks, top, bottom)
    width = gray.shape[1]
    band = np.ascontiguousarray(gray[top:bottom])
    edges = (cv2.absdiff(band[2:], band[:-2]) > _MIN_RULE_EDGE_LEVELS).view(np.uint8)
    text_boxes = [plot.orient_box(box) for box in image.text.get_boxes(plot.orient_box(Box(0, top, width, bottom)))]
    sides = []
    for direction in (-1, 1) if axis.is_horizontal else (1, -1):
        origin = labels.right if direction > 0 else labels.left - 1
        limit = _find_limit(plot, gray, origin, direction, other_axes)
        if abs(limit - origin) < _MIN_PLOT_SIZE_TEXT_HEIGHTS * height:
            continue
        left, right = (origin, limit) if direction > 0 else (limit, origin + 1)
        text_mask = np.zeros((len(edges), right - left), np.uint8)
        fill_boxes(
            text_mask, [(box[0] - left, box[1] - top - 3, box[2] - left, box[3] - top + 1) for box in text_boxes]
        )
        lengths = _measure_rules(edges[:, left:right][:, ::direction], text_mask[:, ::direction], height)
        is_in_range = np.abs(np.arange(len(lengths))[:, None] + top + 1 - np.array(axis.ticks)).min(axis=1) <= 2
        has_rules = bool(lengths.any())
        if has_rules:
            length = int(lengths.max())
            left, right = (left, left + length) if direction > 0 else (right - length, right)
        sides.append((int(lengths[is_in_range].sum() > 0) + has_rules, Box(left, top, right, bottom)))
    if not sides:
        return None
    evidence, box = max(sides, key=lambda side: side[0])
    return plot._replace(box=box, has_rules=evidence > 0)


def _find_row_end(image: ChartImage, axis: ValueAxis, max_gap: float) -> int:
    """Return the right end of the row of labels of `axis`. Long labels touch each other and are not among its ticks."""
    end = axis.box.right
    for box in sorted(image.text.get_boxes(axis.box._replace(left=end, right=image.gray.shape[1]))):
        if box.left - end < max_gap / 2:
            end = box.right
    return end + round(axis.label_height)


def _clip_to_panel(strip: Array, ticks: list[float], top: int, bottom: int) -> tuple[int, int]:
    """Narrow the rows from `top` to `bottom` to those in which the labels' `strip` has the labels' background."""
    rows = strip[top:bottom].astype(int)
    borders = top + np.flatnonzero(np.abs(rows - np.median(rows)).min(axis=1) > _MIN_PANEL_BORDER_LEVELS)
    margin = 0.3 * (ticks[1] - ticks[0])
    return int(borders[borders < ticks[0] - margin].max(initial=top - 1)) + 1, int(
        borders[borders > ticks[-1] + margin].min(initial=bottom)
    )


def _find_limit(plot: Plot, gray: Array, origin: int, direction: int, other_axes: list[ValueAxis]) -> int:
    """Return the x of the first other axis, or of the image's border, from `origin` in `direction`."""
    labels = plot.orient_box(plot.axes[0].box)
    limits = [gray.shape[1] if direction > 0 else 0]
    for axis in other_axes:
        box = transpose_box(axis.box) if axis.is_horizontal else axis.box
        is_beside = intersect_boxes(box, labels).height > 0.3 * min(box.height, labels.height)
        if is_beside and (box.center_x - origin) * direction > _MIN_PLOT_SIZE_TEXT_HEIGHTS * plot.text_height:
            limits.append(box.left if direction > 0 else box.right)
    return min(limits, key=lambda limit: abs(limit - origin))


def _measure_rules(edges: Array, text_mask: Array, text_height: float) -> Array:
    """Return, for each row of `edges`, the end of a solid or dashed line that starts near column 0; else 0."""
    offset, min_length = round(_MAX_RULE_OFFSET_TEXT_HEIGHTS * text_height), _MIN_RULE_LENGTH_TEXT_HEIGHTS * text_height
    lengths = np.zeros(len(edges), int)
    probe = slice(offset, offset + round(3 * text_height))
    rows = np.flatnonzero((edges[:, probe] > text_mask[:, probe]).mean(axis=1) > 0.25)
    if len(rows):
        closed = apply_morphology(
            np.ascontiguousarray(edges[rows, offset:]), cv2.MORPH_CLOSE, _MAX_RULE_GAP_TEXT_HEIGHTS * text_height, 1
        )
        is_gap = np.column_stack([closed == 0, np.ones(len(rows), bool)])
        ends = is_gap.argmax(axis=1) + offset
        text_lengths = np.cumsum(text_mask[rows], axis=1)[np.arange(len(rows)), ends - 1]
        lengths[rows] = np.where((ends >= min(min_length, 0.8 * edges.shape[1])) & (text_lengths < 0.3 * ends), ends, 0)
    return lengths


def split_fill_colors(plot: Plot, fills: list[tuple[Color, float]]) -> tuple[Color, list[tuple[Color, float]]]:
    """Return the plot's own background, and the `fills` that are neither that nor a tint of the outer background."""
    min_area = 0.2 * plot.box.width * plot.box.height
    background, remaining = None, []
    for color, area in fills:
        distance = get_color_distance(color, plot.background)
        is_neutral = max(color) - min(color) <= _MAX_TINT_LEVELS + 6
        if distance <= _MAX_TINT_LEVELS or (
            distance <= _MAX_PLOT_BACKGROUND_LEVELS and area >= min_area and is_neutral
        ):
            background = background or color
        else:
            remaining.append((color, area))
    return background or plot.background, remaining
