"""Thresholds of export. `font_sizes` is multiples of a row's font size, and a `ratio` has no unit."""

from msgspec import Struct


class ExportOptions(Struct, frozen=True):
    max_pitch_ratio: float = 1.3  # within a group of rows, to the block's lower-quartile pitch
    max_pitch_font_sizes: float = 3.2
    max_font_size_ratio: float = 1.35  # within a group of rows
    min_indent_chars: int = 2
    max_indent_chars: int = 24
    min_wrapped_width_font_sizes: float = 7
    max_wrapped_gap_font_sizes: float = 1.2
    max_wrapped_weight_ratio: float = 1.35
    max_unspaced_word_chars: int = 12  # in Thai, whose word boundaries need a dictionary
    min_h1_size_ratio: float = 1.6  # to the body text
    min_h2_size_ratio: float = 1.25
    min_h3_weight_ratio: float = 1.45
    max_described_block_count: int = 12
    max_excerpt_chars: int = 40
    max_sidebar_width_ratio: float = 0.3  # of the image
    max_sidebar_line_chars: int = 25
    max_bar_offset_ratio: float = 0.15  # from the top or bottom of the image
