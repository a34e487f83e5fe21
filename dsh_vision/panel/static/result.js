// The result pane: a vision model's answer, followed by the measurements of the displayed view.

import { createCopyButton } from "./clipboard.js";
import { createElement } from "./dom.js";
import { formatPageLabel, translate } from "./i18n.js";
import { createSceneSections } from "./scene.js";
import { createTable } from "./tables.js";
import { createList, createOverlayButton, createSection, createSwatch, createText } from "./widgets.js";

const TABLE_BLOCK = /((?:^.*\t.*(?:\n|$)){2,})/m; // two or more consecutive lines with tab-separated cells
const TEXT_CHANGE_KINDS = ["text", "added", "removed"];

export function formatProvenance({ channel, model, escalated, cache_hit: isCacheHit, elapsedMs }) {
  const source = channel === "local" ? translate("measuredLocally") : translate("answeredBy", model || channel);
  const duration = elapsedMs < 1000 ? `${elapsedMs} ms` : elapsedMs && `${(elapsedMs / 1000).toFixed(1)} s`;
  return [source, escalated && translate("escalated"), isCacheHit ? translate("cached") : duration].filter(Boolean).join(" · ");
}

/** `measured` and `answered` are records. Either can be undefined. */
export function createResultSections(measured, answered) {
  const primary = answered ?? measured;
  return [
    primary && primary.channel !== "local" && createModelSections(primary),
    measured && createMeasuredSections(measured),
    primary && createSection(translate("uncertainty"), createList(primary.base_evidence.uncertainty, "warnings")),
  ];
}

/** One row for each compared pair. `rows` are `{view, verdict, changeCount, isDisplayed}`. */
export function createVerdictList(rows, onSelect) {
  return rows.map(({ view, verdict, changeCount, isDisplayed }) =>
    createElement(
      "button",
      { class: "entry pair", "aria-current": isDisplayed, onclick: () => onSelect(view) },
      createText("span", view.pages.map(formatPageLabel).join(" → ")),
      createElement(
        "span",
        { class: "badge", "data-state": verdict },
        verdict === "different" ? translate("changes", changeCount) : translate(`verdict.${verdict}`),
      ),
    ),
  );
}

function createModelSections({ prompt, query_answer: answer, model_text: modelText, base_evidence: evidence }) {
  return [
    createSection(prompt || translate("answer"), createText("p", answer, "answer")),
    evidence.summary !== answer && createSection(translate("summary"), createText("p", evidence.summary)),
    createSection(translate("modelText"), createTranscript(modelText)),
    ["entities", "relations", "layout"].map((field) => createSection(translate(field), createList(evidence[field]))),
  ];
}

function createMeasuredSections({ mode, channel, measured, base_evidence: evidence }) {
  const colors = measured.colors.map(({ hex, share }) => createElement("span", {}, createSwatch(hex), `${hex} ${Math.round(share * 100)}%`));
  const hasSummary = channel === "local" && (mode === "glance" || (mode === "region" && !evidence.ocr));
  return [
    hasSummary && createSection(translate("summary"), createText("p", evidence.summary)),
    mode === "compare" && createChangeSection(measured),
    createSceneSections(measured),
    createSection(translate("transcript"), createTranscript(evidence.ocr), mode === "ocr" && channel === "local" ? [] : [createCopyButton(() => evidence.ocr)]),
    createSection(translate("codes"), createList(measured.codes.map((code) => `${code.format}: ${code.text}`))),
    createSection(translate("colors"), colors.length > 0 && createElement("p", { class: "colors" }, colors)),
  ];
}

function createTranscript(text) {
  const blocks = text.split(TABLE_BLOCK).map((block, index) => {
    const lines = block.replace(/^\n+|\n+$/g, "").split("\n");
    if (index % 2) return createTable(lines.map((line) => line.split("\t")));
    return block.trim() && createElement("pre", {}, lines.map(createTranscriptLine));
  });
  return text && createElement("div", { class: "transcript" }, blocks);
}

/** A long line wraps with a hanging indent below its own indentation, which keeps the structure of code visible. */
function createTranscriptLine(line) {
  return createElement("span", { style: { "--indent": `${line.length - line.trimStart().length}ch` } }, `${line}\n`);
}

function createChangeSection({ verdict, changes }) {
  const rows = changes.map(({ kind, before, after, how, label }, index) =>
    createOverlayButton(
      `change-${index}`,
      { class: "change", "data-kind": kind },
      createText("span", `${index + 1}`, "number"),
      createElement("small", {}, createText("b", translate(`change.${kind}`)), [label, how].filter(Boolean).join(" · ")),
      TEXT_CHANGE_KINDS.includes(kind) ? [createText("del", before), createText("ins", after)] : createText("code", after || before),
    ),
  );
  return [
    verdict && verdict !== "different" && createText("p", translate(verdict), "answer"),
    createSection(translate("changes", rows.length), rows),
  ];
}
