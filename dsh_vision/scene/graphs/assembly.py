"""Turn named shapes, routes and frames into a graph."""

from collections.abc import Sequence

from dsh_vision.evidence import Graph, GraphEdge, GraphGroup, GraphNode
from dsh_vision.geometry import contains_center, union_boxes
from dsh_vision.scene.charts.categories import make_names_unique
from dsh_vision.scene.charts.text import Label
from dsh_vision.scene.graphs.labels import assign_route_labels, find_frame_title, merge_wrapped_lines
from dsh_vision.scene.graphs.types import Frame, Route, Shape, get_points_box


def build_graph(
    shapes: Sequence[Shape],
    names: dict[int, str],
    routes: Sequence[Route],
    frames: Sequence[Frame],
    lines: Sequence[Label],
    em: float,
) -> Graph:
    """Return the graph of the `shapes` whose indexes are in `names`. `lines` supplies the other labels."""
    nodes = _build_nodes(shapes, names)
    free_lines = [line for line in lines if not any(contains_center(node.box, line.box) for node in nodes.values())]
    blocks = merge_wrapped_lines(free_lines, em)
    groups = _build_groups(frames, list(nodes.values()), blocks, em)
    ranks = {index: rank for rank, index in enumerate(nodes)}
    routes = sorted(routes, key=lambda route: (ranks[route.source], ranks[route.target]))
    labels = assign_route_labels(routes, blocks, em)
    edges = dict.fromkeys(
        (nodes[route.source].label, nodes[route.target].label, labels[index].text if index in labels else "")
        for index, route in enumerate(routes)
    )
    boxes = [node.box for node in nodes.values()] + [group.box for group in groups]
    boxes += [label.box for label in labels.values()] + [get_points_box(route.points) for route in routes]
    return Graph(
        box=union_boxes(boxes),
        nodes=list(nodes.values()),
        edges=[GraphEdge(source=source, target=target, label=label) for source, target, label in edges],
        groups=groups,
    )


def _build_nodes(shapes: Sequence[Shape], names: dict[int, str]) -> dict[int, GraphNode]:
    """Return the named shapes from top to bottom, by their indexes. Equal names are numbered."""
    indexes = sorted(names, key=lambda index: (shapes[index].box.center_y // 8, shapes[index].box))
    unique_names = make_names_unique([names[index] for index in indexes])
    return {
        index: GraphNode(label=name, box=shapes[index].box) for index, name in zip(indexes, unique_names, strict=True)
    }


def _build_groups(frames: Sequence[Frame], nodes: list[GraphNode], blocks: list[Label], em: float) -> list[GraphGroup]:
    """Return the titled `frames`, smallest first, and remove their titles from `blocks`."""
    groups = []
    for frame in frames:
        members = [node.label for node in nodes if contains_center(frame.box, node.box)]
        if members and (title := find_frame_title(frame, blocks, em)):
            blocks.remove(title)
            groups.append(GraphGroup(label=title.text, box=union_boxes([frame.box, title.box]), nodes=members))
    return groups
