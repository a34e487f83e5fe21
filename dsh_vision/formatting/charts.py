"""Format a chart as a heading line and a Markdown table."""

from dsh_vision.evidence import Chart, SeriesSummary
from dsh_vision.ocr.export.escaping import escape_inline


def format_chart(chart: Chart) -> str:
    """Return a line that describes `chart`, its table with `~` on estimates, and a line per dense series."""
    heading = "Chart" if chart.kind == "other" else f"{chart.kind.capitalize()} chart"
    if chart.title:
        heading += f' "{escape_inline(chart.title)}"'
    if not chart.series:
        return f"{heading}: its values could not be measured."
    notes = [escape_inline(chart.value_title), f"in {escape_inline(chart.unit)}" if chart.unit else ""]
    notes.append("~ is estimated from the pixels" if chart.estimated or chart.summaries else "")
    notes.append("opaque bands are read as stacked" if chart.kind == "area" and len(chart.series) > 1 else "")
    if any(notes):
        heading += f" ({'; '.join(filter(None, notes))})"
    summaries = [_format_summary(name, summary) for name, summary in chart.summaries.items()]
    return "\n".join([heading, *_format_table(chart), *([""] if summaries else []), *summaries])


def _format_number(value: float) -> str:
    return f"{value:.15g}"


def _merge_categories(chart: Chart) -> list[str]:
    """Return the categories of all series in their order; a series can lack some."""
    merged: list[str] = []
    for values in sorted(chart.series.values(), key=len, reverse=True):
        index = 0
        for category in values:
            if category not in merged:
                merged.insert(index, category)
            index = merged.index(category) + 1
    return merged


def _format_table(chart: Chart) -> list[str]:
    def format_cell(name: str, category: str) -> str:
        if category not in chart.series[name]:
            return ""
        prefix = "" if category in chart.printed.get(name, ()) else "~"
        return prefix + _format_number(chart.series[name][category])

    header = [chart.category_title or "Category", *(name or "Value" for name in chart.series)]
    rows = [list(map(escape_inline, header)), ["---"] * len(header)]
    rows += [
        [escape_inline(category), *(format_cell(name, category) for name in chart.series)]
        for category in _merge_categories(chart)
    ]
    return [f"| {' | '.join(row)} |" for row in rows]


def _format_summary(name: str, summary: SeriesSummary) -> str:
    minimum, maximum, last = map(_format_number, (summary.minimum, summary.maximum, summary.last))
    peaks = ", ".join(
        f"~{_format_number(value)} ({escape_inline(position)})" for position, value in summary.peaks.items()
    )
    subject = f'"{escape_inline(name)}"' if name else "The line"
    return f"{subject} has more points than labels: range ~{minimum} to ~{maximum}; peaks {peaks}; last ~{last}."
