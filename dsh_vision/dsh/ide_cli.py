"""`dshv -p PROMPT`: the executable behind the dsh-vision plugin's IDE-CLI channel."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dsh_vision.dsh.prompt_parser import parse_prompt
from dsh_vision.dsh.vision_call import build_evidence, run_vision_call
from dsh_vision.errors import InputError, NoAnswerError, UsageError
from dsh_vision.evidence import BaseEvidence, Complexity, Failure, Record
from dsh_vision.formatting.text import join_paragraphs
from dsh_vision.pipeline import Session
from dsh_vision.pipeline.record_text import format_report

TIMEOUT_SECONDS = 110.0  # the plugin's own timeout is 120 s


class EvidenceObject(Struct):
    complexity: Complexity
    base_evidence: BaseEvidence
    query_answer: str


def answer_prompt(prompt: str, warn: Callable[[str], None], timeout_seconds: float = TIMEOUT_SECONDS) -> EvidenceObject:
    """Raise if a configured channel fails, because the plugin would cache a partial result as a success."""
    session = Session(warn=warn, timeout=timeout_seconds, confined=True)

    def is_allowed_file(name: str) -> bool:
        with suppress(InputError, OSError):
            path = session.sandbox and session.sandbox.resolve_image(Path(name))
            return isinstance(path, Path) and path.is_file()
        return False

    arguments, image_paths, is_triage = parse_prompt(prompt, is_allowed_file)
    if not image_paths:
        raise UsageError("The prompt names no image that exists.", 'Try: dshv -p "What failed in @shot.png?"')
    records = []
    for result in run_vision_call(arguments, image_paths, session):
        if isinstance(result, Failure):
            raise InputError(result.error)
        if result.unanswered and _has_channel(session):
            raise NoAnswerError(result.unanswered)
        if result.timed_out and not result.query_answer:
            raise InputError(f"The text was not read within {timeout_seconds:g} s.", "Split the image into parts.")
        records.append(result)
    # In a triage pass, `complex` would trigger a second call for the deep pass that dshv has already run.
    is_complex = not is_triage and any(record.complexity == "complex" for record in records)
    prefixes = [f"Image {number}: " for number in range(1, len(records) + 1)] if len(records) > 1 else [""]
    return EvidenceObject(
        "complex" if is_complex else "simple",
        _merge_evidence(prefixes, [build_evidence(record) for record in records]),
        _join_texts(prefixes, [record.query_answer or _format_fallback_answer(record) for record in records]),
    )


def _has_channel(session: Session) -> bool:
    from dsh_vision.channels import resolve_targets

    return bool(resolve_targets(session.config))


def _format_fallback_answer(record: Record) -> str:
    """The plugin displays only `query_answer`, so without a model's answer it holds the measurements."""
    measurements = format_report(record) or record.base_evidence.summary
    return join_paragraphs("No vision model answered. This was measured:" if record.prompt else "", measurements)


def _merge_evidence(prefixes: list[str], parts: list[BaseEvidence]) -> BaseEvidence:
    merged = BaseEvidence(
        summary=_join_texts(prefixes, [part.summary for part in parts]),
        ocr=_join_texts(prefixes, [part.ocr for part in parts]),
    )
    for prefix, part in zip(prefixes, parts, strict=True):
        for field in "layout", "entities", "relations", "uncertainty":
            getattr(merged, field).extend(prefix + item for item in getattr(part, field))
    return merged


def _join_texts(prefixes: list[str], texts: list[str]) -> str:
    return join_paragraphs(*(prefix + text for prefix, text in zip(prefixes, texts, strict=True) if text))
