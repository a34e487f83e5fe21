"""`--report`: one self-contained HTML page for reviewing the changes."""

import base64
import hashlib
import html
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from string.templatelib import Template

import cv2

from dsh_vision.atomic_write import write_atomically
from dsh_vision.diff.visualization import KIND_COLORS, PageView
from dsh_vision.errors import InputError, UsageError
from dsh_vision.evidence import Change, Failure, Record
from dsh_vision.formatting.changes import FILE_STATUSES, FileStatus, describe_change, get_file_status
from dsh_vision.formatting.text import escape_control_characters, format_count
from dsh_vision.geometry import Box
from dsh_vision.images.classification import is_rendered
from dsh_vision.images.operations import Pixels
from dsh_vision.images.sources import read_source
from dsh_vision.pipeline.inputs import Input
from dsh_vision.pipeline.modes.compare.pages import PagedImage
from dsh_vision.pipeline.modes.compare.series import ImageSeries

_MAX_PHOTO_SIDE_PX = 2400
_PNG_COMPRESSION_LEVEL = 6


class _Markup(str):
    """HTML that `_render` inserts without escaping."""

    __slots__ = ()


class HtmlReport:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"{path}: a report is an HTML file.", "End its name in .html.")
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no directory {path.parent}", "Create it first.")
        self._path = path
        self._entries: dict[FileStatus, list[tuple[str, str, _Markup]]] = {status: [] for status in FILE_STATUSES}

    def add_result(self, name: str, result: Record | Failure, series: ImageSeries | None) -> None:
        """`name` is the relative path in a directory, or "" to name the record's images."""
        status = get_file_status(result)
        if isinstance(result, Failure):
            self._entries[status].append((name, "", _render(t'<p class="error">{result.error}</p>')))
            return
        summary, body = " ".join(result.base_evidence.relations), _Markup()
        if series and (status != "same" or not name):
            views = series.iterate_views(result.measured.changes)
            notes = [result.query_answer, *result.base_evidence.uncertainty]
            body = _join(_render(t'<p class="note">{note}</p>') for note in notes if note)
            body = _join([body, *(_render_view(view, result) for view in views)])
            series.release_pixels()
        elif status in ("added", "missing"):
            summary, body = "", _render_unpaired_file(Path(result.images[0].path))
        self._entries[status].append((name or " → ".join(image.path for image in result.images), summary, body))

    def write_file(self) -> None:
        try:
            with write_atomically(self._path.resolve()) as temporary_path:
                temporary_path.write_text(self._render_page(), encoding="utf-8", errors="replace")
        except OSError as error:
            remedy = "Check the path, its permissions and the free space."
            raise InputError(f"{self._path}: {error.strerror}", remedy) from error

    def _render_page(self) -> _Markup:
        entries = self._entries
        listed = [(status, *entry) for status in FILE_STATUSES for entry in entries[status] if entry[2]]
        total = sum(map(len, entries.values()))
        changed_count = total - len(entries["same"])
        title = f"{changed_count} of {format_count(total, 'comparison')} to review" if changed_count else "No changes"
        counts = _join(
            _render(t'<li class="{status}"><b>{len(entries[status])}</b> {status}</li>')
            for status in FILE_STATUSES
            if entries[status]
        )
        rows = _join(
            _render(
                t'<tr><td><span class="status {status}">{status}</span><td><a href="#file-{index}">{name}</a><td>{text}'
            )
            for index, (status, name, text, _) in enumerate(listed)
        )
        sections = _join(
            _render(
                t'<section id="file-{index}"><h2><span class="status {status}">{status}</span>{name}</h2>'
                t"{body}</section>"
            )
            for index, (status, name, _, body) in enumerate(listed)
        )
        unchanged = _join(_render(t"<li>{name}</li>") for name, _, body in entries["same"] if not body)
        if unchanged:
            unchanged = _render(
                t'<details><summary>Unchanged files</summary><ul class="files">{unchanged}</ul></details>'
            )
        style, script = (
            _Markup(files(__package__).joinpath(name).read_text("utf-8")) for name in ("report.css", "report.js")
        )
        colors = _Markup("".join(f".{kind}-change{{--kind:rgb{color}}}" for kind, color in KIND_COLORS.items()))
        script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'"
        return _render(t"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title} · dshv compare</title><style>{style}{colors}</style>
<header><h1>{title}</h1><ul class="counts">{counts}</ul><table>{rows}</table>{unchanged}</header>
<nav aria-label="View">
<label><input type="radio" name="view" id="side-by-side" checked> Side by side</label>
<label><input type="radio" name="view" id="slider"> Slider</label>
<label><input type="checkbox" id="markers" checked> Markers</label>
</nav>
<main>{sections}</main><script>{script}</script></html>
""")


def _render_view(view: PageView, record: Record) -> _Markup:
    """Render one page in both images. Widths are relative, so that the slider aligns images of any size or scale."""
    scale = record.measured.scales[view.pair_index]
    widths = view.before.shape[1] * scale, view.after.shape[1]
    before, after = (
        _render_figure(
            caption,
            pixels,
            width / max(widths),
            [(number, change, box) for number, change in view.numbered_changes if (box := getattr(change, field))],
        )
        for caption, pixels, width, field in (
            ("Before", view.before, widths[0], "before_box"),
            ("After", view.after, widths[1], "after_box"),
        )
    )
    items = _join(
        _render(
            t'<li class="{change.kind}-change" data-number="{number}" tabindex="0">'
            t"<b>{number}</b><i>{change.kind}</i><span>{describe_change(change)}</span></li>"
        )
        for number, change in view.numbered_changes
    )
    images = record.images[view.pair_index : view.pair_index + 2]
    heading = [" → ".join(image.path for image in images)] if len(record.images) > 2 else []
    heading += [f"Page {view.page_number}"] if any(image.pages > 1 for image in images) else []
    return _render(t"""<div class="view"><h3>{", ".join(heading)}</h3><ol>{items}</ol>
<div class="images" style="--width:{max(widths):.0f}px">{before}{after}
<input type="range" min="0" max="100" step="0.1" value="50" aria-label="Divider"></div></div>""")


def _render_figure(caption: str, pixels: Pixels, width_ratio: float, markers: list[tuple[int, Change, Box]]) -> _Markup:
    height, width, _ = pixels.shape
    boxes = _join(
        _render(
            t'<mark class="{change.kind}-change" data-number="{number}" style="left:{box.left / width:.3%};'
            t'top:{box.top / height:.3%};width:{box.width / width:.3%};height:{box.height / height:.3%}"></mark>'
        )
        for number, change, box in reversed(markers)  # moves are last, and are drawn underneath
    )
    return _render(
        t'<figure><figcaption>{caption}</figcaption><div style="width:{width_ratio:.3%}">'
        t'<img alt="{caption}" width="{width}" height="{height}" src="{_encode_image(pixels)}">{boxes}</div></figure>'
    )


def _render_unpaired_file(path: Path) -> _Markup:
    try:
        pixels = PagedImage(Input(read_source(path))).decode_page(1)
    except InputError as error:
        return _render(t'<p class="error">{error}</p>')
    return _render(t'<img class="unpaired" alt="" src="{_encode_image(pixels)}">')


def _encode_image(pixels: Pixels) -> _Markup:
    """Return a data URL: lossless for a screenshot, a reduced JPEG for a photo. The file's metadata is not included."""
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    if max(pixels.shape) <= _MAX_PHOTO_SIDE_PX or is_rendered(pixels):
        subtype, data = "png", cv2.imencode(".png", bgr, [cv2.IMWRITE_PNG_COMPRESSION, _PNG_COMPRESSION_LEVEL])[1]
    else:
        size = [max(1, side * _MAX_PHOTO_SIDE_PX // max(pixels.shape)) for side in pixels.shape[1::-1]]
        subtype, data = "jpeg", cv2.imencode(".jpg", cv2.resize(bgr, size, interpolation=cv2.INTER_AREA))[1]
    return _Markup(f"data:image/{subtype};base64,{base64.b64encode(data.tobytes()).decode()}")


def _render(template: Template) -> _Markup:
    """Escape every interpolated value of `template` that is not `_Markup`."""
    parts = []
    for part in template:
        if isinstance(part, str) or isinstance(part.value, _Markup):
            parts.append(part if isinstance(part, str) else part.value)
        else:
            parts.append(html.escape(escape_control_characters(format(part.value, part.format_spec))))
    return _Markup("".join(parts))


def _join(parts: Iterable[_Markup]) -> _Markup:
    return _Markup("".join(parts))
