"""The thresholds of each stage.

A name ends in its unit: `px`, `levels` (of 255 in a color channel or a foreground map), `line_heights` (multiples of
the image's median line height), `ratio`, `count`, `correlation` or `confidence`.
"""

from msgspec import Struct

ANTIALIASING_MARGIN_PX = 2  # around an element
HAIRLINE_PX = 3  # an element that is no thicker is noise or a border fragment
MAX_STRIPE_LEVELS = 32  # between the rows of a striped table


class LumaTolerance(Struct, frozen=True):
    """A tolerance is its floor, plus a ratio of the codec noise, plus a ratio of the local range."""

    fine_floor_levels: float
    fine_range_ratio: float
    coarse_floor_levels: float
    coarse_range_ratio: float


class PixelOptions(Struct, frozen=True):
    rounding_levels: int = 3
    lossless: LumaTolerance = LumaTolerance(7, 0.34, 4, 0.2)
    lossy: LumaTolerance = LumaTolerance(15, 0.16, 5, 0.14)
    rescaled: LumaTolerance = LumaTolerance(15, 0.25, 6, 0.3)
    sensitive_ratio: float = 0.75  # of the fine tolerance
    fine_noise_ratio: float = 1.5
    coarse_noise_ratio: float = 0.5
    chroma_floor_levels: float = 4
    chroma_detail_levels: float = 2
    chroma_noise_ratio: float = 1.5
    chroma_range_ratio: float = 0.35
    max_straight_variation_levels: int = 16  # along an edge, in a lossy image
    straight_edge_range_ratio: float = 0.2  # multiplies the coarse and chroma range ratios at such an edge
    # Lossless images only:
    max_blended_edge_ratio: float = 1.5  # of the tolerance
    min_inverted_levels: int = 12
    min_border_inverted_levels: int = 128
    min_inverted_ratio: float = 0.9  # of the local contrast
    balance_window_px: int = 9
    min_imbalance_ratio: float = 8  # between the sums of the positive and the negative differences in that window
    min_imbalance_levels: int = 60  # summed over that window
    # Noise estimation:
    tile_size_px: int = 16
    min_tile_range_levels: int = 48
    noise_tile_count: int = 100
    max_sampled_tile_count: int = 2000
    rescaled_noise_levels: tuple[float, float] = 1, 3  # assumed for lossless and for lossy files
    max_static_moved_ratio: float = 0.1  # of the anchors; with more, noise is measured at them and not in place
    min_noise_levels: float = 0.1  # less in a lossless file means that no codec has changed its pixels
    max_noise_levels: float = 9  # that of dense text at JPEG quality 25
    # Shift search:
    window_width_px: int = 9
    window_height_px: int = 11
    max_rescaled_dx_px: int = 6
    max_rescaled_dy_px: int = 2


class RowCollapseOptions(Struct, frozen=True):
    context_width_ratio: float = 1 / 8  # rows kept at each end of a collapsed range, relative to the image width
    min_context_px: int = 200
    max_context_px: int = 500
    margin_context_ratio: float = 0.5  # of those rows are kept above the first and below the last difference
    max_offset_count: int = 64  # the most frequent vertical offsets are tried
    min_line_height_px: int = 6


class SegmentationOptions(Struct, frozen=True):
    max_clutter_ratio: float = 0.12  # an element has a uniform background; anything else is part of a picture
    max_element_glyph_heights: float = 8
    min_border_glyph_heights: float = 4  # a longer hairline is a border
    min_lossless_uniform_ratio: float = 0.3  # of pixels that equal their neighbors
    min_scale_log_ratio: float = 0.09  # display scaling starts at 110%
    max_aspect_error_ratio: float = 0.03
    max_font_scale_log_error: float = 0.12
    max_proportional_font_scale_log_error: float = 0.25  # if the aspect ratios agree
    min_line_count: int = 3  # to estimate the scale from font sizes
    min_same_picture_correlation: float = 0.9
    max_lossy_photo_pixel_count: int = 3_200_000  # a larger one is compared at a reduced size
    max_photo_line_count: int = 40  # that are kept as elements in a reduced photo
    min_photo_line_aspect_ratio: float = 6
    max_photo_pixel_count: int = 2_000_000  # a larger photo is segmented at a reduced size


class LocalOptions(Struct, frozen=True):
    cluster_gap_line_heights: float = 1
    max_pixel_count: int = 200_000  # that differ
    max_cluster_count: int = 8
    min_height_px: int = 6
    max_equal_levels: int = 3
    max_blank_levels: int = 8
    max_outlier_count: int = 2  # of pixels that a hypothesis leaves unexplained
    max_translation_px: int = 16
    max_translation_imbalance_ratio: float = 0.6  # the difference of the color sums, over the sum of the differences
    translation_sample_count: int = 48  # of pixels, at which every offset is tried
    translation_candidate_count: int = 8  # of offsets, which are then tried at every pixel
    max_unexplained_ratio: float = 0.1
    min_two_way_match_ratio: float = 0.6  # the others have covered or uncovered a neighbor
    max_blend_error_levels: int = 40  # text rendering adjusts the coverage to the color
    min_fill_ratio: float = 0.45  # of a box, for its recolored pixels to be a fill


class DisplacementOptions(Struct, frozen=True):
    neighbor_count: int = 24
    search_window_count: int = 200  # boxes above and below, among which the neighbors are selected
    panel_penalty_line_heights: float = 12  # for each enclosing card, dialog or pane that excludes the neighbor
    max_horizontal_cost_line_heights: float = 1.6  # the cells of a row move together, however far apart
    half_cost_gap_line_heights: float = 10  # the horizontal gap that costs half of that
    background_penalty_line_heights: float = 3  # for a neighbor on a different background


class AnchorOptions(Struct, frozen=True):
    # A descriptor distance is one minus the correlation of two thumbnails.
    max_descriptor_distance: float = 0.25
    subpixel_descriptor_distance: float = 0.06  # between copies of a label at different subpixel positions
    ambiguous_descriptor_distance: float = 0.15
    size_tolerance_px: int = 2
    max_same_width_count: int = 2000  # more elements of one width are a texture
    min_distinctive_line_heights: float = 5  # a wider element does not match by chance
    min_distinctive_correlation: float = 0.96
    max_card_line_heights: float = 12  # a surface that is no taller moves as a whole
    max_same_color_levels: float = 5
    neighbor_count: int = 4
    min_noisy_anchor_ratio: float = 0.75  # if more anchors differ, the image has been through a lossy codec
    min_noisy_anchor_count: int = 2


class SimilarityOptions(Struct, frozen=True):
    min_shared_ratio: float = 0.2  # of lines, words or area, for two images to be related
    min_picture_correlation: float = 0.4
    min_related_correlation: float = 0.75
    sample_count: int = 12  # lines to recognize, or rows of tiles to compare
    tile_size_px: int = 32
    min_element_count: int = 5  # with fewer, the images are compared as pictures
    min_noisy_picture_edge_ratio: float = 0.005
    min_picture_edge_ratio: float = 0.3


class AlignmentOptions(Struct, frozen=True):
    row_neighbor_count: int = 2
    column_neighbor_count: int = 5
    min_visible_ratio: float = 1 / 3  # of an element that has partly scrolled out of the image


class PairingOptions(Struct, frozen=True):
    min_edited_similarity_ratio: float = 0.6
    min_fragment_overlap_ratio: float = 0.6
    min_vertical_overlap_ratio: float = 0.4
    max_label_character_count: int = 12  # a text that is no longer can occur more than once
    neighborhood_line_heights: float = 5
    max_nearby_element_heights: float = 3
    max_surface_height_ratio: float = 1.5


class ClassificationOptions(Struct, frozen=True):
    max_text_line_heights: float = 5
    min_unverified_confidence: float = 0.8  # a different reading above it needs no confirmation from pixels
    min_picture_text_confidence: float = 0.9
    min_recolored_mean_levels: float = 30
    max_same_box_noise_ratio: float = 3  # of the noise threshold
    max_same_box_height_ratio: float = 1.5
    rescaled_drift_x_ratio: float = 0.08  # of the position: font metrics are rounded differently at each scale
    rescaled_drift_y_ratio: float = 0.03


class StyleOptions(Struct, frozen=True):
    min_shape_difference_levels: int = 70
    max_noise_foreground_levels: int = 40
    min_color_difference_levels: int = 12
    min_hue_difference_ratio: float = 0.05
    min_weight_difference_ratio: float = 0.04
    lossy_tolerance_ratio: float = 4  # multiplies the three thresholds above
    rescaled_tolerance_ratio: float = 6
    min_lossy_color_height_px: int = 7  # chroma subsampling removes the color of anything shorter
    min_width_difference_px: int = 3
    min_bold_weight_ratio: float = 1.22
    min_lossy_bold_weight_ratio: float = 1.37
    max_font_size_weight_error_ratio: float = 0.15  # foreground weight grows with the square of the font size
    shape_blur_sigma_px: float = 0.8
    min_shape_correlation: float = 0.7
    min_translation_correlation: float = 0.9
    min_recolored_contrast_ratio: float = 0.35  # of the strongest foreground nearby


class RegionOptions(Struct, frozen=True):
    band_height_px: int = 96
    max_merge_gap_px: int = 12
    max_low_confidence_pixel_count: int = 40
    color_sample_count: int = 5000
    min_fill_color_ratio: float = 0.6  # of one color in a fill, as opposed to a picture
    min_empty_color_ratio: float = 0.9  # of one color in a fill with nothing on it
    min_perimeter_color_ratio: float = 0.04  # of a region's perimeter, for a color to continue outside it
    fill_search_radius_px: int = 1500
    max_track_area_ratio: float = 20  # a larger fill is the page, not the remainder of a progress bar
    max_region_count: int = 60  # more regions in a photo are one change
    min_text_height_px: int = 6
    max_text_height_px: int = 80
    min_text_overlap_ratio: float = 0.6


class ResidualOptions(Struct, frozen=True):
    explained_margin_px: int = 4  # around a candidate or a move: the comparator's blur spreads differences this far


class FrameOptions(Struct, frozen=True):
    max_border_px: int = 4
    max_border_shading_levels: int = 10
    max_gradient_step_levels: int = 3  # between adjacent rows of a fill
    min_label_height_px: int = 12
    max_control_x_padding_label_heights: float = 8
    max_control_y_padding_label_heights: float = 3
    max_control_line_heights: float = 6  # a taller frame is a card
    max_area_ratio: float = 0.5  # of the image
    max_difference_count: int = 150  # with more regions and candidates, frames are not examined
    move_sample_count: int = 6  # per offset: the first and the last moves, near which a resized frame is searched for
    label_search_radius_line_heights: int = 2
    min_label_correlation: float = 0.9
    min_frame_px: int = 10
    min_outline_px: int = 14
    min_corner_pixel_count: int = 3
    shadow_sample_px: int = 2  # the distance from a frame at which its shadow is sampled
    max_shadow_px: int = 24


class GroupingOptions(Struct, frozen=True):
    min_block_row_count: int = 4  # adjacent rows that are added or removed as one change
    min_theme_element_count: int = 9  # elements restyled in the same way that are one change, at any distance
    max_quoted_line_count: int = 3
    paragraph_margin_line_heights: float = 0.6
    block_margin_line_heights: float = 0.45
    max_rewrap_edit_ratio: float = 0.75  # a paragraph's edit size, relative to the sum over its lines
    max_card_area_ratio: float = 0.7  # of the image
    max_card_matched_ratio: float = 0.3  # of a new card's content can match that of another card
    min_cover_area_ratio: float = 1.3
    min_fill_overlap_ratio: float = 0.8
    max_minor_change_count: int = 4  # more small differences without a description are summarized
    min_dialog_line_heights: float = 6
    dialog_shadow_line_heights: int = 3
    min_dialog_overlap_ratio: float = 0.9


class LabelOptions(Struct, frozen=True):
    max_area_ratio: float = 0.25  # of the image: no single text names a larger change
    max_distance_line_heights: float = 40  # after the penalties below
    max_toggle_gap_line_heights: float = 2.5
    left_penalty_ratio: float = 1.5
    vertical_penalty_ratio: float = 8
    max_attempt_count: int = 3


class StateOptions(Struct, frozen=True):
    max_candidate_count: int = 40  # with more changes, the networks are not run
    max_toggle_line_heights: float = 6  # adjacent toggles can form one candidate
    band_margin_line_heights: int = 3
    row_context_line_heights: int = 12
    toggle_margin_px: int = 7  # for a focus ring and the comparator's blur
    min_toggle_px: int = 9
    max_aspect_ratio: float = 2.8
    min_toggle_confidence: float = 0.6
    min_state_confidence: float = 0.6
    min_role_confidence: float = 0.9


class DiffOptions(Struct, frozen=True):
    pixels: PixelOptions = PixelOptions()
    row_collapse: RowCollapseOptions = RowCollapseOptions()
    segmentation: SegmentationOptions = SegmentationOptions()
    local: LocalOptions = LocalOptions()
    displacement: DisplacementOptions = DisplacementOptions()
    anchors: AnchorOptions = AnchorOptions()
    similarity: SimilarityOptions = SimilarityOptions()
    alignment: AlignmentOptions = AlignmentOptions()
    pairing: PairingOptions = PairingOptions()
    classification: ClassificationOptions = ClassificationOptions()
    styles: StyleOptions = StyleOptions()
    regions: RegionOptions = RegionOptions()
    residual: ResidualOptions = ResidualOptions()
    frames: FrameOptions = FrameOptions()
    states: StateOptions = StateOptions()
    labels: LabelOptions = LabelOptions()
    grouping: GroupingOptions = GroupingOptions()


DEFAULT_OPTIONS = DiffOptions()
