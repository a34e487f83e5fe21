"""Thresholds of line recognition. `ocr.options` defines the units; a `step` is one output position of a network."""

from msgspec import Struct


class ScalingOptions(Struct, frozen=True):
    min_font_size_line_heights: float = 0.85  # for words without ascenders or descenders, such as `was`
    stroke_width_px: float = 7.6  # CTC input columns per vertical stroke; with fewer, narrow letters share a step
    min_stroke_count: int = 12
    min_width_ratio: float = 0.72  # to the natural width
    max_width_ratio: float = 1.35


class UnderscoreOptions(Struct, frozen=True):
    max_advance_range_pitches: float = 0.15  # of monospaced letters
    max_error_pitches: float = 0.2  # of a stroke's width
    min_stroke_ratio: float = 0.9


class ScreenModelOptions(Struct, frozen=True):
    """A character's center is marked by a Gaussian peak, whose `mass` is 1."""

    min_peak_mass: float = 0.25
    min_double_peak_mass: float = 1.6
    min_certain_peak_mass: float = 0.8
    max_certain_peak_mass: float = 1.25
    min_certain_probability: float = 0.99
    max_repeated_char_probability: float = 0.6
    min_hypothesis_probability: float = 0.002
    min_ellipsis_probability: float = 0.3
    min_space_width_steps: float = 1.15
    one_bearing_steps: float = 0.9
    min_space_step_probability: float = 0.15
    min_space_probability: float = 0.06
    min_decimal_point_distance_ratio: float = 1.3  # between the digits around it, to the median between digits
    min_decimal_point_intensity: int = 150
    max_decimal_point_offset_ratio: float = 0.15  # from the midpoint, to that distance
    restored_point_probability: float = 0.85
    cell_window_cells: float = 0.12  # standard deviation of the weights around a cell's center
    monospace_pipe_prior_ratio: float = 10  # of `|` to `l` and `I`, which have serifs in monospaced fonts
    min_cell_icon_probability: float = 0.6
    min_icon_edge_probability: float = 0.1
    underscores: UnderscoreOptions = UnderscoreOptions()


class BeamSearchOptions(Struct, frozen=True):
    beam_width: int = 10
    min_step_probability: float = 0.001  # below 1 / the number of classes, so that every step has a candidate
    min_mass_ratio: float = 0.002  # to the best prefix
    language_weight: float = 0.45
    char_bonus_nats: float = 4  # offsets the language model's preference for shorter text


class ScriptOptions(Struct, frozen=True):
    min_script_probability: float = 0.1  # from the screen model, for the script model to run
    min_likely_script_probability: float = 0.5  # for its result to be preferred
    min_certain_probability: float = 0.95
    min_certain_count: int = 4  # of such letters, above which the other models are not consulted
    min_mean_letter_probability: float = 0.7  # of the letters that only the script model has
    min_hypothesis_probability: float = 0.002
    min_undisputed_probability: float = 0.9  # of the other models' result, which less certain letters cannot replace
    min_ascii_probability: float = 0.9  # the mean of a span that is taken from the screen model
    ascii_margin_line_heights: float = 0.22  # around that span, within which it replaces characters
    char_radius_steps: int = 2  # CTC can spread a character over adjacent steps
    beam_search: BeamSearchOptions = BeamSearchOptions()


class SpacingOptions(Struct, frozen=True):
    max_gap_intensity: int = 100
    default_space_line_heights: float = 0.34
    max_reference_space_line_heights: float = 0.45
    min_gap_line_heights: float = 0.3
    min_first_gap_line_heights: float = 0.5  # between letters, if no space was recognized in the line
    min_narrow_char_gap_line_heights: float = 0.55
    min_cjk_gap_line_heights: float = 0.75  # between two Chinese characters, without a recognized space
    min_recognized_cjk_gap_line_heights: float = 0.4
    min_mixed_gap_line_heights: float = 0.45  # between Chinese and Latin
    min_recognized_mixed_gap_line_heights: float = 0.15


class EnsembleOptions(Struct, frozen=True):
    min_certain_probability: float = 0.95  # of a primary character that needs no secondary recognition
    min_usable_probability: float = 0.75  # below this mean, the primary result of a span is ignored
    min_icon_probability: float = 0.75
    icon_margin_line_heights: float = 0.1  # erased beyond the steps that an icon covers
    context_char_count: int = 4  # on each side of an uncertain character, rounded up to whole words
    primary_smoothing_probability: float = 0.005  # of a character that is not among a model's hypotheses
    secondary_smoothing_probability: float = 0.01
    underlined_point_probability: float = 0.6
    weak_evidence_probability: float = 0.1
    homoglyph_smoothing_ratio: float = 0.15


class RecognitionOptions(Struct, frozen=True):
    max_separator_height_line_heights: float = 0.3  # thin, long candidates are not recognized
    min_separator_width_line_heights: float = 4
    max_retry_confidence: float = 0.9
    min_retry_mean_confidence: float = 0.5
    min_chars_per_line_height: float = 0.4  # fewer indicates an unsupported script
    unsupported_script_omission_probability: float = 0.8
    scaling: ScalingOptions = ScalingOptions()
    screen_model: ScreenModelOptions = ScreenModelOptions()
    scripts: ScriptOptions = ScriptOptions()
    spacing: SpacingOptions = SpacingOptions()
    ensemble: EnsembleOptions = EnsembleOptions()
