"""Compare the files of two directories, paired by relative path."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dsh_vision.errors import InputError, UsageError
from dsh_vision.evidence import BaseEvidence, Change, Failure, ImageInfo, Measured, Record
from dsh_vision.formatting.changes import format_verdict
from dsh_vision.images.limits import translate_memory_errors
from dsh_vision.images.references import STDIN, ImageRef, get_display_name, resolve_reference
from dsh_vision.images.sources import Source, expand_directory
from dsh_vision.pipeline.cancellation import CancellationToken
from dsh_vision.pipeline.context import RequestContext
from dsh_vision.pipeline.inputs import load_input
from dsh_vision.pipeline.modes.compare.series import ImageSeries
from dsh_vision.pipeline.region_parser import Area
from dsh_vision.pipeline.text_search import TextQuery

_PENDING_PAIRS_PER_WORKER = 16  # most pairs are identical and finish at once, so the workers must look far ahead


class FileResult(NamedTuple):
    relative_path: str
    result: Record | Failure
    series: ImageSeries | None = None  # only if both files exist and their bytes differ


def resolve_directories(references: Sequence[ImageRef]) -> tuple[Path, Path] | None:
    """Return the two directories that `references` name, or None if they name no directory."""
    paths = (resolve_reference(each) for each in references if isinstance(each, str | Path) and each not in (STDIN, ""))
    directories = [Path(path) for path in paths if isinstance(path, str | Path) and os.path.isdir(path)]  # noqa: PTH112
    if not directories:
        return None
    if len(references) != 2:
        raise UsageError(f"{directories[0]} is a directory.", "Give exactly two directories: the earlier first.")
    if len(directories) == 1:
        cause = f"{' and '.join(map(get_display_name, references))}: only {directories[0]} is a directory"
        raise InputError(cause, "Give two directories that exist, or two images.")
    return directories[0], directories[1]


def compare_directories(
    context: RequestContext, old_directory: Path, new_directory: Path, ignored_regions: Sequence[Area | TextQuery]
) -> Iterator[FileResult]:
    """Yield a result for each relative path in either directory, in sorted order. The pairs run on all cores."""
    from concurrent.futures import ThreadPoolExecutor

    if context.request.save:
        raise UsageError("--save writes one image, but directories hold many pairs.", "Use --report FILE.html.")
    old_files, new_files = _index_files(old_directory), _index_files(new_directory)
    if not (names := sorted(old_files | new_files)):
        raise InputError(f"{old_directory} and {new_directory} contain no images", "Check both paths.")

    def compare_file(name: str) -> FileResult:
        paths = [files[name] for files in (old_files, new_files) if name in files]
        try:
            with translate_memory_errors(name):
                return _compare_files(context, name, paths, name in new_files, ignored_regions)
        except InputError as error:
            return FileResult(name, Failure(str(paths[-1]), str(error)))

    worker_count = 1 if context.request.debug_directory else os.process_cpu_count() or 1
    executor = ThreadPoolExecutor(worker_count)
    context.session.progress(0, len(names))
    try:
        results = executor.map(compare_file, names, buffersize=_PENDING_PAIRS_PER_WORKER * worker_count)
        for done_count, result in enumerate(results, 1):
            yield result
            context.session.progress(done_count, len(names))
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def _index_files(directory: Path) -> dict[str, Path]:
    """Map relative paths to image files. The keys are in NFC, because macOS can store names decomposed."""
    try:
        os.scandir(directory).close()
    except OSError as error:  # it must not pass for an empty directory
        raise InputError(f"{directory}: {error.strerror}", "Check its permissions.") from error
    paths = (path for path in expand_directory(directory) if isinstance(path, Path) and path != directory)
    return {unicodedata.normalize("NFC", path.relative_to(directory).as_posix()): path for path in paths}


def _compare_files(
    context: RequestContext, name: str, paths: list[Path], is_in_new: bool, ignored_regions: Sequence[Area | TextQuery]
) -> FileResult:
    context.cancellation.raise_if_cancelled()
    request, session = context.request, context.session
    inputs = [loaded for path in paths for loaded in load_input(path, session, context.timeout_seconds)]
    sources = [loaded.source for loaded in inputs]
    if len(sources) == 1:
        change = Change(kind="added" if is_in_new else "removed", confidence=1, how="the file")
        return FileResult(
            name, _build_undecoded_record(sources, [] if change.kind in request.ignore_kinds else [change])
        )
    if sources[0].sha256 == sources[1].sha256:
        return FileResult(name, _build_undecoded_record(sources, []))
    debug_directory = request.debug_directory and request.debug_directory / name
    pair_request = replace(request, images=paths, debug_directory=debug_directory)
    pair_context = RequestContext(pair_request, session, CancellationToken(context.cancellation))
    if session.sandbox:  # its timeout covers the whole call
        pair_context.deadline = context.deadline
    series = ImageSeries(pair_context, inputs, ignored_regions, is_in_batch=True)
    return FileResult(name, series.resolve_record(), series)


def _build_undecoded_record(sources: list[Source], changes: list[Change]) -> Record:
    """Return the record of identical or unpaired files. It is not stored, and its images have no size."""
    measured = Measured(verdict="different" if changes else "same", changes=changes, scales=[1] * (len(sources) - 1))
    sentence = format_verdict("different" if changes else "same", len(changes), 1)
    return Record(
        mode="compare",
        complexity="complex",
        images=[ImageInfo(sha256=source.sha256, path=source.name) for source in sources],
        base_evidence=BaseEvidence(summary=sentence, relations=[sentence]),
        measured=measured,
    )
