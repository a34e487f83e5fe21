"""The dsh-vision plugin's record format: JSON inside a `<dsh-vision-evidence>` tag."""

from hashlib import sha256
from typing import Any, Literal

import msgspec

from dsh_vision.evidence import BaseEvidence, Complexity, Detail, ImageInfo, Mode, Record
from dsh_vision.store.identifiers import SHORT_ID_LENGTH
from dsh_vision.store.summaries import truncate_text

OPENING_TAG, CLOSING_TAG = "<dsh-vision-evidence>", "</dsh-vision-evidence>"
# JSON escapes: the text decodes unchanged, but contains no tag and no line break.
_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>\x85\u2028\u2029"}


class _PluginEvidence(BaseEvidence, kw_only=True):
    """The plugin stores the evidence object either complete or as its `base_evidence` fields alone."""

    complexity: Complexity = "simple"
    base_evidence: BaseEvidence | None = None


class PluginRecord(msgspec.Struct, kw_only=True, rename="camel"):
    """The JSON inside the tag. `record` is dshv's extension: the complete record, in an export."""

    version: Literal[1]
    created_at: str = ""
    key: str
    attachment_ids: list[str] = []
    attachment_refs: list[dict[str, Any] | None] = []
    image_digests: list[str] = []
    prompt: str = ""
    model: str = ""
    detail: Detail = "auto"
    mode: Mode = "glance"
    region: str | None = None
    channel: str = ""
    escalated: bool = False
    evidence: _PluginEvidence | None = None
    answer: str
    record: dict[str, Any] | None = None

    def to_record(self) -> Record:
        """Convert to a `Record`. The plugin's `ocr` is a model's transcript, so it becomes `model_text`."""
        evidence = self.evidence or _PluginEvidence()
        base = evidence.base_evidence or msgspec.convert(msgspec.structs.asdict(evidence), BaseEvidence)
        return Record(
            complexity=evidence.complexity,
            base_evidence=msgspec.structs.replace(base, ocr=""),
            query_answer=self.answer,
            model_text=base.ocr,
            created_at=self.created_at,
            mode=self.mode,
            detail=self.detail,
            prompt=self.prompt,
            region=self.region or None,
            images=self._get_images(),
            channel=self.channel,
            model=self.model,
            escalated=self.escalated,
        )

    def _get_images(self) -> list[ImageInfo]:
        refs = {ref.get("attachmentId"): ref for ref in self.attachment_refs if ref}
        images = []
        for index, name in enumerate(self.attachment_ids or self.image_digests):
            kind, _, value = name.partition(":")
            digest = self.image_digests[index] if index < len(self.image_digests) else "" if kind == "path" else value
            size = {side: refs.get(name, {}).get(side) or 0 for side in ("width", "height")}
            path = value if kind == "path" else ""
            images.append(msgspec.convert({"sha256": digest.removeprefix("sha256:"), "path": path, **size}, ImageInfo))
        return images


def format_evidence_tag(record: Record, *, limit: int | None = None, stored_json: bytes | None = None) -> str:
    """Return three lines that the plugin can parse, in which no text of `record` can close the tag.

    `limit` is the maximum length of each long text, in characters. `stored_json` is embedded so that importing an
    export is lossless.
    """
    evidence = record.base_evidence
    texts = (evidence.summary, evidence.ocr or record.model_text, record.query_answer)
    summary, ocr, answer = (truncate_text(text, limit) for text in texts)
    uncertainty_notes = list(evidence.uncertainty)
    if (summary, ocr, answer) != texts:
        uncertainty_notes.append(
            f"Truncated to {limit} characters; `dshv cache show {record.id[:SHORT_ID_LENGTH]}` has all of it."
        )
    fields = {
        "version": 1,
        "promptVersion": "dshv",
        "createdAt": record.created_at,
        "key": record.id,
        "attachmentIds": [f"sha256:{image.sha256}" for image in record.images],
        "attachmentRefs": [],
        "imageDigests": [image.sha256 for image in record.images],
        "prompt": record.prompt,
        "promptHash": sha256(record.prompt.encode()).hexdigest(),
        "model": record.model,
        "detail": record.detail,
        "mode": record.mode,
        "region": record.region or "",
        "channel": record.channel,
        "escalated": record.escalated,
        "evidence": msgspec.structs.replace(evidence, summary=summary, ocr=ocr, uncertainty=uncertainty_notes),
        "answer": answer,
    }
    if stored_json is not None:
        fields["record"] = msgspec.Raw(stored_json)
    return f"{OPENING_TAG}\n{msgspec.json.encode(fields).decode().translate(_ESCAPES)}\n{CLOSING_TAG}"
