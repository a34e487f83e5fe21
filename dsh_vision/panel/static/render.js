// Renders the whole page from the state.

import { createElement, getElement, renderIfChanged, scrollToElement } from "./dom.js";
import { createErrorElement, getChannelError } from "./errors.js";
import { renderHistory } from "./history.js";
import { formatPageLabel, translate } from "./i18n.js";
import { parseBox } from "./region.js";
import { handleInputChange } from "./requests.js";
import { createResultSections, createVerdictList, formatProvenance } from "./result.js";
import { renderSelection, renderStage } from "./stage.js";
import {
  fields,
  getDisplayedPages,
  getDisplayedResult,
  getDisplayedView,
  getItemViews,
  getMissingInput,
  getMode,
  getPageViews,
  getQuestionView,
  getRegionText,
  getScheduledViews,
  getSelectedItem,
  getStagePages,
  state,
} from "./state.js";

export function renderPage() {
  const { measured, answered, error } = getDisplayedResult();
  const [measuredRecord, answeredRecord] = [measured?.records[0], answered?.records[0]];
  const primary = answered ?? measured;
  renderToolbar();
  renderTray();
  renderStage(getStagePages(), measuredRecord);
  renderRegion(measuredRecord);
  renderForm();
  renderStatus(primary);
  renderErrors([state.connectionError, ...state.errors, error, primary && getChannelError(primary)]);
  renderVerdicts();
  renderIfChanged(getElement("sections"), [measuredRecord, answeredRecord], () => createResultSections(measuredRecord, answeredRecord));
  getElement("sections").querySelectorAll(".key-frame").forEach((row, index) => {
    row.ariaCurrent = index === getSelectedItem()?.keyFrameIndex;
  });
  renderHistory(primary?.records[0].id);
}

function renderToolbar() {
  const item = getSelectedItem();
  const loadingNames = [...state.loads].flatMap((load) => load.names);
  getElement("empty").hidden = Boolean(item);
  getElement("empty").classList.toggle("loading", loadingNames.length > 0);
  getElement("empty-title").textContent = loadingNames.length > 0 ? translate("opening", loadingNames.join(", ")) : translate("paste");
  for (const id of ["toolbar", "stage", "tray"]) getElement(id).hidden = !item;
  getElement("hint").textContent = translate(`${getMode()}Help`);
  getElement("stage").dataset.mode = getMode();
  getElement("pager").hidden = !(item?.pageCount > 1);
  if (!item) return;
  const pageInput = Object.assign(getElement("page"), { max: item.pageCount });
  if (document.activeElement !== pageInput) pageInput.value = item.page;
  getElement("page-count").textContent = `/ ${item.pageCount}`;
  getElement("previous-page").disabled = item.page === 1;
  getElement("next-page").disabled = item.page === item.pageCount;
}

function renderTray() {
  const list = getElement("thumbnails");
  const pendingNames = [...state.loads].flatMap((load) => (load.isPreview ? [] : load.names));
  renderIfChanged(list, [...state.items, ...pendingNames], () => [
    state.items.map(createThumbnail),
    pendingNames.map((name) => createElement("li", { class: "pending", title: name }, createElement("div", { class: "spinner" }))),
  ]);
  const displayedItems = getDisplayedPages().map(({ item }) => item);
  list.querySelectorAll(".thumbnail").forEach((button, index) => {
    button.ariaCurrent = index === state.selectedIndex;
    button.classList.toggle("displayed", displayedItems.includes(state.items[index]));
  });
  for (const [id, key] of [["move-earlier", "moveEarlier"], ["remove", "remove"]]) {
    getElement(id).ariaLabel = getElement(id).title = translate(key, getSelectedItem()?.file.name);
  }
  getElement("move-earlier").disabled = state.selectedIndex === 0;
}

function createThumbnail({ file, previews }, index) {
  function selectItem() {
    Object.assign(state, { selectedIndex: index, includesAllPages: false });
    handleInputChange();
  }
  const image = createElement("img", { src: previews.values().next().value.url, alt: file.name });
  return createElement("li", {}, createElement("button", { class: "thumbnail", title: file.name, onclick: selectItem }, image));
}

function renderRegion(record) {
  if (getElement("stage").classList.contains("dragging")) return;
  const item = getSelectedItem();
  const size = getMode() === "region" && item?.previews.get(item.page);
  const resolvedBoxes = record?.measured.regions ?? []; // for a region that is a position or text
  renderSelection(size && (parseBox(getRegionText(item), size) ?? (resolvedBoxes.length === 1 && resolvedBoxes[0])), size);
}

function renderForm() {
  getElement("region-field").hidden = getMode() !== "region";
  if (getSelectedItem() && fields.region.value !== getRegionText(getSelectedItem())) {
    fields.region.value = getRegionText(getSelectedItem());
  }
  const view = fields.prompt.value.trim() && fields.channel.value !== "local" && getQuestionView();
  getElement("scope").textContent = view ? translate("runSends", view.pages.map(formatPageLabel).join(", ")) : "";
}

function renderStatus(response) {
  const views = getScheduledViews();
  const completedCount = views.filter(({ key }) => state.measurements.has(key)).length;
  const isBusy = state.loads.size > 0 || Boolean(state.measurement ?? state.question);
  const progress = Object.assign(getElement("progress"), { hidden: !isBusy, max: views.length || 1 });
  if (state.measurement && !state.question && views.length > 1) progress.value = completedCount;
  else progress.removeAttribute("value");
  getElement("status").textContent = formatStatus(response, completedCount, views.length);
  getElement("elapsed").textContent = state.question
    ? translate("seconds", Math.floor((performance.now() - state.question.startTime) / 1000))
    : "";
  getElement("cancel").hidden = !isBusy;
  getElement("copy").hidden = !response?.text;

  const pageViews = getPageViews();
  const isComplete = pageViews.every(({ key }) => state.measurements.get(key)?.response);
  const key = getMode() === "compare" ? "compareAllPages" : isComplete ? "copyAllPages" : "readAllPages";
  getElement("all-pages").textContent = translate(key, pageViews.length);
  // After a page has failed, the button returns and retries that page.
  const isRedundant = state.includesAllPages && key !== "copyAllPages" && (isComplete || Boolean(state.measurement));
  getElement("all-pages").hidden = pageViews.length === 0 || isRedundant;
}

function formatStatus(response, completedCount, viewCount) {
  const [load] = state.loads;
  if (state.question) return translate("asking", state.question.view.pages.map(formatPageLabel).join(", "));
  if (load) return translate("opening", load.names.join(", "));
  if (state.measurement) return viewCount > 1 ? translate("measuringBatch", completedCount + 1, viewCount) : translate("measuring");
  if (state.isCancelled) return translate("cancelled");
  if (response) return formatProvenance(response);
  return translate((state.items.length > 0 && getMissingInput()) || "idle");
}

function renderErrors(candidates) {
  const errors = [...new Map(candidates.filter(Boolean).map((error) => [error.message + error.parameter, error]))];
  const container = getElement("error");
  const previousElement = container.firstChild;
  renderIfChanged(container, errors.map(([key]) => key), () => errors.map(([, error]) => createErrorElement(error)));
  if (container.firstChild && container.firstChild !== previousElement) scrollToElement(container, "nearest");
}

function renderVerdicts() {
  const pageViews = state.includesAllPages ? getPageViews() : [];
  const views = getMode() !== "compare" ? [] : pageViews.length > 0 ? pageViews : getItemViews();
  const rows = views.map((view) => {
    const { response, error } = state.measurements.get(view.key) ?? {};
    const { verdict = error ? "failed" : "pending", changes } = response?.records[0].measured ?? {};
    return { view, verdict, changeCount: changes?.length, isDisplayed: view.key === getDisplayedView()?.key };
  });
  // A single pair needs no list, unless its verdict covers only one page of a document.
  const isListed = views.length > 1 || views[0]?.pages.some(({ item }) => item.pageCount > 1);
  const dependencies = rows.flatMap(({ view, verdict, isDisplayed }) => [view.key, verdict, isDisplayed]);
  renderIfChanged(getElement("verdicts"), dependencies, () => (isListed ? createVerdictList(rows, selectPair) : []));
}

function selectPair({ pages }) {
  for (const { item, page } of pages) item.page = page;
  state.selectedIndex = state.items.indexOf(pages[1].item);
  handleInputChange();
}
