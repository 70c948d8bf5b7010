// Helpers that build elements. Strings become text nodes, so nothing that a user wrote is read as markup.

export const byId = (id) => document.getElementById(id);

/** Make an element. Attributes such as `onclick` are listeners. False or null omits one. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  fill(element, ...children);
  return element;
}

export function fill(element, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) content.append(child);
  element.replaceChildren(content);
}

/** Make a button. `key` is its keyboard shortcut, which keys.js handles. */
export function button(label, onclick, { key, ...attributes } = {}) {
  const hint = key && el("kbd", { "aria-hidden": "true" }, key);
  const defaults = { type: "button", onclick, "data-key": key, "aria-keyshortcuts": key };
  return el("button", { ...defaults, ...attributes }, label, hint);
}

export const muted = (...children) => el("span", { class: "muted" }, ...children);
export const row = (...children) => el("div", { class: "row" }, ...children);
export const percent = (share) => (share == null ? "" : `${Math.round(100 * share)}%`);
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function shorten(text, limit) {
  const letters = [...text.slice(0, 4 * limit).trim().replace(/\s+/g, " ")];
  return letters.length > limit ? `${letters.slice(0, limit).join("")}…` : letters.join("");
}
