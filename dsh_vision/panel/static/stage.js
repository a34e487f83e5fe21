// The displayed image or pair, with the measured boxes as an overlay.

import { copyText } from "./clipboard.js";
import { createElement, getElement, renderIfChanged } from "./dom.js";
import { formatPageLabel, translate } from "./i18n.js";
import { formatElement } from "./scene.js";

const LOW_CONFIDENCE = 0.8; // must match ocr/page.py

/** `record` is the measurement of exactly `pages`, if there is one yet. */
export function renderStage(pages, record) {
  const stage = getElement("stage");
  const previews = pages.map(({ item, page }) => item.previews.get(page));
  const isWide = previews[0]?.width / previews[0]?.height > stage.clientWidth / stage.clientHeight;
  stage.classList.toggle("stacked", pages.length > 1 && isWide);
  stage.classList.toggle("side-by-side", pages.length > 1 && !isWide);
  renderIfChanged(stage, [record, ...previews], () =>
    pages.map((page, index) => createFigure(page, previews[index], record, pages.length > 1 && ["before", "after"][index])),
  );
}

export function renderSelection(box, size) {
  getElement("stage").querySelector(".selection")?.remove();
  if (box) getElement("stage").querySelector(".frame")?.append(createBox({ box, class: "box selection" }, size));
}

function createFigure(page, preview, record, side) {
  if (!preview) return createElement("div", { class: "spinner" });
  const { url, width, height } = preview;
  const { keyFrame } = page;
  const measuredOverlays = !record ? [] : side ? getChangeOverlays(record.measured, side) : getOverlays(record.measured);
  const overlays = keyFrame ? [{ box: keyFrame.box, "data-kind": "key-frame" }] : measuredOverlays;
  const label = keyFrame ? `${page.item.file.name} · ${translate("seconds", keyFrame.seconds.toFixed(1))}` : formatPageLabel(page);
  return createElement(
    "figure",
    { style: { "--width": `${width}px`, "--ratio": width / height } },
    createElement("figcaption", {}, side && createElement("b", {}, translate(side)), `${label} · ${width} × ${height}`),
    createElement(
      "div",
      { class: "frame" },
      createElement("img", { src: url, alt: page.item.file.name, width, height }),
      overlays.filter(({ box }) => box).map((overlay) => createBox(overlay, preview)),
    ),
  );
}

/** Containers come first, so that the boxes inside them receive pointer events. */
function getOverlays({ lines, codes, elements, annotations, charts, graphs, timeline }) {
  const firstFrameLines = lines.slice(0, timeline[0]?.added.length);
  const createOverlays = (kind, entries, getTitle) =>
    entries.map((entry, index) => ({ box: entry.box, title: getTitle(entry), "data-kind": kind, "data-key": `${kind}-${index}` }));
  return [
    ...createOverlays("chart", charts, (chart) => chart.title),
    ...createOverlays("graph", graphs, () => undefined),
    ...createOverlays("node", graphs.flatMap((graph) => graph.nodes), (node) => node.label),
    ...createOverlays("annotation", annotations, (annotation) => annotation.text),
    ...createOverlays("element", elements, formatElement),
    ...[...firstFrameLines, ...codes].map(({ box, text, confidence, format }) => ({
      box,
      title: text,
      "data-kind": format ? "code" : confidence < LOW_CONFIDENCE ? "uncertain" : "line",
      onclick: () => copyText(text),
    })),
  ];
}

function getChangeOverlays({ changes }, side) {
  return changes.map((change, index) => ({
    box: change[`${side}_box`],
    title: change[side],
    "data-kind": change.kind,
    "data-key": `change-${index}`,
    "data-number": index + 1,
  }));
}

function createBox({ box: [left, top, right, bottom], ...attributes }, { width, height }) {
  const toPercent = (pixels, total) => `${(100 * pixels) / total}%`;
  const style = {
    left: toPercent(left, width),
    top: toPercent(top, height),
    width: toPercent(right - left, width),
    height: toPercent(bottom - top, height),
  };
  return createElement("div", { class: "box", style, ...attributes });
}
