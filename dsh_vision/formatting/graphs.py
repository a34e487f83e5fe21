"""Format a diagram as a Mermaid flowchart."""

import re
from collections.abc import Iterator, Sequence

from dsh_vision.evidence import Graph, GraphGroup
from dsh_vision.geometry import contains_center, get_area, union_boxes
from dsh_vision.ocr.page import TextLine

_SPECIAL_CHARACTER_PATTERN = re.compile(r'["#&<>`|\\%$\x00-\x1f\x7f-\x9f\u2028\u2029]|(?<=\bfa):|(?<=\bfa[a-z]):')
_INCOMPLETE_NOTE = " (some lines could not be followed, so edges can be missing)"


def format_graph(graph: Graph) -> str:
    """Return a heading and a fenced Mermaid flowchart in which each label occurs once."""
    ids = {node.label: f"n{number}" for number, node in enumerate(graph.nodes, 1)}
    declarations = {label: f"{node_id}[{_quote_label(label)}]" for label, node_id in ids.items()}
    groups = sorted(graph.groups, key=lambda group: get_area(group.box), reverse=True)
    lines = list(_format_groups(groups, groups, declarations))
    for edge in graph.edges:
        source, target = (declarations.pop(label, ids[label]) for label in (edge.source, edge.target))
        lines.append(f"{source} -->{f'|{_quote_label(edge.label)}|' if edge.label else ''} {target}")
    bounds = union_boxes(node.box for node in graph.nodes)
    return "\n".join(
        [
            f"Diagram{_INCOMPLETE_NOTE * graph.incomplete}:",
            "```mermaid",
            f"flowchart {'LR' if bounds.width > 1.5 * bounds.height else 'TD'}",
            *(f"  {line}" for line in [*lines, *declarations.values()]),
            "```",
        ]
    )


def is_omitted_from_graph(graph: Graph, line: TextLine) -> bool:
    """Return whether `line` is text within the box of `graph` that is no label of it, and no piece of an arrow."""
    if not contains_center(graph.box, line.box):
        return False
    text = "".join(filter(str.isalnum, line.text))
    labels = [
        *(node.label for node in graph.nodes),
        *(edge.label for edge in graph.edges),
        *(group.label for group in graph.groups),
    ]
    return len(text) > 1 and all(text not in "".join(filter(str.isalnum, label)) for label in labels)


def _format_groups(
    groups: Sequence[GraphGroup], all_groups: Sequence[GraphGroup], declarations: dict[str, str]
) -> Iterator[str]:
    """Yield a nested `subgraph` for each of `groups`, largest first, and pop the `declarations` of their nodes."""
    while groups:
        group, *others = groups
        inner_groups = [other for other in others if set(other.nodes) <= set(group.nodes)]
        groups = [other for other in others if other not in inner_groups]
        lines = list(_format_groups(inner_groups, all_groups, declarations))
        lines += [declarations.pop(label) for label in group.nodes if label in declarations]
        yield f"subgraph g{all_groups.index(group) + 1}[{_quote_label(group.label)}]"
        yield from (f"  {line}" for line in lines)
        yield "end"


def _quote_label(text: str) -> str:
    """Quote `text`, with entity codes for whatever Mermaid would read as syntax, HTML, Markdown, math or an icon."""
    return '"' + _SPECIAL_CHARACTER_PATTERN.sub(lambda match: f"#{ord(match[0])};", text) + '"'
