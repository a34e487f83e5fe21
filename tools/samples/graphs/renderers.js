// Draws a GraphSpec into #canvas. Libraries without a layered layout take dagre's.

const FONT_SIZE = 14;

function computeLayout(spec) {
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: spec.direction, nodesep: 45, ranksep: 70, marginx: 40, marginy: 40 });
  spec.nodes.forEach(({ label, shape }, index) => {
    const width = Math.max(70, 30 + label.length * (label < "\u3000" ? 8.5 : 14));
    graph.setNode(index, shape === "diamond" ? { width: 1.3 * width, height: 64 } : { width, height: 42 });
  });
  for (const { source, target } of spec.edges) graph.setEdge(source, target, {});
  dagre.layout(graph);
  return {
    width: Math.ceil(graph.graph().width),
    height: Math.ceil(graph.graph().height),
    nodes: spec.nodes.map((node, index) => ({ ...node, ...graph.node(index) })),
    edges: spec.edges.map((edge) => ({ ...edge, points: graph.edge(edge.source, edge.target).points })),
  };
}

function createContainer(canvas, { width, height }) {
  canvas.innerHTML = `<div style="width:${width}px;height:${height}px"></div>`;
  return canvas.firstChild;
}

const renderers = {
  svg(canvas, spec, source) {
    canvas.innerHTML = source;
    const svg = canvas.querySelector("svg");
    svg.style.width = `${svg.viewBox.baseVal.width * (svg.getAttribute("width")?.endsWith("pt") ? 4 / 3 : 1)}px`;
    svg.style.height = "auto";
  },

  async mermaid(canvas, spec, source) {
    const theme = spec.is_dark ? { theme: "dark" } : [{}, { theme: "default" }, { theme: "neutral" }, { theme: "forest" }][spec.variant % 4];
    const look = spec.variant % 3 ? { look: "classic", layout: "dagre" } : {};
    mermaid.initialize({ ...theme, ...look, startOnLoad: false });
    renderers.svg(canvas, spec, (await mermaid.render("diagram", source)).svg);
  },

  nomnoml: (canvas, spec, source) => renderers.svg(canvas, spec, nomnoml.renderSvg(source)),

  // The look of whiteboards and node editors: cards with shadows and handles, and edges that share their ports.
  editor(canvas, spec) {
    const layout = computeLayout(spec);
    const [along, across, extent] = spec.direction === "LR" ? ["x", "y", "width"] : ["y", "x", "height"];
    const formatPoint = (first, second) => (along === "x" ? `${first},${second}` : `${second},${first}`);
    const hasHandles = spec.variant % 4 === 0;
    const drawText = (x, y, text, color, attributes = "") =>
      `<text x="${x}" y="${y}" fill="${color}" text-anchor="middle" dominant-baseline="central" ${attributes}>${text}</text>`;
    const edges = layout.edges.map(({ source, target, label, is_dashed: isDashed, points }) => {
      const [from, to] = [layout.nodes[source], layout.nodes[target]];
      let path = `M${points.map(({ x, y }) => `${x},${y}`).join("L")}`;
      let middle = points[points.length >> 1];
      if (points.length === 3 && from[along] < to[along]) {
        const start = from[along] + from[extent] / 2;
        const end = to[along] - to[extent] / 2 - 3 * hasHandles;
        const center = (start + end) / 2;
        const corners = [[center, from[across]], [center, to[across]], [end, to[across]]];
        path = `M${formatPoint(start, from[across])}${spec.variant % 2 ? "L" : "C"}${corners.map((point) => formatPoint(...point)).join(" ")}`;
        middle = { [along]: center, [across]: (from[across] + to[across]) / 2 };
      }
      return [
        `<path d="${path}" fill="none" stroke="${spec.line_color}" stroke-width="${1 + (spec.variant % 3) / 2}" stroke-dasharray="${isDashed ? 5 : 0}" marker-end="url(#head)"/>`,
        drawText(middle.x, middle.y, label, spec.text_color, `font-size="12" stroke="${spec.background}" stroke-width="7" paint-order="stroke"`),
      ];
    });
    const nodes = layout.nodes.map(({ x, y, width, height, shape, fill, label }) => {
      const style = `fill="${fill}" stroke="${spec.variant % 5 || fill === "#ffffff" ? spec.line_color : "none"}" style="filter:drop-shadow(0 1px 2px #000${spec.variant % 3 ? 0 : 5})"`;
      const outline =
        shape === "diamond"
          ? `<path d="M${x - width / 2},${y}L${x},${y - height / 2} ${x + width / 2},${y} ${x},${y + height / 2}Z" ${style}/>`
          : `<rect x="${x - width / 2}" y="${y - height / 2}" width="${width}" height="${height}" rx="${{ box: 0, ellipse: 21 }[shape] ?? 6}" ${style}/>`;
      const handles = [-0.5, 0.5].map(
        (side) => `<circle cx="${x + (along === "x") * side * width}" cy="${y + (along === "y") * side * height}" r="3" fill="#555" stroke="#fff"/>`,
      );
      return outline + handles.join("").repeat(hasHandles) + drawText(x, y, label, spec.node_text_color);
    });
    const head = [`d="M0,0L10,4 0,8Z" fill`, `d="M0,0L10,4 0,8 3,4Z" fill`, `d="M3,0L9,4 3,8" fill="none" stroke`][spec.variant % 7 % 3];
    canvas.innerHTML = `<svg width="${layout.width}" height="${layout.height}" overflow="visible" font-family="${spec.font}" font-size="${FONT_SIZE}">
      <marker id="head" markerWidth="10" markerHeight="8" refX="9" refY="4" orient="auto" overflow="visible"><path ${head}="${spec.line_color}"/></marker>
      ${edges.map(([path]) => path).join("")}${edges.map(([, label]) => label).join("")}${nodes.join("")}</svg>`;
  },

  cytoscape(canvas, spec) {
    const layout = computeLayout(spec);
    const shapes = { box: "rectangle", rounded: "round-rectangle", cylinder: "barrel" };
    const font = { "font-family": spec.font, "font-size": FONT_SIZE };
    const hasCaptions = spec.variant % 4 === 0;
    const elements = [
      ...layout.nodes.map(({ x, y, width, height, shape, fill, label }, id) => ({
        data: { id: `n${id}` },
        position: { x, y },
        style: {
          ...font, label, "background-color": fill, "border-width": 1, "border-color": spec.line_color,
          ...(hasCaptions
            ? { width: 36, height: 36, color: spec.text_color, "text-valign": "bottom", "text-margin-y": 3, "background-color": "#4472c4" }
            : { width, height, color: spec.node_text_color, "text-valign": "center", shape: shapes[shape] ?? shape }),
        },
      })),
      ...spec.edges.map(({ source, target, label, is_dashed: isDashed }, id) => ({
        data: { id: `e${id}`, source: `n${source}`, target: `n${target}` },
        style: {
          ...font, label, color: spec.text_color, width: 1 + (spec.variant % 3), "curve-style": "bezier",
          "line-color": spec.line_color, "line-style": isDashed ? "dashed" : "solid",
          "target-arrow-color": spec.line_color, "target-arrow-shape": spec.variant % 5 ? "triangle" : "vee",
          "text-background-color": spec.background, "text-background-opacity": 1,
        },
      })),
    ];
    cytoscape({
      container: createContainer(canvas, { width: layout.width, height: layout.height + 20 }),
      layout: { name: "preset", fit: false },
      elements: elements.map(({ data, position }) => ({ data, position })),
      style: elements.map(({ data, style }) => ({ selector: `#${data.id}`, style })),
    });
  },

  joint(canvas, spec) {
    const layout = computeLayout(spec);
    const { dia, shapes } = joint;
    const model = new dia.Graph({}, { cellNamespace: shapes });
    new dia.Paper({ el: createContainer(canvas, layout), model, width: layout.width, height: layout.height, overflow: true, cellViewNamespace: shapes });
    const elements = layout.nodes.map(({ x, y, width, height, shape, fill, label }) =>
      new shapes.standard[shape === "ellipse" ? "Ellipse" : "Rectangle"]({
        position: { x: x - width / 2, y: y - height / 2 },
        size: { width, height },
        attrs: { body: { fill, stroke: spec.line_color }, label: { text: label, fill: spec.node_text_color, fontFamily: spec.font } },
      }).addTo(model),
    );
    for (const { source, target, label, is_dashed: isDashed, points } of layout.edges) {
      const link = new shapes.standard.Link({
        source: elements[source],
        target: elements[target],
        vertices: points.slice(1, -1),
        connector: { name: ["rounded", "smooth", "jumpover"][spec.variant % 3] },
        attrs: { line: { stroke: spec.line_color, strokeDasharray: isDashed ? "6 4" : "none" } },
      }).addTo(model);
      if (label) link.appendLabel({ attrs: { text: { text: label } } });
    }
  },

  vis(canvas, spec) {
    const layout = computeLayout(spec);
    const nodes = layout.nodes.map(({ x, y, shape, fill, label }, id) => ({
      id, x, y, label,
      shape: shape === "ellipse" ? shape : "box",
      color: { background: fill, border: spec.line_color },
      font: { color: spec.node_text_color },
    }));
    const edges = spec.edges.map(({ source, target, label, is_dashed: dashes }) => ({ from: source, to: target, label, dashes }));
    const font = { color: spec.text_color, strokeColor: spec.background };
    new vis.Network(createContainer(canvas, layout), { nodes, edges }, { physics: false, edges: { arrows: "to", font, smooth: spec.variant % 2 === 0 && { type: "continuous" } } });
  },
};

async function renderGraph(renderer, spec, source) {
  const dots = spec.is_dotted ? "radial-gradient(#91919a 1px, transparent 1px) 0 0 / 18px 18px" : "none";
  document.body.innerHTML = `<div id="canvas" style="width:max-content;padding:24px;background:${dots} ${spec.background}"></div>`;
  await renderers[renderer](document.getElementById("canvas"), spec, source);
  await document.fonts.ready;
  await new Promise((resolve) => setTimeout(resolve, 100));
}
