"""Thresholds of the timeline stages."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class SettlingOptions:
    sample_interval_seconds: float = 0.2
    max_slideshow_frame_count: int = 8  # every frame of such an animation is read, whatever its duration
    cell_size_pixels: int = 16
    min_difference_levels: int = 36  # above the noise of video codecs and of dithering
    min_strong_difference_levels: int = 72
    strong_pixel_weight: int = 4  # any other changed pixel has weight 1
    min_change_weight: int = 10  # of a cell's pixels; an intra frame changes a few by a little
    max_gap_cells: int = 2  # horizontally, within a region
    settle_seconds: float = 0.6  # longer than the pause between keystrokes
    min_visible_seconds: float = 0.2  # of content that is replaced before it settles
    min_small_visible_seconds: float = 0.48  # the same, for a change of a few characters
    max_small_cell_count: int = 8
    max_wait_seconds: float = 2  # of a settled region, for a larger one that is still changing
    max_event_spread_seconds: float = 0.3  # between the last changes of regions that are read together
    min_stable_ratio: float = 0.7  # of a region's cells; the rest can be a spinner, a caret or the pointer
    min_replaced_ratio: float = 0.5  # of a region's cells
    min_motion_cell_count: int = 24  # a smaller region that never settles is a spinner
    motion_interval_seconds: float = 1.5  # between reads of a region that never settles
    footage_interval_seconds: float = 2.5  # the same, while the reads find no new text


@dataclass(frozen=True)
class TrackingOptions:
    min_contrast_levels: int = 20
    min_stroke_difference: float = 0.5  # relative to the line's contrast
    min_differing_pixel_count: int = 2  # in three adjacent columns
    margin_line_heights: float = 2  # around a line: where typing extends it, and where an occluder is seen
    min_edge_levels: int = 48
    min_occluder_line_heights: float = 1.25  # height of a pointer or a popup's border; no glyph reaches it
    min_popup_line_heights: float = 2.5
    occluder_margin_pixels: int = 4
    min_fragment_similarity: float = 0.6  # the part of a reading that matches the occluded line
    min_visible_ratio: float = 0.2  # of an occluded line's width
    max_scroll_probe_count: int = 6
    min_scroll_correlation: float = 0.9
    max_caret_height_pixels: int = 64
    min_caret_fill_ratio: float = 0.85  # of its bounding box
    min_text_size_pixels: int = 5
    context_margin_pixels: int = 48  # OCR estimates the background and the font size from it
    max_short_text_length: int = 3
    min_short_text_confidence: float = 0.9
    min_text_similarity: float = 0.85  # of two readings of a line that moved
    min_table_cell_count: int = 8  # of added lines, for their rows to be reported whole
    min_picture_change_ratio: float = 0.05  # of the frame's area, for a key frame without a change of text


@dataclass(frozen=True)
class ToggleOptions:
    max_change_size_pixels: int = 128
    max_change_count: int = 4  # in one snapshot
    context_pixels: tuple[int, int] = 240, 48  # horizontally, for the label, and vertically
    min_confidence: float = 0.8
    focus_ring_pixels: int = 4


@dataclass(frozen=True)
class TimelineOptions:
    max_typing_pause_seconds: float = 4  # between two readings of a line, of which only the later is reported
    max_unsettled_extension_length: int = 3  # characters, which can be typed between two samples
    toggles: ToggleOptions = field(default_factory=ToggleOptions)
    settling: SettlingOptions = field(default_factory=SettlingOptions)
    tracking: TrackingOptions = field(default_factory=TrackingOptions)


DEFAULT_OPTIONS = TimelineOptions()
