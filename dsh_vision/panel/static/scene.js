// Result sections for what `glance` and `region` measure besides text.

import { getOrderedEntries } from "./api.js";
import { createCopyButton } from "./clipboard.js";
import { createElement } from "./dom.js";
import { hasTranslation, translate } from "./i18n.js";
import { showKeyFrame } from "./requests.js";
import { createTable } from "./tables.js";
import { createList, createOverlayButton, createSection, createSwatch, createText, linkToOverlay } from "./widgets.js";

const MAX_LISTED_REMOVALS = 4;

const translateTerm = (term) => (hasTranslation(`term.${term}`) ? translate(`term.${term}`) : term);

export function formatElement({ role, name, value, state }) {
  return [translateTerm(role), name, value, ...state.map(translateTerm)].filter(Boolean).join(" · ");
}

export function createSceneSections({ elements, annotations, charts, graphs, timeline }) {
  return [
    createSection(translate("annotations"), annotations.map(createAnnotationRow)),
    charts.map(createChartSection),
    graphs.map(createGraphSection),
    createSection(translate("timeline"), timeline.map(createTimelineRow)),
    createSection(translate("elements"), elements.map(createElementRow)),
  ];
}

function createElementRow({ role, name, value, state }, index) {
  return createOverlayButton(
    `element-${index}`,
    { class: "entry" },
    createText("small", translateTerm(role)),
    createElement("span", {}, name, createText("code", value)),
    state.map((name) => createElement("span", { class: "badge", "data-state": name }, translateTerm(name))),
  );
}

function createAnnotationRow({ shape, color, text }, index) {
  const label = createElement("small", {}, createSwatch(color), translateTerm(shape));
  return createOverlayButton(`annotation-${index}`, { class: "entry" }, label, createText("span", text));
}

function createChartSection({ kind, title, series, estimated, unit, category_title: categoryTitle, value_title: valueTitle, summaries }, index) {
  const entries = getOrderedEntries(series);
  const categories = [...new Set(entries.flatMap(([, values]) => getOrderedEntries(values).map(([category]) => category)))];
  const columns = entries.map(([, values]) => new Map(getOrderedEntries(values)));
  const unitSuffix = unit ? ` (${unit})` : "";
  const ranges = getOrderedEntries(summaries).map(([name, { minimum, maximum, last }]) =>
    translate("seriesRange", name || translate("value"), minimum, maximum, last),
  );
  const rows = [
    [categoryTitle || translate("category"), ...entries.map(([name]) => (name || valueTitle || translate("value")) + unitSuffix)],
    ...categories.map((category) => [category, ...columns.map((column) => String(column.get(category) ?? ""))]),
  ];
  const body = createElement(
    "div",
    { class: "chart", ...linkToOverlay(`chart-${index}`) },
    estimated && categories.length > 0 && createText("p", translate("estimatedValues"), "note"),
    categories.length > 0 ? createTable(rows) : createText("p", translate("noChartValues"), "note"),
    createList(ranges),
  );
  return createSection([translate("chart", translateTerm(kind)), title].filter(Boolean).join(" · "), body);
}

function createGraphSection(graph, index) {
  const edges = graph.edges.map(({ from, to, label }) => [`${from} → ${to}`, createText("small", label)]);
  const connectedLabels = new Set(graph.edges.flatMap(({ from, to }) => [from, to]));
  const isolatedLabels = graph.nodes.map(({ label }) => label).filter((label) => !connectedLabels.has(label));
  const body = createElement(
    "div",
    linkToOverlay(`graph-${index}`),
    graph.incomplete && createText("p", translate("incompleteGraph"), "note"),
    createList([...edges, ...isolatedLabels], "edges"),
  );
  return createSection(translate("graph"), body, [createCopyButton(() => graph.mermaid, "Mermaid")]);
}

/** A row shows its frame on the stage. The first frame's text is in the transcript. */
function createTimelineRow({ seconds, added, removed, toggles }, index) {
  const omittedCount = removed.length - MAX_LISTED_REMOVALS;
  const edits = [
    removed.slice(0, MAX_LISTED_REMOVALS).map((text) => createText("del", text)),
    omittedCount > 0 && createText("small", translate("moreRemoved", omittedCount)),
    added.map((text) => createText("ins", text)),
    toggles.map((toggle) => createText("span", formatElement(toggle))),
  ];
  const hasText = index > 0 && added.length + removed.length + toggles.length > 0;
  return createElement(
    "button",
    { class: "entry key-frame", onclick: () => showKeyFrame(index) },
    createText("small", translate("seconds", seconds.toFixed(1))),
    createElement("span", { class: "edits" }, hasText ? edits : translate(index > 0 ? "pictureChanged" : "firstFrame")),
  );
}
