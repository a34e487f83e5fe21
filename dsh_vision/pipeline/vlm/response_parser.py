"""Parsing and validation of a model's reply. Malformed JSON is repaired; an empty or looping reply is rejected."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from dsh_vision.channels import InvalidReplyError

MAX_ITEM_COUNT = 12
MAX_ITEM_CHARACTERS = 400
MAX_TEXT_CHARACTERS = 20_000

MAX_REPLY_CHARACTERS = 200_000  # the remainder is ignored
_SCHEMA_KEY_PATTERN = r"""["']?(?:query_?[aA]nswer|base_?[eE]vidence|complexity)["']?\s*:"""
_GENERIC_KEY_PATTERN = r"""\s*(?:```\w*\s*)?\[?\s*\{\s*["'](?:answer|evidence|summary)["']\s*:"""
_EMPTY_REPLY_PATTERN = r"""\s*+(?:```(?:json)?)?\s*+(?:null|\[\s*\]|\{\s*+(?:\}|"\w*"?)?)?\s*+(?:```)?\s*"""
_ELISION_PATTERN = r"<truncated \d+ bytes>"  # Antigravity inserts this into long transcripts
_REPETITION_PATTERN = r"(?s)(.{1,200}?)\1{11,}+"
MIN_LOOP_CHARACTERS = 120
MIN_LOOP_LENGTH_RATIO = 1 / 3  # of the whole text
MIN_MEASURED_REPEAT_RATIO = 0.5  # of the repeats in the reply, for them to be genuine
_LOOKAHEAD_CHARACTERS = 40
MIN_ENDLESS_REPEAT_COUNT = 100


class ParsedResponse(Struct, kw_only=True):
    """A model's evidence. `text` is its own transcription of the image."""

    answer: str = ""
    summary: str = ""
    text: str = ""
    layout: list[str] = []
    entities: list[str] = []
    relations: list[str] = []
    uncertainty: list[str] = []
    is_complex: bool = False
    is_partial: bool = False


def parse_response(reply: str, *, is_truncated: bool = False, measured_text: str = "") -> ParsedResponse:
    """Raises `InvalidReplyError` if `reply` is empty or repeats a phrase that `measured_text` does not repeat."""
    is_truncated = is_truncated or len(reply) > MAX_REPLY_CHARACTERS
    reply, elision_count = re.subn(_ELISION_PATTERN, "…", reply[:MAX_REPLY_CHARACTERS])
    if re.fullmatch(_EMPTY_REPLY_PATTERN, reply):
        raise InvalidReplyError("empty")
    if (start := _find_object_start(reply)) is None:
        response, is_complete = ParsedResponse(answer=_coerce_text(reply)), True
    else:
        value, is_complete = _decode_json(reply[start:])
        response = _build_response(value)
    if (
        _has_repetition_loop(reply, measured_text, is_complete)
        or _has_repetition_loop(response.answer, measured_text)
        or _has_repetition_loop(response.summary, measured_text)
    ):
        raise InvalidReplyError("repetition loop")
    if not (
        response.answer
        or response.summary
        or response.text
        or response.layout
        or response.entities
        or response.relations
    ):
        raise InvalidReplyError("truncated before any content" if is_truncated or not is_complete else "empty")
    is_shortened = max(map(len, (response.answer, response.summary, response.text))) > MAX_TEXT_CHARACTERS
    response.is_partial = is_truncated or not is_complete or elision_count > 0 or is_shortened
    return response


def _find_object_start(reply: str) -> int | None:
    """Return the index of the evidence object, or None for prose, which can quote code or other JSON."""
    if re.match(_GENERIC_KEY_PATTERN, reply):
        return reply.index("{")
    key = re.search(r"[{,]\s*" + _SCHEMA_KEY_PATTERN, reply)
    if key is None:
        return None
    openings = [match.start() for match in re.finditer(r"""\{\s*["']?\w+["']?\s*:""", reply[: key.end()])]
    return openings[0] if openings else None


def _decode_json(text: str) -> tuple[object, bool]:
    """Return the JSON value at the start of `text`, and whether it is complete."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(text[: text.rfind("}") + 1]), True
    import json_repair  # slow to import, and seldom needed

    end, is_complete = _find_object_end(text)
    try:
        return json_repair.loads(text[:end]), is_complete
    except (ValueError, RecursionError) as error:
        raise InvalidReplyError("malformed JSON") from error


def _find_object_end(text: str) -> tuple[int, bool]:
    """Return the end index of the object and whether it is complete. A brace followed by more keys is ignored."""
    depth = 0
    for token in re.finditer(r'(?s)"(?:[^"\\]++|\\.)*+"?|[{}]', text):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            if not re.match(r"""\s*,\s*["']""", text[token.end() : token.end() + _LOOKAHEAD_CHARACTERS]):
                return token.end(), True
            depth = 1
    # A stray quote hides the last brace from the count.
    return len(text), text.rstrip("` \n").endswith("}") and text.count("{") <= text.count("}")


def _build_response(value: object) -> ParsedResponse:
    fields: dict[str, Any] = {}
    for key, content in _iterate_fields(value):
        if content not in (None, "", []):
            fields.setdefault(key, content)
    return ParsedResponse(
        answer=_coerce_text(fields.get("queryanswer", fields.get("answer"))),
        summary=_coerce_text(fields.get("summary", fields.get("baseevidence", fields.get("evidence")))),
        text=_coerce_text(fields.get("ocr")),
        layout=_coerce_items(fields.get("layout")),
        entities=_coerce_items(fields.get("entities")),
        relations=_coerce_items(fields.get("relations")),
        uncertainty=_coerce_items(fields.get("uncertainty")),
        is_complex=_coerce_text(fields.get("complexity")).lower() == "complex",
    )


def _iterate_fields(value: object) -> Iterator[tuple[str, object]]:
    """Yield the fields inside and outside `base_evidence`, with names normalized from snake case or camel case."""
    for part in value if isinstance(value, list) else [value]:
        for key, content in part.items() if isinstance(part, dict) else ():
            name = str(key).replace("_", "").lower()
            if name in ("baseevidence", "evidence") and isinstance(content, dict):
                yield from _iterate_fields(content)
            else:
                yield name, content


def _coerce_text(value: object, max_characters: int = MAX_TEXT_CHARACTERS) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = "\n".join(value)
    elif value is not None and not isinstance(value, str):
        import json

        value = json.dumps(value, ensure_ascii=False)
    # JSON can escape half of a surrogate pair, which cannot be printed or stored.
    text = (value or "").strip().encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text if len(text) <= max_characters else text[:max_characters] + "…"


def _coerce_items(value: object) -> list[str]:
    texts = (_coerce_text(item, MAX_ITEM_CHARACTERS) for item in (value if isinstance(value, list) else [value]))
    return list(dict.fromkeys(filter(None, texts)))[:MAX_ITEM_COUNT]


def _has_repetition_loop(text: str, measured_text: str, is_complete: bool = False) -> bool:
    """Return whether `text` repeats without end. A log's repeats terminate or also occur in `measured_text`."""
    letters, measured_letters = _extract_letters(text), _extract_letters(measured_text)
    if not letters:
        return len(text) >= MIN_LOOP_CHARACTERS
    for run in re.finditer(_REPETITION_PATTERN, letters):
        phrase, repeats = run[1], len(run[0]) // len(run[1])
        is_endless = repeats >= MIN_ENDLESS_REPEAT_COUNT or (not is_complete and len(letters) - run.end() < len(phrase))
        if (
            is_endless
            and len(run[0]) >= max(MIN_LOOP_CHARACTERS, MIN_LOOP_LENGTH_RATIO * len(letters))
            and measured_letters.count(phrase) < MIN_MEASURED_REPEAT_RATIO * repeats
        ):
            return True
    return False


def _extract_letters(text: str) -> str:
    return re.sub(r"\\[nrt]|[\W_]", "", text)
