// Tables, and their export formats. `rows` is an array of arrays of strings, with the header first.

import { createCopyButton } from "./clipboard.js";
import { createElement } from "./dom.js";

const NUMBER = /^[+\-−]?[$€£¥]?\d[\d,.]*\s?[%kKMB]?$/;
const FORMULA_PREFIX = /^[=+\-@]./;

export function createTable(rows) {
  const columnCount = Math.max(...rows.map((row) => row.length));
  const paddedRows = rows.map((row) => Array.from({ length: columnCount }, (_, index) => row[index] ?? ""));
  const isNumeric = paddedRows[0].map((_, index) => paddedRows.slice(1).every((row) => !row[index] || NUMBER.test(row[index])));
  const createRow = (row) =>
    createElement("tr", {}, row.map((cell, index) => createElement("td", { class: isNumeric[index] ? "numeric" : undefined }, cell)));
  return createElement(
    "div",
    { class: "table" },
    createElement("div", { class: "table-scroller" }, createElement("table", {}, paddedRows.map(createRow))),
    createElement(
      "div",
      { class: "actions" },
      createCopyButton(() => formatMarkdown(paddedRows), "Markdown"),
      createCopyButton(() => formatCsv(paddedRows), "CSV"),
    ),
  );
}

function formatMarkdown([header, ...body]) {
  const formatRow = (row) => `| ${row.map((cell) => cell.replace(/[\\`*_[\]<>|&~]/g, "\\$&")).join(" | ")} |`;
  return [header, header.map(() => "---"), ...body].map(formatRow).join("\n");
}

function formatCsv(rows) {
  return rows.map((row) => row.map(formatCsvField).join(",")).join("\n");
}

/** A leading apostrophe stops a spreadsheet from evaluating text from an image as a formula. */
function formatCsvField(cell) {
  const text = FORMULA_PREFIX.test(cell) && !NUMBER.test(cell) ? `'${cell}` : cell;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
