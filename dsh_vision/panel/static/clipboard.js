// Copying to the clipboard, with a confirmation.

import { createElement, getElement } from "./dom.js";
import { translate } from "./i18n.js";

const TOAST_DURATION_MS = 1200;

let toastTimer;

export async function copyText(text) {
  await navigator.clipboard.writeText(text);
  getElement("toast").textContent = translate("copied");
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (getElement("toast").textContent = ""), TOAST_DURATION_MS);
}

/** `format` names what `getText` returns, such as "CSV". Omit it for plain text. */
export function createCopyButton(getText, format) {
  const attributes = { class: "small quiet", onclick: () => copyText(getText()) };
  if (!format) return createElement("button", attributes, translate("copy"));
  const label = translate("copyAs", format);
  return createElement("button", { ...attributes, "aria-label": label, title: label }, label);
}
