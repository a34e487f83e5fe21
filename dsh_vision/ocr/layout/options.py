"""Thresholds of layout analysis. `ocr.options` defines the units; `font_sizes` is multiples of the median font size."""

from msgspec import Struct


class SeparatorOptions(Struct, frozen=True):
    max_break_line_heights: float = 0.25  # between two pieces of one separator
    min_vertical_line_heights: float = 2.5
    max_table_row_line_heights: float = 6
    max_grid_row_height_ratio: float = 1.2  # of the tallest row to the shortest


class TableOptions(Struct, frozen=True):
    """A cost or a gain is in votes: one gap between two cells is one vote for a column boundary."""

    min_member_logit: float = -4.5  # of a line that its neighbors or its position can still put in a table
    min_column_logit: float = -3.5  # of the links to an adjacent column that continues the rows
    min_continued_row_ratio: float = 0.8
    min_cell_count: int = 4
    max_row_offset_font_sizes: float = 0.15  # between the centers of two lines that always share a row
    min_row_pitch_font_sizes: float = 0.85  # closer lines are vertically centered cells of one row
    max_word_gap_font_sizes: float = 1.2  # between two parts of one cell
    max_header_pitch_ratio: float = 1.5  # to the pitch of the first two rows
    max_overflow_font_sizes: float = 0.15  # of a cell across a column boundary
    min_border_coverage_ratio: float = 0.6  # of the table's height
    spanning_row_cost: float = 0.25
    unlabeled_column_cost_ratio: float = 0.25  # of the row count, for a boundary that separates no two headers
    min_boundary_gain: float = 0.3


class RunningTextOptions(Struct, frozen=True):
    """A full line is wide, consists of words, and is about as long as the next line of its column."""

    min_line_count: int = 12
    min_full_line_ratio: float = 0.45
    min_distinct_ratio: float = 0.9  # of the full lines
    min_width_font_sizes: float = 8
    max_raggedness_ratio: float = 0.2
    max_justified_raggedness_ratio: float = 0.04
    min_space_count: int = 3
    min_letter_ratio: float = 0.6
    max_indent_font_sizes: float = 2.5
    max_pitch_font_sizes: float = 2.3
    max_space_font_sizes: float = 1.1
    max_alignment_font_sizes: float = 0.3
    max_width_ratio: float = 1.3  # to a full line; a wider line spans columns
    min_rule_count: int = 2
    min_rule_width_ratio: float = 0.8


class ReadingOrderOptions(Struct, frozen=True):
    """A violation, support or cost is a sum of the confidences of order constraints."""

    min_paragraph_logit: float = 1.5
    inset_ratio: float = 0.25  # of a line's height, at its top and bottom
    max_violation: float = 0.4  # of a cut that is made without comparing it with others
    min_support: float = 0.5  # of a cut between columns
    crossing_cost: float = 1.5  # for each item that a cut passes through
    max_column_blank_font_sizes: float = 8
    max_row_height_font_sizes: float = 1.5


class RuledCellOptions(Struct, frozen=True):
    min_edge_levels: int = 10
    min_row_border_ratio: float = 0.75  # of the table's width
    min_row_height_font_sizes: float = 0.7  # the box of a line can include its cell's frame
    min_cell_border_ratio: float = 0.9  # of a row's height
    min_border_ratio: float = 0.25  # of the table's height
    min_border_font_sizes: float = 1.8
    min_hidden_border_gap_font_sizes: float = 1.4  # between the centers of the characters on both sides
    max_touching_font_sizes: float = 0.5  # from a border
    min_touching_confidence: float = 0.9
    max_first_char_offset_font_sizes: float = 0.6  # of its center from the left of the line
    min_glyph_levels: int = 40
    min_glyph_contrast_ratio: float = 0.3  # to the strongest pixel of the cell
    min_control_font_sizes: float = 0.9
    max_line_font_sizes: float = 1.4
    max_word_gap_font_sizes: float = 1.2
    min_height_ratio: float = 0.8  # of a new line to the lowest line that it replaces
    min_new_line_confidence: float = 0.8
    max_icon_probability: float = 0.9
    max_short_value_chars: int = 2
    min_short_value_count: int = 3
    min_short_value_ratio: float = 0.6  # of a column's cells
    min_retained_ratio: float = 0.8  # of a row's letters and digits
    max_confidence_loss: float = 0.02  # of their mean probability


class LayoutOptions(Struct, frozen=True):
    separators: SeparatorOptions = SeparatorOptions()
    tables: TableOptions = TableOptions()
    running_text: RunningTextOptions = RunningTextOptions()
    ruled_cells: RuledCellOptions = RuledCellOptions()
    reading_order: ReadingOrderOptions = ReadingOrderOptions()
