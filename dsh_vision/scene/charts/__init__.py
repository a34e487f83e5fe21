"""Bar, line, area and pie charts as data. docs/charts.md describes the method."""

from dsh_vision.scene.charts.engine import extract_charts

__all__ = ["extract_charts"]
