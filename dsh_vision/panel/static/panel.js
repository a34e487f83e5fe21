// Entry point: binds the page's controls to state changes.

import { fetchJson } from "./api.js";
import { copyText } from "./clipboard.js";
import { getElement, renderIfChanged, scrollToElement } from "./dom.js";
import { loadMoreHistory, refreshHistory } from "./history.js";
import { formatPageLabel, toggleLanguage, translate, translatePage } from "./i18n.js";
import { applyArrowKey, parseBox, trackDrag } from "./region.js";
import { renderPage } from "./render.js";
import { addFiles, cancelRequests, clearItems, handleInputChange, replaceItems, reportError, runQuestion } from "./requests.js";
import { renderSelection } from "./stage.js";
import {
  fields,
  getDisplayedPages,
  getDisplayedResult,
  getMode,
  getPageViews,
  getRegionText,
  getSelectedItem,
  state,
  stateEvents,
} from "./state.js";

const REGION_DEBOUNCE_MS = 400;
const CHANNEL_POLL_INTERVAL_MS = 3000;
const ELAPSED_TIME_INTERVAL_MS = 500;

const parentOrigin = window.parent !== window && new URLSearchParams(location.search).get("embed");
const stage = getElement("stage");

function bindClick(id, handler) {
  getElement(id).addEventListener("click", handler);
}

function submitQuestion() {
  runQuestion();
  if (!getElement("error").firstChild) scrollToElement(getElement("status-bar"));
}

/** Returns the selected item's preview, which has its `width` and `height`, once it has loaded. */
function getSelectedPreview() {
  return getSelectedItem()?.previews.get(getSelectedItem().page);
}

// Files

addEventListener("paste", (event) => {
  const { files, types } = event.clipboardData;
  // Office applications put an image of the selection on the clipboard together with its text.
  const isTextPaste = event.target.matches?.("input, textarea") && types.includes("text/html") && types.includes("text/plain");
  if (files.length === 0 || isTextPaste) return;
  event.preventDefault();
  addFiles([...files]);
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") addFiles([...event.dataTransfer.files]);
  });
}
for (const id of ["choose", "add"]) bindClick(id, () => getElement("files").click());
getElement("files").addEventListener("change", ({ target }) => {
  addFiles([...target.files]);
  target.value = "";
});
bindClick("move-earlier", () => {
  const index = state.selectedIndex--;
  replaceItems(state.items.toSpliced(index - 1, 2, state.items[index], state.items[index - 1]));
  handleInputChange();
});
bindClick("remove", () => {
  replaceItems(state.items.toSpliced(state.selectedIndex, 1));
  handleInputChange();
  if (state.items.length === 0) getElement("choose").focus();
});
bindClick("clear", () => {
  clearItems();
  fields.prompt.value = fields.region.value = "";
  handleInputChange();
  getElement("choose").focus();
});

// Pages

function showPage(page) {
  for (const { item } of getDisplayedPages()) item.page = Math.min(page, item.pageCount);
  handleInputChange();
}

getElement("page").addEventListener("input", ({ target }) => target.value && target.validity.valid && showPage(target.valueAsNumber));
getElement("page").addEventListener("blur", ({ target }) => (target.value = getSelectedItem()?.page ?? 1));
bindClick("previous-page", () => showPage(getSelectedItem().page - 1));
bindClick("next-page", () => showPage(getSelectedItem().page + 1));
bindClick("all-pages", () => {
  const views = getPageViews();
  const responses = views.map(({ key }) => state.measurements.get(key)?.response);
  if (getMode() === "ocr" && responses.every(Boolean)) {
    return copyText(views.map(({ pages }, index) => `==> ${formatPageLabel(pages[0])} <==\n${responses[index].text}`).join("\n\n"));
  }
  for (const { key } of views) if (state.measurements.get(key)?.error) state.measurements.delete(key);
  state.includesAllPages = true;
  handleInputChange();
});

// Region

let regionTimer;

function setRegion(text) {
  getSelectedItem()?.regions.set(getSelectedItem().page, text);
}

/** Shows the new region without the old result, and measures it once the input pauses. */
function editRegion(text) {
  setRegion(text);
  renderPage();
  clearTimeout(regionTimer);
  regionTimer = setTimeout(handleInputChange, REGION_DEBOUNCE_MS);
}

stage.addEventListener("pointerdown", (event) => {
  const size = getSelectedPreview();
  if (getMode() === "compare" || !size || event.button !== 0 || !event.target.closest(".frame")) return;
  trackDrag(event, size, {
    getBounds: () => stage.querySelector(".frame").getBoundingClientRect(),
    onMove(box) {
      stage.classList.add("dragging");
      renderSelection(box, size);
    },
    onEnd(box) {
      stage.classList.remove("dragging");
      if (!box) return renderPage();
      fields.mode.value = "region";
      setRegion(box.join(","));
      handleInputChange();
    },
  });
});
stage.addEventListener("keydown", (event) => {
  const size = getSelectedPreview();
  if (getMode() !== "region" || !size) return;
  if (event.key === "Enter" && !event.ctrlKey && !event.metaKey) submitQuestion();
  const box = applyArrowKey(parseBox(getRegionText(getSelectedItem()), size), event, size);
  if (!box) return;
  event.preventDefault();
  editRegion(box.join(","));
});
fields.region.addEventListener("input", () => editRegion(fields.region.value));

// Question and result

getElement("question-form").addEventListener("submit", (event) => {
  event.preventDefault();
  submitQuestion();
});
getElement("modes").addEventListener("change", () => {
  state.includesAllPages = false;
  handleInputChange();
});
for (const field of [fields.prompt, fields.channel]) field.addEventListener("input", renderPage);
bindClick("cancel", () => {
  clearTimeout(regionTimer);
  cancelRequests();
});
bindClick("copy", () => {
  const { answered, measured } = getDisplayedResult();
  return copyText((answered ?? measured).text);
});
addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submitQuestion();
  else if (event.key === "/" && !event.target.matches("input:not([type=radio]), textarea")) getElement("search").focus();
  else if (event.key === "Escape" && parentOrigin && !event.isComposing) getElement("close").click();
  else return;
  event.preventDefault();
});

/** Also detects that the server has stopped, restarted or recovered. */
async function refreshChannels() {
  try {
    const names = await fetchJson("channels");
    const selectedName = fields.channel.value;
    renderIfChanged(fields.channel, names, () => [
      ["auto", "local"].map((name) => new Option(translate(name), name)),
      names.map((name) => new Option(name)),
    ]);
    // If the selected channel was removed, `auto` could send the images to a service that the user did not choose.
    fields.channel.value = ["auto", ...names].includes(selectedName) ? selectedName : "local";
    state.connectionError = null;
  } catch (error) {
    state.connectionError = error;
  }
  renderPage();
}

// Page

getElement("boxes").addEventListener("change", ({ target }) => stage.classList.toggle("no-boxes", !target.checked));
getElement("zoom").addEventListener("change", ({ target }) => stage.classList.toggle("zoomed", target.checked));
getElement("search").addEventListener("input", refreshHistory);
bindClick("more-history", loadMoreHistory);
bindClick("close", () => window.parent.postMessage("dshv:close", parentOrigin));
bindClick("language", () => {
  toggleLanguage();
  translatePage();
  renderPage();
  refreshChannels();
});
bindClick("theme", () => {
  const theme = localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  document.documentElement.dataset.theme = localStorage.theme = theme === "dark" ? "light" : "dark";
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  reportError(event.reason);
});
addEventListener("resize", renderPage);
addEventListener("focus", () => Promise.all([refreshChannels(), refreshHistory()]));
stateEvents.addEventListener("change", renderPage);
stateEvents.addEventListener("record", refreshHistory);
setInterval(() => document.hidden || refreshChannels(), CHANNEL_POLL_INTERVAL_MS);
setInterval(() => state.question && renderPage(), ELAPSED_TIME_INTERVAL_MS);

document.documentElement.dataset.theme = localStorage.theme ?? "";
getElement("close").hidden = !parentOrigin;
translatePage();
renderPage();
refreshChannels();
refreshHistory();
