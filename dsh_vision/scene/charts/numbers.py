"""Parse the numbers in tick labels and data labels."""

import re
import unicodedata
from typing import NamedTuple

_MULTIPLIERS = {
    "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "B": 1e9, "T": 1e12, "mn": 1e6, "bn": 1e9, "tn": 1e12,
    "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12,
    "千": 1e3, "万": 1e4, "萬": 1e4, "百万": 1e6, "千万": 1e7, "亿": 1e8, "億": 1e8, "万亿": 1e12,
}  # fmt: skip
_UNIT_SIZES: tuple[dict[str, float], ...] = (
    {"n": 1e-9, "μ": 1e-6, "m": 1e-3, "": 1},
    {"ns": 1e-9, "μs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "mins": 60, "h": 3600},
    {
        "B": 1,
        "kB": 1e3,
        "KB": 1e3,
        "MB": 1e6,
        "GB": 1e9,
        "TB": 1e12,
        "KiB": 2**10,
        "MiB": 2**20,
        "GiB": 2**30,
        "TiB": 2**40,
    },
)
_NUMBER = re.compile(
    r"(?P<sign>[-+]?) ?(?P<currency>[A-Z]{0,2}[$€£¥₹₩₽]|)\s?(?P<inner_sign>-?)"
    r"(?P<digits>\.?\d(?:[\d.,' ]*\d)?)(?:[eE](?P<exponent>[-+]?\d{1,2}))?"
    r"(?P<suffix> ?(?:[^\W\d]|[%‰°$€£¥₽/]){0,8})"
)
_POWER_OF_TEN = re.compile(r"(?:(?P<mantissa>\d(?:\.\d+)?)[x×])?10\^?(?P<exponent>-?\d{1,2})")
_DASHES = str.maketrans("−–—‐", "----")
# Homoglyphs of 1 and 0 in a label that is otherwise a number, such as `lk` or `1O%`.
_DIGIT_HOMOGLYPHS = re.compile(r"^[lI](?=[\d.,kKM%]+$)|^[Oo](?=[\d.,%]*$)|(?<=\d)[Oo](?=[\d.,kKM%]*$)")


class Number(NamedTuple):
    """A parsed label. `resolution` is the value of its last digit: 100 for `1.2k`."""

    value: float
    unit: str = ""
    resolution: float = 1


def _normalize_digits(digits: str, *, prefers_decimal_comma: bool) -> str | None:
    """Return `digits` without grouping and with a decimal point, or None if the grouping is invalid."""
    digits = digits.replace(" ", "").replace("'", "")
    conventions = (".,", ",.") if prefers_decimal_comma else (",.", ".,")
    for grouping, decimal in map(tuple, conventions):
        if re.fullmatch(
            rf"(?:\d*|[1-9]\d{{0,2}}(?:[{grouping}]\d\d)*(?:[{grouping}]\d{{3}})+)(?:[{decimal}]\d+)?", digits
        ):
            return digits.replace(grouping, "").replace(decimal, ".")
    return None


def parse_number(text: str, *, prefers_decimal_comma: bool = False) -> Number | None:
    """Parse a label such as `-$1,000`, `1.2k`, `40%`, `7 676 076`, `3万` or `250 ms`; None if it is not one number.

    `prefers_decimal_comma` decides the ambiguous forms `1,000` and `1.000`.
    """
    text = unicodedata.normalize("NFKC", text).translate(_DASHES).strip()
    text = _DIGIT_HOMOGLYPHS.sub(lambda match: "1" if match[0] in "lI" else "0", text)
    if text.startswith("(") and text.endswith(")") and "%" not in text:
        text = "-" + text[1:-1]  # accounting notation
    if not (match := _NUMBER.fullmatch(text)):
        return None
    digits = _normalize_digits(match["digits"], prefers_decimal_comma=prefers_decimal_comma)
    if digits is None:
        return None
    multiplier, unit = _split_multiplier(match["suffix"], has_currency=bool(match["currency"]))
    multiplier *= 10.0 ** int(match["exponent"] or 0)
    sign = -1 if "-" in (match["sign"], match["inner_sign"]) else 1
    value = float(f"{sign * float(digits) * multiplier:.15g}")
    return Number(value, match["currency"] + unit, multiplier / 10 ** len(digits.partition(".")[2]))


def _split_multiplier(suffix: str, *, has_currency: bool) -> tuple[float, str]:
    """Split `suffix` into a multiplier and a unit. `5 B` is bytes and `5m` is metres, but `$5m` is millions."""
    word = suffix.strip()
    if has_currency and word in ("m", "b"):
        word = word.upper()
    elif suffix in (" B", " T", " G"):
        return 1, word
    prefix = word.removesuffix("元").rstrip("$€£¥₽")
    return (_MULTIPLIERS[prefix], word.removeprefix(prefix)) if prefix in _MULTIPLIERS else (1, word)


def unify_units(numbers: list[Number]) -> list[Number]:
    """Convert `numbers` to their largest unit if they have several of one quantity, such as `500 ms` and `1 s`."""
    units = {number.unit for number in numbers if number.value}
    sizes = next((sizes for sizes in _UNIT_SIZES if len(units) > 1 and units <= sizes.keys()), None)
    if sizes is None:
        return numbers
    unit = max(units, key=sizes.__getitem__)
    factors = (sizes.get(number.unit, 0) / sizes[unit] for number in numbers)
    return [
        Number(number.value * factor, unit, number.resolution * factor)
        for number, factor in zip(numbers, factors, strict=True)
    ]


def parse_power_of_ten(text: str) -> Number | None:
    """Parse a label whose last glyphs are known to be a superscript, which OCR returns as `10³`, `103` or `10°`."""
    text = re.sub("[°ºOo]", "0", text.replace(" ", ""))
    match = _POWER_OF_TEN.fullmatch(unicodedata.normalize("NFKC", text).translate(_DASHES))
    return Number(float(f"{match['mantissa'] or 1}e{match['exponent']}")) if match else None
