"""The overlay of each stage for `--debug`: both images side by side, with the stage's output as labeled boxes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dsh_vision.diff.boxes import ZERO_OFFSET
from dsh_vision.diff.segmented_image import SegmentedImage
from dsh_vision.diff.types import Alignment, ChangeCandidate, ChangedRegion
from dsh_vision.geometry import Box, translate_box
from dsh_vision.images.operations import Pixels
from dsh_vision.ocr.debug import StageRecorder


class LabeledBox(NamedTuple):
    label: str
    image_index: int  # 0 for the earlier image and 1 for the later
    box: Box


def record_stage(
    recorder: StageRecorder, stage: str, images: Sequence[Pixels], boxes: Iterable[LabeledBox] = ()
) -> None:
    """End `stage`. `boxes` is consumed only if `recorder` writes overlays."""
    canvas, layers = images[0], defaultdict(list)
    if recorder.directory:
        height = max(map(len, images))
        canvas = np.hstack([np.pad(image, ((0, height - len(image)), (0, 0), (0, 0))) for image in images])
        for label, image_index, box in boxes:
            layers[label].append(translate_box(box, image_index * images[0].shape[1], 0))
    recorder.record(stage, canvas, layers)


def label_elements(*images: SegmentedImage) -> Iterator[LabeledBox]:
    for index, image in enumerate(images):
        yield from (LabeledBox("elements", index, element.box) for element in image.elements)


def label_matches(alignment: Alignment) -> Iterator[LabeledBox]:
    for index, matches in enumerate(alignment):
        for element in matches.image.elements:
            if element in matches.exact:
                label = "in place" if matches.exact[element] == ZERO_OFFSET else "moved"
            else:
                label = "approximate" if element in matches.approximate else "unmatched"
            yield LabeledBox(label, index, element.box)


def label_candidates(candidates: Iterable[ChangeCandidate]) -> Iterator[LabeledBox]:
    for candidate in candidates:
        boxes = enumerate((candidate.before, candidate.after))
        yield from (LabeledBox(candidate.kind, index, box) for index, box in boxes if box)


def label_regions(regions: Iterable[ChangedRegion], after: SegmentedImage) -> Iterator[LabeledBox]:
    return (LabeledBox("regions", int(region.source is after), region.box) for region in regions)
