"""The options of all stages. Each stage defines its struct in its own `options` module.

Units are in the names: `px` is pixels, `levels` is 8-bit color difference, `line_heights` is multiples of a line's
height, `cells` is multiples of the monospace pitch, and a `ratio`, `probability` or `confidence` has no unit.
"""

from msgspec import Struct

from dsh_vision.ocr.detection.options import DetectionOptions
from dsh_vision.ocr.export.options import ExportOptions
from dsh_vision.ocr.layout.options import LayoutOptions
from dsh_vision.ocr.monospace.options import MonospaceOptions
from dsh_vision.ocr.postprocessing.options import PostprocessingOptions
from dsh_vision.ocr.recognition.options import RecognitionOptions


class OcrOptions(Struct, frozen=True):
    detection: DetectionOptions = DetectionOptions()
    recognition: RecognitionOptions = RecognitionOptions()
    monospace: MonospaceOptions = MonospaceOptions()
    postprocessing: PostprocessingOptions = PostprocessingOptions()
    layout: LayoutOptions = LayoutOptions()
    export: ExportOptions = ExportOptions()


DEFAULT_OPTIONS = OcrOptions()
