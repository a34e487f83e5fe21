"""Prints the text of each image with RapidOCR, at its best settings for screenshots."""

import sys

from rapidocr import RapidOCR

SETTINGS = {
    "Det.limit_side_len": 64,  # with the next: read the image at its own size
    "Global.max_side_len": 60_000,
    "Global.use_cls": False,  # screenshots are upright
    "Global.log_level": "error",
    "Rec.rec_batch_num": 1,  # batches only add padding
    "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
}

if __name__ == "__main__":
    read = RapidOCR(params=SETTINGS)
    for image in sys.argv[1:]:
        print(*read(image).txts or (), sep="\n")
