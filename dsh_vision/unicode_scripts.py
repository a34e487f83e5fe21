"""Unicode ranges of the scripts that need special handling. Each `*_RANGES` is the body of a regex character class."""

import re

HAN_AND_KANA_RANGES = "\u2e80-\u9fff\U00020000-\U0003ffff"  # includes CJK punctuation
FULL_WIDTH_RANGES = "\uff00-\uffef"
CJK_RANGES = HAN_AND_KANA_RANGES + FULL_WIDTH_RANGES  # double-width, and written without spaces between words

CJK = re.compile(f"[{CJK_RANGES}]")
# The letters that only the script recognizer has: rare Latin and Vietnamese; Greek to Arabic; Devanagari; Thai; Hangul.
SCRIPT_MODEL_LETTER = re.compile(
    "[ðþÿģķļņĺľŕųţĩũơưÐÞŸĢĶĻŅĹĽŔŲŢĨŨƠƯ\u1ea0-\u1ef9\u0370-\u06ff\u0900-\u097f\u0e00-\u0e7f\uac00-\ud7af]"
)
