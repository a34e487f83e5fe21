"""Thresholds of terminal panes. `cells` is multiples of the column pitch, and `rows` multiples of the row pitch."""

from msgspec import Struct


class PaneOptions(Struct, frozen=True):
    max_background_levels: int = 6
    max_pitch_error_ratio: float = 0.03
    min_row_pitch_cells: float = 1.7  # in tighter rows, glyphs extend into adjacent cells
    max_row_pitch_cells: float = 3.3
    min_aligned_char_ratio: float = 0.8
    max_proportional_aligned_ratio: float = 0.6
    min_proportional_confidence: float = 0.9
    min_periodicity_ratio: float = 0.7
    max_wide_advance_error_cells: float = 0.13
    max_baseline_error_px: float = 1.5
    min_baseline_fit_ratio: float = 0.75  # of the characters
    max_integer_drift_px: float = 1.2  # across the pane, for a pitch to be rounded
    min_edge_levels: int = 24
    max_edge_offset_cells: float = 0.2
    min_descent_rows: float = 0.15
    typical_descent_rows: float = 0.24
    max_descent_rows: float = 0.42
    min_visible_ratio: float = 0.7  # of a cell at the edge of the pane


class CellOptions(Struct, frozen=True):
    max_background_levels: int = 10
    min_background_ratio: float = 0.5  # of a cell's pixels, for it to have the pane's background
    min_glyph_levels: int = 24
    min_neighbor_contrast_ratio: float = 0.5  # lower bound of a cell's normalization, to its neighbors'
    min_glyph_intensity: int = 90
    min_stroke_intensity: int = 70
    max_highlight_inset_rows: float = 0.2  # a browser's highlight is shorter than the row
    min_beam_height_rows: float = 0.7
    min_block_levels: int = 60


class BoxDrawingOptions(Struct, frozen=True):
    min_stroke_ratio: float = 0.3  # to the cell's strongest foreground
    max_end_gap_rows: float = 0.13  # glyphs from a font can be shorter than the cell
    max_center_offset_cells: float = 0.38
    max_center_offset_rows: float = 0.22
    min_arm_uniformity_ratio: float = 0.5
    min_line_uniformity_ratio: float = 0.9  # for a line without a junction
    min_heavy_ratio: float = 1.6  # of stroke widths, heavy to light


class TerminalOptions(Struct, frozen=True):
    min_segment_gap_cells: int = 4
    min_char_probability: float = 0.5
    max_unexplained_ratio: float = 0.04  # of the non-blank cells
    pane: PaneOptions = PaneOptions()
    cells: CellOptions = CellOptions()
    box_drawing: BoxDrawingOptions = BoxDrawingOptions()
