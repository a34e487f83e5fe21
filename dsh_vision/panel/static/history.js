// The list of the project's stored records.

import { fetchJson } from "./api.js";
import { createElement, getElement, renderIfChanged, scrollToElement } from "./dom.js";
import { translate } from "./i18n.js";
import { openRecord } from "./requests.js";
import { notifyChange } from "./state.js";

const PAGE_SIZE = 50;

let rows = [];
let query = "";
let rowLimit = PAGE_SIZE;
let pendingRequest = null;

export async function refreshHistory() {
  const nextQuery = getElement("search").value.trim();
  if (nextQuery !== query) [query, rowLimit] = [nextQuery, PAGE_SIZE];
  pendingRequest?.abort();
  pendingRequest = new AbortController();
  // One extra row shows whether there is another page.
  rows = await fetchJson(`records?${new URLSearchParams({ q: query, limit: rowLimit + 1 })}`, pendingRequest.signal);
  notifyChange();
}

export function loadMoreHistory() {
  rowLimit += PAGE_SIZE;
  return refreshHistory();
}

export function renderHistory(displayedRecordId) {
  const list = getElement("history");
  renderIfChanged(list, [JSON.stringify(rows.slice(0, rowLimit))], () => rows.slice(0, rowLimit).map(createRow));
  list.querySelectorAll("button").forEach((button, index) => {
    button.ariaCurrent = rows[index].record_ids.includes(displayedRecordId);
  });
  getElement("more-history").hidden = rows.length <= rowLimit;
  getElement("no-history").textContent = rows.length > 0 ? "" : translate(query ? "noMatch" : "noHistory");
}

function createRow({ id, created_at: createdAt, mode, names, excerpt, is_unanswered: isUnanswered }) {
  async function handleClick() {
    scrollToElement(document.querySelector("main"));
    await openRecord(id, names);
    scrollToElement(document.querySelector("main"));
  }
  const badge = isUnanswered && createElement("span", { class: "badge", "data-state": "failed" }, translate("unanswered"));
  const button = createElement(
    "button",
    { onclick: handleClick },
    createElement("b", { title: names }, names),
    createElement("time", { datetime: createdAt }, formatTime(new Date(createdAt))),
    createElement("p", {}, createElement("em", {}, translate(mode)), badge, excerpt),
  );
  return createElement("li", {}, button);
}

function formatTime(date) {
  const isToday = date.toDateString() === new Date().toDateString();
  const format = isToday ? { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } : { month: "short", day: "numeric" };
  return date.toLocaleString(document.documentElement.lang, format);
}
