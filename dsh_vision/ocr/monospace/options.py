"""Thresholds of code block extraction. `ocr.options` defines the units."""

from msgspec import Struct

from dsh_vision.ocr.monospace.terminal_options import TerminalOptions


class LineNumberOptions(Struct, frozen=True):
    min_count: int = 3
    min_consecutive_ratio: float = 0.6
    max_code_distance_rows: float = 12
    max_contrast_ratio: float = 0.85  # to the code; brighter numbers were printed by a program
    marker_margin_rows: float = 4  # left of the numbers, where breakpoints are


class RowCroppingOptions(Struct, frozen=True):
    min_missed_contrast_ratio: float = 0.45  # to the block's text
    min_crop_contrast_ratio: float = 0.3  # to the lines that the crop replaces
    min_split_gap_cells: float = 0.8
    max_merge_gap_cells: float = 6
    max_overhang_cells: float = 0.35  # of a bracket beyond the row
    max_wide_char_overhang_cells: float = 0.8
    max_foreground_growth_ratio: float = 1.4


class GlyphClusteringOptions(Struct, frozen=True):
    min_cosine_similarity: float = 0.96
    max_cell_count: int = 200  # compared for each character of an ambiguous pair
    min_clear_probability: float = 0.98
    min_alternative_probability: float = 0.02
    max_hollow_intensity_ratio: float = 0.15  # at the center of a `0` or `O`, to its strongest foreground
    min_marked_intensity_ratio: float = 0.4
    context_likelihood_ratio: float = 4.0  # for each copy of a glyph whose neighbors support a character
    max_context_count: int = 4


class MonospaceOptions(Struct, frozen=True):
    min_aligned_char_ratio: float = 0.75
    min_small_block_aligned_char_ratio: float = 0.9
    min_row_crop_confidence: float = 0.9
    min_line_confidence: float = 0.3  # for lines of up to three characters
    min_table_row_ratio: float = 0.8
    line_numbers: LineNumberOptions = LineNumberOptions()
    row_cropping: RowCroppingOptions = RowCroppingOptions()
    glyph_clustering: GlyphClusteringOptions = GlyphClusteringOptions()
    terminal: TerminalOptions = TerminalOptions()
