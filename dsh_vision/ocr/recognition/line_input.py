"""The input format of our two recognizers, shared by inference and training."""

import cv2

from dsh_vision.images.operations import Pixels

INPUT_ROWS = 24
VERTICAL_MARGIN_ROWS = 1
MARGIN_COLUMNS = 8  # blank, at either end
STEP_COLUMNS = 2  # input columns for each output step
STRIDE_COLUMNS = 4  # the input width is a multiple of this
CENTER_SIGMA_COLUMNS = 1.5  # of the Gaussian peak that marks a character's centre
MAX_AREA_INTERPOLATION_SCALE = 0.8


def scale_line(foreground: Pixels, line_height: float) -> tuple[Pixels, float]:
    """Return `foreground` scaled and centred in `INPUT_ROWS`, with margins, and its horizontal scale.

    `line_height` is the height in pixels that the line would have with ascenders and descenders.
    """
    scale = (INPUT_ROWS - 2 * VERTICAL_MARGIN_ROWS) / line_height
    width, height = (max(1, round(side * scale)) for side in foreground.shape[::-1])
    method = cv2.INTER_AREA if scale < MAX_AREA_INTERPOLATION_SCALE else cv2.INTER_LINEAR
    scaled = cv2.resize(foreground, (width, height), interpolation=method)
    top = (INPUT_ROWS - height) // 2
    borders = top, INPUT_ROWS - height - top, MARGIN_COLUMNS, MARGIN_COLUMNS + -width % STRIDE_COLUMNS
    return cv2.copyMakeBorder(scaled, *borders, cv2.BORDER_CONSTANT, value=(0,)), width / foreground.shape[1]
