// Show one problem or one notice at a time.

import { button, byId, el, fill } from "./dom.js";

export function clearMessages() {
  fill(byId("problem"));
  fill(byId("notice"));
}

function show(place, lines) {
  clearMessages();
  const paragraphs = lines.filter(Boolean).map((line) => el("p", {}, line));
  fill(byId(place), el("div", {}, paragraphs), button("Close", clearMessages, { class: "quiet" }));
}

export const showProblem = (...lines) => show("problem", lines);
export const showNotice = (...lines) => show("notice", lines);
