"""Thresholds of element detection."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectionOptions:
    # Mask probabilities above which the parser proposes a candidate.
    toggle_mask_threshold: float = 0.18
    framed_mask_threshold: float = 0.45
    min_frame_support: float = 0.05  # the mean mask probability inside a frame that makes it a candidate
    # Factors on the networks' odds, for the difference between the candidates on a screen and in training.
    toggle_prior_odds: float = 0.14
    labelled_prior_odds: float = 0.5  # of an isolated shape directly before a line of text
    sibling_prior_odds: float = 6  # of a candidate in the row or column of a certain toggle of its role and size
    framed_prior_odds: float = 3
    unframed_prior_odds: float = 0.1  # of a button or field that has no closed frame
    alignment_odds: float = 20  # of a button against a field if its text is centred; otherwise the inverse
    min_centered_text_support: float = 0.5  # replaces the parser's probability of a detached frame with centred text
    min_detached_frame_support: float = 0.5  # likewise, of a detached frame that is one line high
    min_solid_button_probability: float = 0.85  # replaces the classifier's, which sees only the ends of a wide button
    min_toggle_probability: float = 0.5  # of the classifier alone
    min_unfamiliar_probability: float = 0.02  # likewise, of a square that stands among empty checkboxes
    min_confidence: float = 0.8
    min_ungrouped_radio_confidence: float = 0.98  # alone, or where no radio is checked, a ring is more often an icon
    min_state_probability: float = 0.9
    min_disabled_probability: float = 0.85
    min_disabled_textbox_probability: float = 0.95  # a placeholder is as faint as disabled text
    min_icon_probability: float = 0.85
    min_parser_confidence: float = 0.8  # for the roles that the classifier does not know
    min_selected_probability: float = 0.6
    # Sizes in the parser's input pixels, in which text is about 14 pixels high.
    toggle_height_range_pixels: tuple[int, int] = (8, 48)
    min_framed_size_pixels: tuple[int, int] = (20, 14)
    max_single_line_height_pixels: int = 52
    max_frame_height_pixels: int = 180
    min_range_width_pixels: int = 50
    min_dialog_size_pixels: tuple[int, int] = (180, 90)
    max_candidate_count: int = 1500  # per kind


@dataclass(frozen=True)
class LabelOptions:
    max_adjacent_gap_line_heights: float = 3.0  # leaves room for an icon between a toggle and its label
    min_unlabelled_confidence: float = 0.94  # of a switch or field without a label or value
    min_distant_label_confidence: float = 0.9  # of a checkbox at the other end of its row
    min_unlabelled_pitch_heights: float = 1.4  # between toggles without labels; the squares of one icon are closer
    max_hint_contrast_ratio: float = 0.7  # of the text after a toggle, relative to the label before it
    min_boundary_line_heights: float = 6  # the height of an edge that separates panes
    min_boundary_step_levels: int = 4
    max_word_gap_line_heights: float = 0.8
    max_above_gap_line_heights: float = 1.6
    max_indent_line_heights: float = 1.2  # between the left edges of a control and the label above it
    max_row_offset_line_heights: float = 0.6  # between the centres of a control and the label beside it
    max_leading_line_heights: float = 0.9  # between a title and its description
    min_wrapped_width_line_heights: float = 12  # of a label line that continues on the next line
    max_color_distance_levels: int = 24  # between the lines of one label


@dataclass(frozen=True)
class ElementOptions:
    detection: DetectionOptions = DetectionOptions()
    labels: LabelOptions = LabelOptions()


DEFAULT_OPTIONS = ElementOptions()
