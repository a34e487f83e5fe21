"""Diagrams drawn with Pillow, measured with the real recognizer."""

import cmath
import random

import cv2
import msgspec
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from dsh_vision import Request, run_one
from dsh_vision.evidence import Graph, GraphEdge, GraphGroup, GraphNode
from dsh_vision.formatting.graphs import format_graph
from dsh_vision.geometry import Box
from dsh_vision.ocr.engine import Engine
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.graphs import extract_graphs
from dsh_vision.scene.graphs.skeleton import find_branches, thin_mask

ZOOM = 3  # drawn at three times the size and reduced, for antialiasing
HALF_WIDTH, HALF_HEIGHT = 50, 22


class Canvas:
    """A 520x340 diagram. `lines` holds its text as OCR would return it."""

    def __init__(self, background="white", foreground="#222", fill="#dae8fc"):
        self.image = Image.new("RGB", (520 * ZOOM, 340 * ZOOM), background)
        self.draw = ImageDraw.Draw(self.image)
        self.font = ImageFont.load_default(15 * ZOOM)
        self.background, self.foreground, self.fill = background, foreground, fill
        self.lines = []

    def draw_text(self, x, y, text, is_opaque=False):
        bounds = self.draw.textbbox((x * ZOOM, y * ZOOM), text, self.font, "mm")
        if is_opaque:
            self.draw.rectangle(np.add(bounds, [-12, -12, 12, 12]).tolist(), self.background)
        self.draw.text((x * ZOOM, y * ZOOM), text, self.foreground, self.font, "mm")
        self.lines.append(TextLine(text, Box._make(round(side / ZOOM) for side in bounds), 1, []))

    def draw_node(self, x, y, text, shape="rectangle"):
        bounds = [ZOOM * side for side in (x - HALF_WIDTH, y - HALF_HEIGHT, x + HALF_WIDTH, y + HALF_HEIGHT)]
        getattr(self.draw, shape)(bounds, self.fill, self.foreground, 4)
        self.draw_text(x, y, text)

    def draw_line(self, *points):
        self.draw.line([(x * ZOOM, y * ZOOM) for x, y in points], self.foreground, 4)

    def draw_head(self, start, tip, style="filled"):
        start, tip = complex(*start), complex(*tip)
        left, right = (tip + cmath.rect(11, cmath.phase(start - tip) + angle) for angle in (-0.42, 0.42))
        corners = [(point.real * ZOOM, point.imag * ZOOM) for point in (left, tip, right)]
        if style == "open":
            self.draw.line(corners, self.foreground, 4)
        else:
            self.draw.polygon(corners, self.foreground if style == "filled" else self.background, self.foreground, 4)

    def draw_arrow(self, *points, style="filled"):
        self.draw_line(*points)
        self.draw_head(*points[-2:], style)

    def draw_corner_nodes(self, shape="rectangle"):
        for x, y, text in ((110, 70, "Client"), (410, 70, "Server"), (110, 270, "Queue"), (410, 270, "Worker")):
            self.draw_node(x, y, text, shape)

    def get_pixels(self):
        return np.asarray(self.image.reduce(ZOOM))


@pytest.fixture(scope="module")
def measure_graphs():
    engine = Engine()
    return lambda canvas: extract_graphs(canvas.get_pixels(), canvas.lines, engine.recognize_crops)


def get_edges(graphs):
    [graph] = graphs
    return [(edge.source, edge.target, *filter(None, [edge.label])) for edge in graph.edges]


def draw_cycle(canvas, shape="rectangle", style="filled"):
    canvas.draw_corner_nodes(shape)
    canvas.draw_arrow((160, 70), (360, 70), style=style)
    canvas.draw_arrow((410, 92), (410, 248), style=style)
    canvas.draw_arrow((360, 270), (160, 270), style=style)
    canvas.draw_arrow((110, 248), (110, 92), style=style)
    return canvas


CYCLE_EDGES = [("Client", "Server"), ("Server", "Worker"), ("Queue", "Client"), ("Worker", "Queue")]


@pytest.mark.parametrize(("shape", "style"), [("rectangle", "filled"), ("ellipse", "open"), ("rectangle", "hollow")])
def test_arrows_have_their_direction(measure_graphs, shape, style):
    graphs = measure_graphs(draw_cycle(Canvas(), shape, style))
    assert get_edges(graphs) == CYCLE_EDGES
    assert not graphs[0].incomplete


def test_dark_dotted_canvas(measure_graphs):
    canvas = Canvas("#1e1f24", "#ddd", "#37474f")
    for x in range(4, 520, 16):
        for y in range(4, 340, 16):
            canvas.draw.rectangle((x * ZOOM, y * ZOOM, x * ZOOM + 5, y * ZOOM + 5), "#777")
    assert get_edges(measure_graphs(draw_cycle(canvas))) == CYCLE_EDGES


def test_crossing_arrows_continue_straight(measure_graphs):
    canvas = Canvas()
    canvas.draw_corner_nodes()
    canvas.draw_arrow((140, 92), (380, 248))
    canvas.draw_arrow((380, 92), (140, 248))
    assert get_edges(measure_graphs(canvas)) == [("Client", "Worker"), ("Server", "Queue")]


def test_tree_with_a_shared_bar(measure_graphs):
    canvas = Canvas()
    canvas.draw_node(260, 60, "Router")
    for x, text in ((90, "Search"), (260, "Billing"), (430, "Profile")):
        canvas.draw_node(x, 260, text)
        canvas.draw_arrow((260, 82), (260, 160), (x, 160), (x, 238))
    assert get_edges(measure_graphs(canvas)) == [("Router", "Search"), ("Router", "Billing"), ("Router", "Profile")]


def test_dashed_and_two_way_arrows(measure_graphs):
    canvas = Canvas()
    canvas.draw_corner_nodes()
    for x in range(160, 350, 10):
        canvas.draw_line((x, 70), (x + 6, 70))
    canvas.draw_head((160, 70), (360, 70))
    canvas.draw_arrow((160, 270), (360, 270))
    canvas.draw_head((360, 270), (160, 270))
    assert get_edges(measure_graphs(canvas)) == [("Client", "Server"), ("Queue", "Worker"), ("Worker", "Queue")]


def test_labels_on_beside_and_framed(measure_graphs):
    canvas = draw_cycle(Canvas())
    canvas.draw_text(260, 70, "calls", is_opaque=True)
    canvas.draw_text(440, 170, "starts")
    canvas.draw.rectangle([ZOOM * side for side in (232, 257, 288, 283)], "white", "#222", 3)
    canvas.draw_text(260, 270, "writes")
    assert get_edges(measure_graphs(canvas)) == [
        ("Client", "Server", "calls"),
        ("Server", "Worker", "starts"),
        ("Queue", "Client"),
        ("Worker", "Queue", "writes"),
    ]


def test_icons_with_captions(measure_graphs):
    canvas = Canvas()
    for x, text in ((90, "Upload"), (260, "Resize"), (430, "Store")):
        canvas.draw.rectangle([ZOOM * side for side in (x - 30, 120, x + 30, 180)], "#e07010")
        canvas.draw_text(x, 194, text)
    canvas.draw_arrow((120, 150), (230, 150))
    canvas.draw_arrow((290, 150), (400, 150))
    assert get_edges(measure_graphs(canvas)) == [("Upload", "Resize"), ("Resize", "Store")]


def test_node_that_ocr_missed_is_recognized(measure_graphs):
    canvas = draw_cycle(Canvas())
    del canvas.lines[1]
    assert get_edges(measure_graphs(canvas)) == CYCLE_EDGES


def test_line_without_a_head_is_no_edge_and_is_flagged(measure_graphs):
    canvas = draw_cycle(Canvas())
    canvas.draw_line((140, 92), (380, 248))
    graphs = measure_graphs(canvas)
    assert get_edges(graphs) == CYCLE_EDGES
    assert graphs[0].incomplete


def test_stepper_and_table_are_no_diagram(measure_graphs):
    canvas = Canvas()
    for x, text in ((90, "Account"), (260, "Address"), (430, "Payment")):
        canvas.draw_node(x, 50, text)
    canvas.draw_line((140, 50), (210, 50))
    canvas.draw_line((310, 50), (380, 50))
    for index in range(12):
        canvas.draw_node(110 + 100 * (index % 4), 150 + 44 * (index // 4), f"Item {index}")
    assert measure_graphs(canvas) == []


def test_sheet_with_triangles_on_its_grid_is_no_diagram(measure_graphs):
    canvas = Canvas(fill="white")
    for index in range(12):
        x, y = 110 + 100 * (index % 4), 60 + 88 * (index // 4)
        canvas.draw_node(x, y, f"Item {index}")
        if index < 8:
            canvas.draw_arrow((x, y + HALF_HEIGHT), (x, y + 3 * HALF_HEIGHT))
    assert measure_graphs(canvas) == []


def test_glance_prints_mermaid_with_groups_and_other_text(tmp_path):
    canvas = draw_cycle(Canvas())
    canvas.draw.rectangle([ZOOM * side for side in (325, 10, 500, 320)], None, "#888", 3)
    canvas.draw_text(366, 26, "Backend")
    canvas.draw_text(220, 170, "Draft version")
    Image.fromarray(canvas.get_pixels()).save(path := tmp_path / "diagram.png")
    record = run_one(Request("glance", [str(path)], channel="local"))
    assert "Draft version" in record.measured.outline
    assert record.measured.outline.count("Server") == 1
    assert format_graph(record.measured.graphs[0]) in record.measured.outline
    [graph] = msgspec.to_builtins(record.measured.graphs)
    assert graph["edges"][0] == {"from": "Client", "to": "Server", "label": ""}
    assert [(group["label"], group["nodes"]) for group in graph["groups"]] == [("Backend", ["Server", "Worker"])]
    assert record.measured.elements == []
    assert '"Worker" -> "Queue"' in record.base_evidence.relations


def test_mermaid_nests_groups_and_keeps_labels_as_text():
    box, label = Box(0, 0, 10, 10), '"] --> x <b>`#1;`\n%%'
    graph = Graph(
        box=box,
        nodes=[GraphNode(label=text, box=box) for text in ("end", label, "db")],
        edges=[GraphEdge(source="end", target=label, label="a|b"), GraphEdge(source="db", target="end")],
        groups=[
            GraphGroup(label="Inner", box=box, nodes=["end"]),
            GraphGroup(label="Outer", box=Box(0, 0, 20, 20), nodes=["end", "db"]),
        ],
        incomplete=True,
    )
    assert format_graph(graph).splitlines() == [
        "Diagram (some lines could not be followed, so edges can be missing):",
        "```mermaid",
        "flowchart TD",
        '  subgraph g1["Outer"]',
        '    subgraph g2["Inner"]',
        '      n1["end"]',
        "    end",
        '    n3["db"]',
        "  end",
        '  n1 -->|"a#124;b"| n2["#34;] --#62; x #60;b#62;#96;#35;1;#96;#10;#37;#37;"]',
        "  n3 --> n1",
        "```",
    ]


@pytest.mark.parametrize("seed", range(10))
def test_skeleton_of_a_thick_line_is_one_branch_between_its_ends(seed):
    rng = random.Random(seed)
    start, end = (rng.randint(10, 40), rng.randint(10, 140)), (rng.randint(110, 140), rng.randint(10, 140))
    mask = cv2.line(np.zeros((150, 150), np.uint8), start, end, (1,), rng.randint(1, 6))
    [branch] = find_branches(thin_mask(mask))
    left, right = sorted(branch.points[[0, -1]], key=lambda point: point.real)
    assert max(abs(left - complex(*start)), abs(right - complex(*end))) <= 4
    assert np.abs(np.diff(branch.points)).max() < 1.5
