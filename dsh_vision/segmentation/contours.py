"""Connected components of a mask."""

from collections.abc import Sequence

import cv2
import numpy as np

from dsh_vision.images.operations import Pixels
from dsh_vision.segmentation.box_arrays import Boxes


def find_components(mask: Pixels) -> tuple[Sequence[Pixels], Boxes]:
    """Return the outer contour and the bounding box of each connected component of `mask`."""
    contours, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = [contours[index] for index in np.flatnonzero(hierarchy[0, :, 3] < 0).tolist()] if contours else []
    boxes = np.array([cv2.boundingRect(contour) for contour in outer], np.int64).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return outer, boxes


def find_component_boxes(mask: Pixels) -> Boxes:
    return find_components(mask)[1]
