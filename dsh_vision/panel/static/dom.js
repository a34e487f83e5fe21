// DOM helpers. Strings become text nodes and are never parsed, so text from an image cannot inject markup.

export const getElement = (id) => document.getElementById(id);

/** `on*` attributes are event listeners, and `style` is an object. Falsy children are skipped. */
export function createElement(tag, { style = {}, ...attributes }, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const renderedDependencies = new WeakMap();

/** Replaces the children of `parent` only if `dependencies` or the language changed, to preserve focus and scroll. */
export function renderIfChanged(parent, dependencies, createChildren) {
  const next = [document.documentElement.lang, ...dependencies];
  const previous = renderedDependencies.get(parent);
  if (previous?.length === next.length && next.every((value, index) => value === previous[index])) return;
  renderedDependencies.set(parent, next);
  parent.replaceChildren(...createChildren().flat(Infinity).filter(Boolean));
}

/** In the single-column layout, scrolls `element` to the top of the viewport. Wider layouts do not scroll. */
export function scrollToElement(element, block = "start") {
  if (matchMedia("(width < 720px)").matches) element.scrollIntoView({ block });
}
