"""Translate a graph into the language of each text-based diagram tool."""

from collections.abc import Callable, Iterator

from tools.samples.graphs.specs import GraphSpec, NodeSpec


def _declare_nodes(
    spec: GraphSpec, declare: Callable[[str, NodeSpec], str], group_start: str, group_end: str
) -> Iterator[str]:
    """Yield the declaration of each node, with the grouped ones between `group_start` and `group_end`."""
    for group in dict.fromkeys(node.group for node in spec.nodes):
        lines = [declare(f"n{index}", node) for index, node in enumerate(spec.nodes) if node.group == group]
        yield from [group_start.replace("TITLE", group), *lines, group_end] if group else lines


def format_dot(spec: GraphSpec) -> str:
    def declare(name: str, node: NodeSpec) -> str:
        shape, style = ("box", "filled,rounded") if node.shape == "rounded" else (node.shape, "filled")
        return f'{name} [label="{node.label}" shape={shape} style="{style}" fillcolor="{node.fill}"]'

    has_labels = any(edge.label for edge in spec.edges)
    splines = ("spline", "polyline", "spline" if has_labels else "ortho")[spec.variant % 3]
    arrowhead = ("normal", "normal", "vee", "empty", "normal")[spec.variant % 5]
    common = f'fontname="{spec.font}" color="{spec.line_color}" fontcolor="{spec.text_color}"'
    lines = [
        f"graph [{common} rankdir={spec.direction} splines={splines} bgcolor=transparent]",
        f'node [{common} fontcolor="{spec.node_text_color}"]',
        f"edge [{common} arrowhead={arrowhead}]",
        *_declare_nodes(spec, declare, 'subgraph cluster {label="TITLE"', "}"),
        *(
            f'n{edge.source} -> n{edge.target} [label="{edge.label}" style={"dashed" if edge.is_dashed else "solid"}]'
            for edge in spec.edges
        ),
    ]
    return "\n".join(["digraph {", *lines, "}"])


def format_mermaid(spec: GraphSpec) -> str:
    shapes = {"box": "[%s]", "rounded": "(%s)", "ellipse": "([%s])", "diamond": "{%s}", "cylinder": "[(%s)]"}
    lines = [
        *_declare_nodes(spec, lambda name, node: name + shapes[node.shape] % node.label, "subgraph TITLE", "end"),
        *(
            f"n{edge.source} {'-.->' if edge.is_dashed else '-->'}{edge.label and f'|{edge.label}|'} n{edge.target}"
            for edge in spec.edges
        ),
    ]
    return "\n".join([f"flowchart {spec.direction}", *lines])


def format_plantuml(spec: GraphSpec) -> str:
    shapes = {"box": "rectangle", "rounded": "card", "ellipse": "usecase", "diamond": "node", "cylinder": "database"}
    lines = [
        "left to right direction" * (spec.direction == "LR"),
        "skinparam backgroundColor transparent",
        "skinparam monochrome reverse" * spec.is_dark,
        f"skinparam shadowing {str(spec.variant % 2 == 0).lower()}",
        *_declare_nodes(
            spec, lambda name, node: f'{shapes[node.shape]} "{node.label}" as {name}', 'rectangle "TITLE" {', "}"
        ),
        *(
            f"n{edge.source} {'..>' if edge.is_dashed else '-->'} n{edge.target}{edge.label and f' : {edge.label}'}"
            for edge in spec.edges
        ),
    ]
    return "\n".join(["@startuml", *lines, "@enduml"])


def format_d2(spec: GraphSpec) -> str:
    shapes = {"box": "rectangle", "rounded": "rectangle", "ellipse": "oval"}
    names = [f"group.n{index}" if node.group else f"n{index}" for index, node in enumerate(spec.nodes)]
    theme = 200 if spec.is_dark else (0, 1, 4)[spec.variant % 3]
    lines = [
        f"vars: {{d2-config: {{theme-id: {theme}; pad: 4; layout-engine: {('dagre', 'elk')[spec.variant % 2]}}}}}",
        f"direction: {'right' if spec.direction == 'LR' else 'down'}",
        "style.fill: transparent",
        *_declare_nodes(
            spec,
            lambda name, node: f"{name}: {node.label} {{shape: {shapes.get(node.shape, node.shape)}}}",
            "group: TITLE {",
            "}",
        ),
        *(
            f'{names[edge.source]} -> {names[edge.target]}: "{edge.label}" {{style.stroke-dash: {3 * edge.is_dashed}}}'
            for edge in spec.edges
        ),
    ]
    return "\n".join(lines)


def format_nomnoml(spec: GraphSpec) -> str:
    shapes = {"box": "", "rounded": "<state>", "ellipse": "<usecase>", "diamond": "<choice>", "cylinder": "<database>"}
    names = [f"[{shapes[node.shape]}{node.label}]" for node in spec.nodes]
    lines = [
        f"#direction: {'right' if spec.direction == 'LR' else 'down'}",
        f"#stroke: {spec.text_color}",
        f"#fill: {'#37474f' if spec.is_dark else '#eee8d5'}",
        f"#lineWidth: {1 + spec.variant % 3}",
        *(
            f"{names[edge.source]} {edge.label} {'-->' if edge.is_dashed else '->'} {names[edge.target]}"
            for edge in spec.edges
        ),
    ]
    return "\n".join(lines)
