"""The values that pass between the chart stages.

Cartesian stages work in oriented coordinates, in which values run along y and categories along x. For horizontal
bars these are the image's coordinates transposed.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from dsh_vision.evidence import ChartKind, SeriesSummary
from dsh_vision.geometry import Box, union_boxes
from dsh_vision.scene.charts.masks import Array, Color, crop_box, get_contrast, get_median_color, transpose_box
from dsh_vision.scene.charts.scales import Scale
from dsh_vision.scene.charts.text import Label, TextLayer


class ChartImage(NamedTuple):
    """An RGB image, its luminance and its text."""

    pixels: Array
    gray: Array
    text: TextLayer

    def get_text_color(self, box: Box, background: Color) -> Color:
        """Return the colour of the strongest pixels in `box`."""
        pixels = crop_box(self.pixels, box)
        contrast = get_contrast(pixels, background)
        return get_median_color(pixels[contrast >= 0.7 * contrast.max()])


class ValueAxis(NamedTuple):
    """A fitted axis. `box` holds its labels, in image coordinates; `ticks` are sorted positions along it."""

    scale: Scale
    unit: str
    box: Box
    ticks: list[float]
    label_height: float
    is_horizontal: bool


class Plot(NamedTuple):
    """The region, in oriented coordinates, that is searched for marks. It has no, one or two value axes."""

    box: Box
    axes: list[ValueAxis]
    is_horizontal: bool
    background: Color  # around the plot
    text_height: float
    has_rules: bool = False

    def orient_box(self, box: Box) -> Box:
        """Convert `box` from image to oriented coordinates, or back."""
        return transpose_box(box) if self.is_horizontal else box

    def orient_array(self, array: Array) -> Array:
        return array.swapaxes(0, 1) if self.is_horizontal else array


class Category(NamedTuple):
    """A label and its position along the category axis."""

    label: Label
    position: float


class Mark(NamedTuple):
    """One datum in oriented coordinates. `start` is set for a segment that is stacked on another."""

    color: Color
    category: str
    box: Box
    end: float
    start: float | None = None


class Value(NamedTuple):
    number: float
    is_printed: bool


@dataclass
class ChartDraft:
    """A chart whose series are keyed by colour until the legend names them. Boxes are in image coordinates."""

    kind: ChartKind
    plot_box: Box
    background: Color
    plot_background: Color | None = None
    unit: str = ""
    values: dict[Color, dict[str, Value]] = field(default_factory=dict)
    summaries: dict[Color, SeriesSummary] = field(default_factory=dict)
    categories: list[str] = field(default_factory=list)
    mark_boxes: list[Box] = field(default_factory=list)  # not legend swatches
    label_boxes: list[Box] = field(default_factory=list)  # not legend entries or titles
    direct_labels: dict[Color, Label] = field(default_factory=dict)  # at line ends or above columns of bars
    line_colors: set[Color] = field(default_factory=set)
    is_horizontal: bool = False

    @property
    def bounds(self) -> Box:
        return union_boxes([self.plot_box, *self.label_boxes])
