"""Thresholds of the text layer. `ems` is multiples of the font size, and `px` is pixels at 200 dpi."""

from msgspec import Struct


class VisibilityOptions(Struct, frozen=True):
    min_scale: float = 0.5  # of the renderings that are compared
    max_scale: float = 1.5
    min_rendered_em_px: float = 8  # after scaling
    max_rendered_pixel_count: int = 16_000_000
    min_contrast_levels: int = 16
    min_font_size_px: float = 4  # 1.4 pt: smaller text is illegible
    edge_band_ratio: float = 0.4  # of a glyph's box: each such band along an edge must contain foreground
    max_thin_glyph_px: float = 3  # after scaling; a glyph is not divided into bands along a thinner dimension
    min_cut_glyph_count: int = 3  # partly visible on one baseline, for the whole line to be left to recognition
    min_cut_glyph_ratio: float = 0.15
    min_overlap_ratio: float = 0.3  # of the smaller width and height, for two text objects to be tested separately
    max_overlap_layer_count: int = 4


class LineOptions(Struct, frozen=True):
    max_angle_radians: float = 0.05  # between two baselines that count as parallel
    max_baseline_offset_ems: float = 0.5  # includes superscripts
    max_gap_ems: float = 1.1
    max_space_gap_ems: float = 1.4  # for a gap that holds a space character
    max_backward_ems: float = 1.2
    max_fragment_gap_ems: float = 0.6  # between parts of a line that are not consecutive in the file
    min_space_ems: float = 0.15  # between two text objects
    min_outline_space_ems: float = 0.35  # next to a glyph whose advance is unknown
    min_declared_space_ems: float = 0.04
    min_cjk_space_ems: float = 0.4
    min_bar_contrast_levels: int = 100  # of a redaction bar against the background of its line
    min_bar_coverage_ratio: float = 0.7
    max_code_row_pitch_ems: float = 4


class VerificationOptions(Struct, frozen=True):
    max_word_length: int = 20  # glyphs
    min_document_sample_count: int = 4  # words per font
    max_page_sample_count: int = 24  # words per font
    max_document_sample_count: int = 100  # words per font
    min_confidence: float = 0.8  # mean, of a recognition that counts as evidence
    min_char_confidence: float = 0.98  # of a recognized character that overrules the declared one
    max_garbled_similarity: float = 0.5
    min_garbled_word_ratio: float = 0.5
    max_repaired_glyph_ratio: float = 0.3  # of a line; above it, the line is detected and recognized from pixels


class GraphicsOptions(Struct, frozen=True):
    min_edge_levels: int = 24
    min_separator_length_px: int = 40
    min_text_height_px: int = 7
    min_text_component_count: int = 2
    region_margin_px: int = 24  # around the content to recognize; closer regions are merged
    min_image_pixel_count: int = 2000
    max_region_scale: float = 3  # 600 dpi
    max_region_pixel_count: int = 9_000_000
    max_region_count: int = 6  # more are recognized as one


class TextLayerOptions(Struct, frozen=True):
    visibility: VisibilityOptions = VisibilityOptions()
    lines: LineOptions = LineOptions()
    verification: VerificationOptions = VerificationOptions()
    graphics: GraphicsOptions = GraphicsOptions()
    min_partial_glyph_ratio: float = 0.5  # of a text object, for it to be left to recognition
    min_duplicate_overlap_ratio: float = 0.5  # of a recognized line, with lines of the text layer
    min_dominant_direction_ratio: float = 0.6  # of the glyphs, for the page to be rotated
