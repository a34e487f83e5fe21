"""Thresholds of line detection. `ocr.options` defines the units; a `width_ratio` is of the lines' total width."""

from msgspec import Struct

from dsh_vision.segmentation.options import SegmentationOptions


class CandidateOptions(Struct, frozen=True):
    min_picture_overlap_ratio: float = 0.5
    min_reference_contrast_ratio: float = 0.25  # to the fifth highest contrast
    min_reference_width_ratio: float = 1 / 3
    min_watermark_slant_ratio: float = 0.5  # correlation of the x and y of a faint line's foreground
    max_fragment_contrast_ratio: float = 0.3  # to the median contrast
    max_fragment_thickness_line_heights: float = 0.3


class RoutingOptions(Struct, frozen=True):
    min_clutter_ratio: float = 0.12
    max_cluttered_width_ratio: float = 0.5
    max_noise_height_line_heights: float = 0.4
    max_noise_count_ratio: float = 0.08
    min_wavy_line_ratio: float = 0.4
    min_steep_aspect_ratio: float = 4
    min_steep_rise_line_heights: float = 0.1
    min_skewed_line_ratio: float = 0.7
    scan_sample_count: int = 12
    min_rendered_confidence: float = 0.995
    repetition_sample_count: int = 30
    min_repeated_glyph_line_heights: float = 0.3
    min_repeated_glyph_ratio: float = 0.08
    min_texture_candidate_count: int = 400
    texture_sample_count: int = 40
    min_legible_sample_ratio: float = 0.2
    min_legible_confidence: float = 0.8
    min_strict_confidence: float = 0.95  # for one character, or on a cluttered background
    min_chars_per_line_height: float = 0.35
    min_ascii_chars_per_line_height: float = 0.75
    min_screen_line_count: int = 10
    min_crisp_confidence: float = 0.97
    max_illegible_ratio: float = 0.3
    min_vertical_text_width_ratio: float = 0.5
    min_line_aspect_ratio: float = 2.5
    min_column_width_line_heights: float = 0.8  # of vertical text whose characters touch
    min_column_aspect_ratio: float = 3
    min_large_component_line_heights: float = 3.5
    min_icon_probability: float = 0.95
    max_region_area_ratio: float = 0.7


class NeuralDetectorOptions(Struct, frozen=True):
    max_pixel_count: int = 2_500_000  # for an aspect ratio up to 2
    min_long_side_px: int = 640
    max_upscale_ratio: float = 2
    band_height_px: int = 2048
    band_overlap_px: int = 256
    margin_px: int = 16
    min_pixel_probability: float = 0.3
    min_line_probability: float = 0.5
    unclip_ratio: float = 0.8
    max_thread_count: int = 8


class RedetectionOptions(Struct, frozen=True):
    max_watermark_contrast_ratio: float = 0.25  # to the strongest line
    min_accepted_confidence: float = 0.9  # of a component line that is not detected again
    min_competing_overlap_ratio: float = 0.4
    min_score_ratio: float = 1.02
    min_long_line_confidence: float = 0.75
    min_short_line_confidence: float = 0.93
    min_shape_height_line_heights: float = 1.6
    min_duplicate_overlap_ratio: float = 0.4
    max_duplicate_confidence: float = 0.95


class OrientationOptions(Struct, frozen=True):
    sample_count: int = 3
    min_vertical_length_ratio: float = 0.6
    min_vertical_char_ratio: float = 0.4
    min_upright_confidence: float = 0.97
    min_flipped_confidence: float = 0.8
    min_confidence_gain: float = 0.02


class DetectionOptions(Struct, frozen=True):
    segmentation: SegmentationOptions = SegmentationOptions()
    candidates: CandidateOptions = CandidateOptions()
    routing: RoutingOptions = RoutingOptions()
    neural: NeuralDetectorOptions = NeuralDetectorOptions()
    redetection: RedetectionOptions = RedetectionOptions()
    orientation: OrientationOptions = OrientationOptions()
