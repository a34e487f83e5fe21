// Request scheduling. Local measurement starts automatically; only Run sends anything to a vision model.

import { createItem, createStoredItem, fetchJson, fetchPreview, fetchVision } from "./api.js";
import { PanelError } from "./errors.js";
import {
  MAX_ITEMS,
  createView,
  fields,
  getCurrentPage,
  getDisplayedView,
  getMissingInput,
  getQuestionView,
  getScheduledViews,
  getSelectedItem,
  getStagePages,
  notifyChange,
  state,
  stateEvents,
} from "./state.js";

let lastAddition = Promise.resolve(); // keeps items in the order in which they were added

export function reportError(error) {
  if (error.name === "AbortError") return;
  state.errors = [...state.errors, error];
  notifyChange();
}

/** Call after any change to the items, selection, page, mode or region. */
export function handleInputChange() {
  Object.assign(state, { errors: [], isCancelled: false, detachedResponse: null });
  if (state.question?.view.pages.some(({ item }) => !state.items.includes(item))) cancelQuestion();
  loadDisplayedPreviews();
  scheduleMeasurement();
}

export function showKeyFrame(index) {
  if (!getSelectedItem()) return;
  getSelectedItem().keyFrameIndex = index;
  loadDisplayedPreviews();
  notifyChange();
}

export function cancelRequests() {
  for (const load of state.loads) load.controller.abort();
  state.loads.clear();
  state.measurement?.controller.abort();
  cancelQuestion();
  Object.assign(state, { measurement: null, isCancelled: true, includesAllPages: false });
  notifyChange();
}

export function replaceItems(items) {
  for (const item of state.items.filter((item) => !items.includes(item))) {
    for (const preview of item.previews.values()) URL.revokeObjectURL(preview.url);
  }
  state.items = items;
  state.selectedIndex = Math.max(0, Math.min(state.selectedIndex, items.length - 1));
}

export function clearItems() {
  cancelRequests();
  replaceItems([]);
  state.measurements.clear();
  state.answers.clear();
}

export async function addFiles(files) {
  const previousAddition = lastAddition;
  lastAddition = trackLoad({ names: files.map((file) => file.name) }, async (signal) => {
    const outcomes = await Promise.allSettled(files.map((file) => createItem(file, signal)));
    await previousAddition;
    signal.throwIfAborted();
    const errors = outcomes.flatMap(({ reason }) => reason ?? []);
    const items = [...state.items, ...outcomes.flatMap(({ value }) => value ?? [])];
    if (items.length > MAX_ITEMS) errors.push(new PanelError("too_many_images", { parameter: MAX_ITEMS }));
    if (Math.min(items.length, MAX_ITEMS) > state.items.length) {
      Object.assign(state, { selectedIndex: state.items.length, items: items.slice(0, MAX_ITEMS), includesAllPages: false });
      if (getSelectedItem().isRecording && fields.mode.value === "ocr") fields.mode.value = "glance"; // Read has one frame
      handleInputChange();
    }
    state.errors = errors;
  });
  return lastAddition;
}

/** Replaces the items with the images of a stored record, and restores its request into the form. */
export function openRecord(id, name) {
  cancelRequests();
  return trackLoad({ names: [name] }, async (signal) => {
    const response = await fetchJson(`records/${encodeURIComponent(id)}`, signal);
    const [record] = response.records;
    // A record lists a document once for each page. The tray shows it once, at the first of those pages.
    const isFirstPage = (image) => image.page === record.images.find(({ sha256 }) => sha256 === image.sha256).page;
    const images = record.images.filter(isFirstPage).slice(0, MAX_ITEMS);
    const outcomes = await Promise.allSettled(images.map((image) => createStoredItem(image, signal)));
    signal.throwIfAborted();
    const errors = outcomes.flatMap(({ reason }) => reason ?? []);

    replaceItems(errors.length > 0 ? [] : outcomes.map(({ value }) => value));
    state.selectedIndex = 0;
    for (const field of ["mode", "prompt", "detail"]) fields[field].value = record[field];
    state.items[0]?.regions.set(state.items[0].page, record.region ?? "");
    if (state.items.length > 0) storeAnswer(state.items.map(getCurrentPage), record.mode, response);
    const view = getDisplayedView();
    if (view?.pages.length === record.images.length) state.measurements.set(view.key, { response });
    handleInputChange();
    Object.assign(state, { errors, detachedResponse: view ? null : response });
  });
}

export async function runQuestion() {
  const missingInput = getMissingInput();
  state.errors = missingInput ? [new PanelError(missingInput)] : [];
  if (missingInput) return notifyChange();

  const [view, displayedView] = [getQuestionView(), getDisplayedView()];
  const options = { prompt: fields.prompt.value.trim(), detail: fields.detail.value, channel: fields.channel.value };
  if (state.measurements.get(displayedView.key)?.error) state.measurements.delete(displayedView.key);
  cancelQuestion();
  state.answers.delete(displayedView.key);
  state.isCancelled = false;
  scheduleMeasurement();
  const usesModel = options.prompt || options.detail === "deep" || view.mode === "glance" || !["auto", "local"].includes(options.channel);
  if (!usesModel) return;

  const question = (state.question = { view, controller: new AbortController(), startTime: performance.now() });
  notifyChange();
  try {
    await state.measurement?.promise; // the question then reuses its stored result
    const response = await fetchVision(view, options, question.controller.signal);
    storeAnswer(view.pages, displayedView.mode, response, view);
    stateEvents.dispatchEvent(new Event("record"));
  } catch (error) {
    reportError(error);
  } finally {
    if (state.question === question) state.question = null;
    notifyChange();
  }
}

/** Associates `response` with every view in `mode` that shows some of `pages`. */
function storeAnswer(pages, mode, response, requestView) {
  const size = mode === "compare" ? 2 : 1;
  // The region may have been edited since the request was sent, so the request's own key takes precedence.
  const views =
    requestView?.pages.length === size
      ? [requestView]
      : pages.slice(size - 1).map((_, index) => createView(pages.slice(index, index + size), mode));
  for (const view of views) state.answers.set(view.key, { response });
}

function cancelQuestion() {
  state.question?.controller.abort();
  state.question = null;
}

/** Measures the scheduled views one at a time. A request whose view is no longer scheduled is aborted. */
export function scheduleMeasurement() {
  const views = state.isCancelled ? [] : getScheduledViews();
  if (state.measurement && !views.some(({ key }) => key === state.measurement.view.key)) {
    state.measurement.controller.abort();
    state.measurement = null;
  }
  const view = views.find(({ key }) => !state.measurements.has(key));
  if (view && !state.measurement) {
    const controller = new AbortController();
    state.measurement = { view, controller, promise: measureView(view, controller.signal) };
  }
  notifyChange();
}

async function measureView(view, signal) {
  // Without a question, `ocr` on the auto channel sends nothing unless the user has set `escalate_weak_text`.
  const channel = view.mode === "ocr" && fields.channel.value === "auto" ? "auto" : "local";
  const result = await fetchVision(view, { channel }, signal).then((response) => ({ response }), (error) => ({ error }));
  if (signal.aborted) return;
  state.measurements.set(view.key, result);
  state.measurement = null;
  stateEvents.dispatchEvent(new Event("record"));
  scheduleMeasurement();
}

function loadDisplayedPreviews() {
  const missingPages = getStagePages().filter(({ item, page }) => !item.previews.has(page));
  for (const load of state.loads) if (load.isPreview) load.controller.abort();
  for (const { item, page } of missingPages) {
    trackLoad({ names: [item.file.name], isPreview: true }, async (signal) => {
      item.previews.set(page, await fetchPreview(item, page, signal));
    });
  }
}

/** Runs `task(signal)`, and lists it in `state.loads` meanwhile, for the progress indicator and Cancel. */
async function trackLoad(description, task) {
  const load = { ...description, controller: new AbortController() };
  state.loads.add(load);
  notifyChange();
  await task(load.controller.signal).catch(reportError);
  state.loads.delete(load);
  notifyChange();
}
