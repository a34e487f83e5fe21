"""Draw a `ChartSpec` with matplotlib."""

import io

import numpy as np
from matplotlib import rc_context, rcsetup, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tools.samples.charts.specs import ChartSpec

_DOTS_PER_INCH = 100


def render_chart(spec: ChartSpec) -> bytes:
    """Return `spec` as a PNG file."""
    light_style = "ggplot" if spec.is_smooth else "default"
    font = spec.font.replace("CJK SC", "CJK JP")  # matplotlib indexes only the first face of a font collection
    with (
        style.context("dark_background" if spec.is_dark else light_style),
        rc_context({"font.family": font, "font.size": spec.font_size * 0.72, "text.parse_math": True}),
    ):
        figure = Figure((spec.width / _DOTS_PER_INCH, spec.height / _DOTS_PER_INCH), layout="constrained")
        axes = figure.add_subplot(title=spec.title)
        if spec.colors:
            axes.set_prop_cycle(rcsetup.cycler(color=spec.colors))
        (_draw_pie if spec.variant in ("pie", "donut") else _draw_cartesian)(axes, spec)
        output = io.BytesIO()
        figure.savefig(output, dpi=_DOTS_PER_INCH * spec.pixel_ratio)
    return output.getvalue()


def _draw_pie(axes: Axes, spec: ChartSpec) -> None:
    axes.pie(
        spec.series[""],
        labels=None if spec.has_legend else spec.categories,
        autopct="%.1f%%" if spec.has_value_labels else None,
        pctdistance=0.75,
        wedgeprops={"width": 0.5} if spec.variant == "donut" else None,
    )
    if spec.has_legend:
        axes.legend(spec.categories, loc="center left", bbox_to_anchor=(1, 0.5))


def _draw_series(axes: Axes, spec: ChartSpec) -> None:
    positions, offsets = np.arange(len(spec.categories)), np.zeros(len(spec.categories))
    for index, (name, values) in enumerate(spec.series.items()):
        if spec.variant.endswith("area"):
            axes.fill_between(positions, offsets, offsets + values, label=name, alpha=0.7 if spec.has_grid else 1)
        elif spec.variant in ("line", "lines", "log", "dense"):
            line_style = "--" if index == 2 else "-"
            axes.plot(positions, values, line_style, label=name, marker="osD^"[index] if spec.has_markers else "")
        else:
            is_grouped = spec.variant.startswith("grouped")
            thickness = 0.8 / len(spec.series) if is_grouped else 0.7
            centers = positions + (index - (len(spec.series) - 1) / 2) * thickness * is_grouped
            draw_bars = axes.barh if spec.variant.endswith("bar") else axes.bar
            bars = draw_bars(centers, values, thickness, offsets, label=name)
            if spec.has_value_labels:
                axes.bar_label(bars, fmt="{:,.10g}", label_type="center" if "stacked" in spec.variant else "edge")
        if spec.variant.startswith("stacked"):
            offsets = offsets + values


def _draw_cartesian(axes: Axes, spec: ChartSpec) -> None:
    _draw_series(axes, spec)
    category_axis, value_axis = (axes.yaxis, axes.xaxis) if spec.variant.endswith("bar") else (axes.xaxis, axes.yaxis)
    step = 20 if spec.variant == "dense" else 1
    category_axis.set_ticks(range(0, len(spec.categories), step), spec.categories[::step])
    category_axis.set_tick_params(labelrotation=spec.label_angle_degrees)
    value_axis.set_label_text(spec.value_title)
    if spec.variant == "log":
        axes.set_yscale("log")
    elif spec.number_format != "{}":
        value_axis.set_major_formatter(spec.number_format.replace("{}", "{x:,.10g}"))
    if spec.has_grid:
        axes.grid(visible=True, linestyle=":" if spec.has_markers else "-")
    if spec.has_legend:
        axes.legend(**({"loc": "upper left", "bbox_to_anchor": (1, 1)} if spec.legend_side == "right" else {}))
