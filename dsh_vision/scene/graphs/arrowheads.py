"""Score the end of a line as an arrowhead, by matching pairs of barbs of many sizes.

Filled, hollow, notched and open heads all have two barbs that leave the tip symmetrically and then end. Lines that
only share a port do not end.
"""

from functools import cache

import cv2
import numpy as np

from dsh_vision.scene.charts.masks import Array, crop_box, pad_box
from dsh_vision.scene.graphs.types import compute_normals, get_points_box, sample_points

LINE, BORDER = 1, 2  # values of a stroke mask; a shape's border can hide one barb
_LENGTHS_EMS = 0.3, 0.38, 0.46, 0.55, 0.65, 0.77, 0.9, 1.05, 1.25, 1.5
_SLOPES = 0.25, 0.33, 0.42, 0.52, 0.65, 0.85  # half the width of a head, relative to its length
_TIP_OFFSETS_EMS = -0.4, -0.27, -0.14, 0, 0.14, 0.28, 0.45
_ANGLES_RADIANS = -0.25, -0.12, 0, 0.12, 0.25
_BARB_POSITIONS = 0.5, 0.65, 0.8, 0.9, 1  # relative to the barb's length
_MIN_BARB_CLEARANCE_PIXELS = 1.1  # between the shaft and the end of a barb
_BARB_WEIGHTS = np.array([0, 1, 0.88])  # by the value of the mask
_MARGIN_PIXELS = 2.2
_MAX_SHAFT_EMS = 5
_MAX_HEAD_EMS = 1.1
_MIN_BULGE_RADIUS_EMS = 0.15
_BULGE_SCORE = 0.7  # for a line that thickens at its end, where no pair of barbs fits


@cache
def _build_templates(em: int) -> tuple[Array, Array, Array]:
    """Return the points on each barb and those around its end, both of shape (n, 2, k), and the half widths (n,).

    The tip is near 0, and the shaft follows the positive real axis.
    """
    grid = np.meshgrid(_LENGTHS_EMS, _SLOPES, _TIP_OFFSETS_EMS, _ANGLES_RADIANS)
    lengths, slopes, offsets, angles = (values.reshape(-1, 1, 1) for values in grid)
    sides = np.array([1j, -1j]).reshape(1, 2, 1)
    corners = em * lengths * (1 + slopes * sides)
    margin = max(_MARGIN_PIXELS, 0.14 * em)
    along = corners / np.abs(corners)
    barbs = corners * np.array(_BARB_POSITIONS)
    surroundings = np.concatenate(
        [
            corners + 1.3 * margin * along,
            corners + 2.4 * margin * along,
            corners + 1.5 * margin,
            corners + margin * sides,
            0.6 * corners + 1.2 * margin * sides,
        ],
        axis=2,
    )
    rotations, pivots = np.exp(1j * angles), 0.5 * em * lengths
    barbs, surroundings = ((points - pivots) * rotations + pivots + em * offsets for points in (barbs, surroundings))
    return barbs.astype(np.complex64), surroundings.astype(np.complex64), (em * lengths * slopes).ravel()


def score_arrowhead(strokes: Array, points: Array, em: float, *, is_shared: bool) -> float:
    """Return a score from 0 to 1 for an arrowhead in the mask `strokes` at the start of the line `points`.

    `is_shared` says that another line starts there too. The wedge between the two resembles a head.
    """
    shaft_width = _measure_shaft_width(strokes, points, em)
    near, middle, far = (points[min(len(points) - 1, round(ems * em))] for ems in (0.5, 1, 1.6))
    direction = (middle - points[0]) / max(1, abs(middle - points[0]))
    score = _match_barbs(strokes, points[0], direction, shaft_width, em)
    if score < 1 and ((far - near) / (direction or 1)).real > 0.6 * abs(
        far - near
    ):  # the skeleton of a head can end in one of its barbs
        direction = (far - near) / abs(far - near)
        score = max(score, _match_barbs(strokes, near - 0.4 * em * direction, direction, shaft_width, em))
    radius = float(measure_radii(strokes, points[: round(_MAX_HEAD_EMS * em)], em).max())
    if radius >= max(shaft_width + 0.7, _MIN_BULGE_RADIUS_EMS * em):
        return max(score, _BULGE_SCORE)
    return score / 2 if is_shared and score < 1 else score


def measure_radii(strokes: Array, points: Array, em: float) -> Array:
    """Return the distance from each of `points` to the nearest pixel that is not LINE."""
    window = pad_box(get_points_box(points), em, em)
    distances = cv2.distanceTransform((crop_box(strokes, window) == LINE).view(np.uint8), cv2.DIST_L2, 3)
    return sample_points(distances, points - complex(max(0, window.left), max(0, window.top)))


def _match_barbs(strokes: Array, tip: complex, direction: complex, shaft_width: float, em: float) -> float:
    barbs, surroundings, half_widths = _build_templates(round(em))
    is_wide = half_widths >= shaft_width / 2 + _MIN_BARB_CLEARANCE_PIXELS
    ends = sample_points(strokes, tip + direction * barbs[:, :, -1])
    indexes = np.flatnonzero(is_wide & ends.all(axis=1) & (ends == LINE).any(axis=1))
    if not len(indexes):
        return 0
    coverage = _BARB_WEIGHTS[sample_points(strokes, tip + direction * barbs[indexes])].mean(axis=2).min(axis=1)
    clearances = 1 - sample_points(strokes, tip + direction * surroundings[indexes]).clip(0, 1).mean(axis=2)
    # An adjacent head can cover one side.
    return float((coverage * (0.75 * clearances.max(axis=1) + 0.25 * clearances.min(axis=1))).max())


def _measure_shaft_width(strokes: Array, points: Array, em: float) -> float:
    """Return the width in pixels of the thinner parts of the line `points` near its start."""
    points = points[: round(_MAX_SHAFT_EMS * em)]
    if len(points) < 5:
        return em
    normals = compute_normals(points)
    offsets = np.arange(-0.3 * em, 0.3 * em, 0.5)
    widths = (sample_points(strokes, points[2:-2, None] + normals[:, None] * offsets) == LINE).sum(axis=1) / 2
    widths = np.sort(widths[widths > 0])
    return max(1.5, float(widths[len(widths) // 3])) if len(widths) else em
