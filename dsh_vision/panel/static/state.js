// The panel's state, and the views that are derived from it.
//
// A view is the input of one request: `{key, mode, region, pages: [{item, page}]}`. Results are stored by view key,
// so the displayed result always belongs to the displayed image, page and region.

import { getElement } from "./dom.js";

export const MAX_ITEMS = 8;

export const fields = getElement("question-form").elements;

export const state = {
  items: [],
  selectedIndex: 0,
  includesAllPages: false, // measure every page of the displayed document, not only the displayed page
  measurements: new Map(), // view key -> `{response}` or `{error}`, from the local channel
  answers: new Map(), // view key -> `{response}`, from Run or the history
  detachedResponse: null, // a stored record whose image is gone
  errors: [],
  connectionError: null,
  // Requests in flight, each with an AbortController
  loads: new Set(),
  measurement: null,
  question: null,
  isCancelled: false,
};

export const stateEvents = new EventTarget();
export const notifyChange = () => stateEvents.dispatchEvent(new Event("change"));

export const getMode = () => fields.mode.value;
export const getSelectedItem = () => state.items[state.selectedIndex];
export const getCurrentPage = (item) => ({ item, page: item.page });
export const getRegionText = (item) => item?.regions.get(item.page) ?? "";

export function createView(pages, mode = getMode()) {
  const region = mode === "region" ? (pages[0].item.regions.get(pages[0].page) ?? "").trim() : undefined;
  return { mode, region, pages, key: JSON.stringify([mode, region, pages.map(({ item, page }) => [item.id, page])]) };
}

/** In compare mode, the selected item is shown with its predecessor, or with its successor if it is the first. */
export function getDisplayedPages() {
  const isPair = getMode() === "compare" && state.items.length > 1;
  const start = isPair ? Math.max(0, state.selectedIndex - 1) : state.selectedIndex;
  return state.items.slice(start, start + (isPair ? 2 : 1)).map(getCurrentPage);
}

/** Like `getDisplayedPages`, but with the frame of the timeline's selected entry, which is returned as `keyFrame`. */
export function getStagePages() {
  const timeline = getDisplayedResult().measured?.records[0].measured.timeline;
  return getDisplayedPages().map(({ item, page }) => {
    const keyFrame = item.keyFrameIndex > 0 && timeline?.[item.keyFrameIndex];
    return keyFrame ? { item, page: keyFrame.frame + 1, keyFrame } : { item, page };
  });
}

/** Returns the translation key of the input that the mode still needs, or null. */
export function getMissingInput() {
  if (state.items.length === 0) return "needImage";
  if (getMode() === "compare" && state.items.length < 2) return "needTwoImages";
  return getMode() === "region" && !getRegionText(getSelectedItem()).trim() ? "needRegion" : null;
}

export function getDisplayedView() {
  return getMissingInput() ? null : createView(getDisplayedPages());
}

/** One view for each item, or for each adjacent pair in compare mode. */
export function getItemViews() {
  const pages = state.items.map(getCurrentPage);
  if (getMode() === "compare") return pages.slice(1).map((page, index) => createView([pages[index], page]));
  return getMode() === "ocr" ? pages.map((page) => createView([page])) : [];
}

/** One view for each page of the displayed document, or for each page that both compared documents have. */
export function getPageViews() {
  const items = getDisplayedPages().map(({ item }) => item);
  if (getMissingInput() || !["ocr", "compare"].includes(getMode())) return [];
  const length = Math.min(...items.map((item) => item.pageCount));
  return length > 1 ? Array.from({ length }, (_, index) => createView(items.map((item) => ({ item, page: index + 1 })))) : [];
}

/** The pages that were on screen, and were left before their result arrived. A page has a preview once it was shown. */
function getUnfinishedPageViews() {
  if (getMode() !== "ocr") return [];
  return getPageViews().filter(({ key, pages: [{ item, page }] }) => item.previews.has(page) && !state.measurements.has(key));
}

/** The views that are measured without Run, the displayed one first. */
export function getScheduledViews() {
  const pageViews = state.includesAllPages ? getPageViews() : getUnfinishedPageViews();
  const views = [getDisplayedView(), ...getItemViews(), ...pageViews];
  return [...new Map(views.filter(Boolean).map((view) => [view.key, view])).values()];
}

/** What Run sends. A question in Read or Glance covers the current page of every item, in one request. */
export function getQuestionView() {
  const coversAllItems = fields.prompt.value.trim() && state.items.length > 1 && ["ocr", "glance"].includes(getMode());
  return coversAllItems ? createView(state.items.map(getCurrentPage), "glance") : getDisplayedView();
}

/** Returns `{measured, answered, error}` for the displayed view. The first two are responses, and may be the same. */
export function getDisplayedResult() {
  if (state.detachedResponse) return { measured: state.detachedResponse, answered: state.detachedResponse };
  const view = getDisplayedView();
  const { response: measured, error } = state.measurements.get(view?.key) ?? {};
  const answered = state.answers.get(view?.key)?.response;
  const isSameInput = answered?.records[0].images.length === view?.pages.length && answered?.mode === view?.mode;
  return { measured: (isSameInput && answered) || measured, answered, error };
}
