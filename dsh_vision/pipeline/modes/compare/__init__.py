"""The `compare` mode: one record for a series of images, or one for each file of two directories."""

from collections.abc import Iterator
from typing import get_args

from dsh_vision.errors import UsageError
from dsh_vision.evidence import ChangeKind, Failure, Record
from dsh_vision.pipeline.context import RequestContext
from dsh_vision.pipeline.modes.compare.directories import compare_directories, resolve_directories
from dsh_vision.pipeline.modes.compare.series import ImageSeries
from dsh_vision.pipeline.region_parser import parse_region


def run(context: RequestContext) -> Iterator[Record | Failure]:
    request = context.request
    for kind in request.ignore_kinds:
        if kind not in get_args(ChangeKind):
            raise UsageError(f"There is no change kind {kind!r}.", f"Use one of {', '.join(get_args(ChangeKind))}.")
    regions = [parse_region(text) for text in request.ignore]
    report = None
    if request.report:
        from dsh_vision.pipeline.modes.compare.report import HtmlReport

        report = HtmlReport(request.report)
    if directories := resolve_directories(request.images):
        for name, result, series in compare_directories(context, *directories, regions):
            if report:
                report.add_result(name, result, series)
            yield result
        if report:
            report.write_file()
        return
    series = ImageSeries(context, context.load_inputs(), regions)
    record = series.resolve_record()
    if report:
        report.add_result("", record, series)
        report.write_file()
    yield record
