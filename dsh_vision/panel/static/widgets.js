// Building blocks of the result pane.

import { createElement, getElement } from "./dom.js";

/** Returns a falsy value if `body` is falsy or an empty array. `actions` are buttons beside the title. */
export function createSection(title, body, actions = []) {
  if (!body || body.length === 0) return null;
  const heading = createElement("div", { class: "section-heading" }, createElement("h3", {}, title), actions);
  return createElement("section", {}, heading, body);
}

export function createList(items, className) {
  return items.length > 0 && createElement("ul", { class: className }, items.map((item) => createElement("li", {}, item)));
}

export function createText(tag, text, className) {
  return text && createElement(tag, { class: className }, text);
}

export function createSwatch(color) {
  return createElement("i", { class: "swatch", style: { "background-color": color } });
}

/** Returns event attributes that highlight the stage's boxes with `data-key` equal to `key` on hover or focus. */
export function linkToOverlay(key) {
  function highlightBoxes(activeKey) {
    for (const box of getElement("stage").querySelectorAll("[data-key]")) {
      box.classList.toggle("highlighted", box.dataset.key === activeKey);
    }
  }
  const [activate, deactivate] = [() => highlightBoxes(key), () => highlightBoxes(null)];
  return { onpointerenter: activate, onfocus: activate, onpointerleave: deactivate, onblur: deactivate };
}

/** A list row that highlights its boxes, and scrolls to them when it is clicked. */
export function createOverlayButton(key, attributes, ...children) {
  const onclick = () => getElement("stage").querySelector(`[data-key="${key}"]`)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  return createElement("button", { ...attributes, ...linkToOverlay(key), onclick }, ...children);
}
