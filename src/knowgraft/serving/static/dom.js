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

/** Replace an element's content. The focus passes to the new control with the same `data-focus`. */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.focus;
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) content.append(child);
  element.replaceChildren(content);
  if (focused) element.querySelector(`[data-focus="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

/** Make a button. `key` is its shortcut. Only one that `repeats` answers a held key or a double click. */
export function button(label, onclick, { key, repeats, ...attributes } = {}) {
  const hint = key && el("kbd", { "aria-hidden": "true" }, key);
  const keyed = { "data-key": key, "data-focus": key, "aria-keyshortcuts": key, "data-repeats": repeats };
  return el("button", { type: "button", onclick, ...keyed, ...attributes }, label, hint);
}

/** Make a button that opens the file chooser, and calls `onFile` with the file. */
export function fileButton(label, onFile) {
  function onchange({ target }) {
    const [file] = target.files;
    target.value = ""; // so that the same file can be chosen again
    if (file) onFile(file);
  }
  return el("label", { class: "button" }, label, el("input", { type: "file", class: "unseen", onchange }));
}

export const muted = (...children) => el("span", { class: "muted" }, ...children);
export const row = (...children) => el("div", { class: "row" }, ...children);
export const warning = (...children) => el("p", { class: "warning" }, ...children);
export const percent = (share) => (share == null ? "" : `${Math.round(100 * share)}%`);
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function shorten(text, limit) {
  const letters = [
    ...text
      .trimStart()
      .slice(0, 4 * limit)
      .trim()
      .replace(/\s+/g, " "),
  ];
  return letters.length > limit ? `${letters.slice(0, limit).join("")}…` : letters.join("");
}
