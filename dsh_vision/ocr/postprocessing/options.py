"""Thresholds of postprocessing. `ocr.options` defines the units."""

from msgspec import Struct


class RecroppingOptions(Struct, frozen=True):
    max_confidence: float = 0.975
    min_height_line_heights: float = 1.4
    min_stroke_intensity: int = 120  # above a badge's tint
    min_word_gap_line_heights: float = 0.35
    min_small_word_line_heights: float = 0.25
    max_small_word_line_heights: float = 0.7
    max_word_count: int = 8


class ResegmentationOptions(Struct, frozen=True):
    min_confidence: float = 0.9  # of a proposal
    min_count_confidence: float = 0.7  # of the small digits in a badge
    max_part_aspect_ratio: float = 12
    max_part_gap_line_heights: float = 0.3
    min_merged_aspect_ratio: float = 0.8
    max_mark_gap_line_heights: float = 0.2
    min_icon_probability: float = 0.4
    max_icon_height_line_heights: float = 6
    min_stroke_intensity: int = 90
    min_caption_aspect_ratio: float = 2
    min_label_line_heights: float = 0.4
    min_label_char_count: int = 3
    max_caption_line_heights: float = 2
    min_duplicate_overlap_ratio: float = 0.5
    min_badge_fill_ratio: float = 0.5  # of its box
    min_badge_chroma_levels: int = 90
    min_badge_height_px: int = 11


class JustifiedTextOptions(Struct, frozen=True):
    min_width_line_heights: float = 10
    max_distance_line_heights: int = 3
    max_edge_offset_line_heights: float = 0.2
    max_gap_line_heights: float = 6
    max_gap_ratio: float = 1.5  # of the widest gap to the narrowest


class PostprocessingOptions(Struct, frozen=True):
    max_corner_width_line_heights: float = 2
    min_icon_margin_line_heights: float = 0.8  # from the first or last character to the end of the box
    max_rescaled_confidence: float = 0.98
    min_isolated_script_probability: float = 0.9
    min_text_probability: float = 0.5
    min_unread_probability: float = 0.8  # for foreground with no recognized character
    max_detected_icon_probability: float = 0.1
    min_detected_aspect_ratio: float = 3
    max_short_line_char_count: int = 3
    min_photo_confidence: float = 0.5
    min_short_photo_confidence: float = 0.7
    min_single_line_confidence: float = 0.9  # an image's only line is kept, even if it resembles an icon
    recropping: RecroppingOptions = RecroppingOptions()
    resegmentation: ResegmentationOptions = ResegmentationOptions()
    justified_text: JustifiedTextOptions = JustifiedTextOptions()
