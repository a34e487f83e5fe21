"""Thresholds of the segmentation steps.

Units are in the names: `px` is pixels, `levels` is 8-bit color difference, `glyph_heights` is multiples of the image's
median glyph height, `line_heights` is multiples of a line's height, and a `ratio` has no unit.
"""

from msgspec import Struct


class EdgeOptions(Struct, frozen=True):
    max_uniform_levels: int = 4  # adjacent pixels that differ by no more have the same color
    max_weak_levels: int = 8
    min_strong_levels: int = 40
    min_lossy_weak_ratio: float = 0.35  # weak to strong gradients; a lossless image has hardly any weak ones
    max_ringing_ratio: float = 0.36  # a gradient this much weaker than a nearby one is JPEG ringing or a shadow
    strict_ringing_ratio: float = 0.55
    ringing_window_px: int = 15


class PhotoOptions(Struct, frozen=True):
    sample_step_px: int = 4
    window_samples: int = 17
    min_gradient_levels: int = 2
    min_gradient_ratio: float = 225 / 255  # of a window, where the background changes
    min_deviation_levels: int = 3
    min_deviation_ratio: float = 190 / 255  # of a window, where pixels differ from the window's median
    growth_window_samples: int = 49
    min_size_samples: int = 11


class FaintSeparatorOptions(Struct, frozen=True):
    min_length_px: int = 81  # odd
    min_step_levels: int = 3
    max_step_levels: int = 48
    min_coverage_ratio: float = 0.87
    ringing_radius_px: int = 7  # how far from a strong separator JPEG repeats it
    min_fragment_length_px: int = 8


class BorderOptions(Struct, frozen=True):
    min_badge_height_glyph_heights: float = 1.25
    max_badge_height_glyph_heights: float = 6
    max_badge_width_glyph_heights: float = 14
    min_badge_fill_ratio: float = 0.6  # of its box
    min_badge_solidity_ratio: float = 0.96  # of its convex hull
    max_badge_label_offset_ratio: float = 0.3  # difference of the side paddings, to the badge's width
    max_tile_aspect_ratio: float = 1.3
    max_text_height_glyph_heights: float = 7
    min_rule_width_glyph_heights: float = 12
    min_rule_fill_ratio: float = 0.85
    min_separator_length_px: int = 16
    min_separator_length_glyph_heights: float = 2
    max_separator_thickness_px: int = 6
    max_separator_variation_levels: int = 6
    max_separator_variation_ratio: float = 0.12
    min_picture_size_glyph_heights: float = 2.5
    min_picture_fill_ratio: float = 0.1
    min_attached_glyph_fill_ratio: float = 0.3
    max_attached_glyph_height_glyph_heights: float = 2.8


class ComponentOptions(Struct, frozen=True):
    min_letter_height_px: int = 5
    default_glyph_height_px: float = 10.0
    min_bar_height_glyph_heights: float = 2.1
    max_bar_width_glyph_heights: float = 0.65
    max_bar_variation_ratio: float = 0.4
    min_guide_height_glyph_heights: float = 1.4
    max_guide_contrast_ratio: float = 0.45  # to the strongest edge nearby
    max_long_guide_levels: int = 55
    max_noise_levels: int = 90
    max_noise_contrast_ratio: float = 0.2  # to the strongest edge nearby
    min_glyph_levels: int = 12
    noise_radius_glyph_heights: float = 3
    borders: BorderOptions = BorderOptions()


class LineGroupingOptions(Struct, frozen=True):
    max_letter_gap_line_heights: float = 0.4
    max_narrow_gap_line_heights: float = 0.7
    max_word_gap_line_heights: float = 1.15
    min_barrier_height_glyph_heights: float = 3
    min_tall_glyph_heights: float = 1.55
    max_line_height_glyph_heights: float = 8
    max_iteration_count: int = 7
    min_vertical_overlap_ratio: float = 0.6  # of the shorter of two neighbors
    max_height_ratio: float = 1.8  # between two neighbors
    max_lowercase_height_ratio: float = 2.5
    max_mark_height_line_heights: float = 0.6
    max_mark_distance_line_heights: float = 0.35  # vertical
    max_neck_width_glyph_heights: float = 0.45  # where a descender touches the next line
    max_valley_depth_ratio: float = 0.12  # of the row profile's peaks, between two touching lines
    max_double_line_valley_depth_ratio: float = 0.3
    min_letter_height_glyph_heights: float = 0.65
    min_caption_letter_count: int = 4
    max_stem_height_ratio: float = 0.55  # of ascenders or descenders, to the rest of their line
    max_crossed_glyph_ratio: float = 0.2
    max_noise_levels: int = 32


class SegmentationOptions(Struct, frozen=True):
    """A `uniform_ratio` is the ratio of an image's pixels that have no gradient at all."""

    max_photo_uniform_ratio: float = 0.15
    max_noisy_uniform_ratio: float = 0.8
    min_plain_uniform_ratio: float = 0.97
    min_lossy_gradient_ratio: float = 1.5  # pixels with any gradient to pixels with an edge
    min_merged_block_glyph_heights: float = 2.6
    min_strict_line_count_ratio: float = 1.15
    edges: EdgeOptions = EdgeOptions()
    photos: PhotoOptions = PhotoOptions()
    faint_separators: FaintSeparatorOptions = FaintSeparatorOptions()
    components: ComponentOptions = ComponentOptions()
    lines: LineGroupingOptions = LineGroupingOptions()


DEFAULT_OPTIONS = SegmentationOptions()
