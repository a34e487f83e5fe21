"""Output classes of the screen recognizer that are not characters of the text."""

from dsh_vision.ocr.characters import UNREADABLE

ICON_TOKEN = "\ufffc"  # an icon or a decoration
SCRIPT_TOKEN = "\ue000"  # Cyrillic, Greek, Vietnamese, Hangul, Hebrew, Arabic, Devanagari or Thai
CJK_TOKEN = "\ue001"  # Chinese or Japanese
SYMBOL_TOKEN = "\ue002"  # a symbol that is not in the alphabet

# Decoding needs fewer distinctions: the CTC model can read an `OTHER_TOKEN`, and cannot read `UNREADABLE`.
OTHER_TOKEN = CJK_TOKEN
TOKEN_GROUPS = str.maketrans({SYMBOL_TOKEN: OTHER_TOKEN, SCRIPT_TOKEN: UNREADABLE})
TOKENS = ICON_TOKEN, OTHER_TOKEN, UNREADABLE
