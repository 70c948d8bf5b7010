// The controls and helpers that all editors share.
//
// An editor is {highlights(work, segment), panel(work), labels(work)}: what to mark in the text, the
// controls under it, and the fields that `train` reads as the answer.

import { button, el, percent } from "./dom.js";
import { reveal } from "./graph.js";
import { slice } from "./offsets.js";
import { change, openNextUnchecked, session } from "./session.js";

/** Return the open input's texts, with their fields' names, in the order that `segment` counts. */
export const segments = (item = session.item) =>
  session.about.fields
    .filter((field) => !session.about.roles.includes(field))
    .flatMap((field) => [item.input[field]].flat().map((text) => ({ field, text })));

export const wordsOf = (mark) => slice(segments()[mark.segment].text, mark);

export const STATUSES = ["negated", "uncertain", "hypothetical", "historical", "other_person"];

export function tagged(mark, words) {
  const { node, confidence } = mark;
  const holding = STATUSES.filter((name) => mark.statuses?.[name]);
  const shown = [...holding.map((name) => name.replace("_", " ")), node?.id ?? mark.label, percent(confidence)];
  const isUnaffirmed = holding.some((name) => name !== "historical");
  const title = `${words}: ${[node?.name, ...shown].filter(Boolean).join(", ")}`;
  return { start: mark.start, end: mark.end, tag: shown.filter(Boolean).join(" · "), title, isUnaffirmed };
}

/** Return the graph's mentions as highlights, for tasks in which they are not the answer. */
export const mentions = (work, segment) =>
  work.marks
    .filter((mark) => mark.segment === segment)
    .map((mark) => ({ ...tagged(mark, wordsOf(mark)), look: "mention", onPick: () => reveal(mark.node) }));

export function acceptButton(isPossible) {
  function accept() {
    change(() => true);
    openNextUnchecked();
  }
  return button("Accept", accept, { key: "a", class: "main", disabled: !isPossible });
}

/** Make a button that keeps the text selection when it is pressed. */
export const selectionButton = (label, onclick, key) =>
  button(label, onclick, { key, onmousedown: (event) => event.preventDefault() });

export const verdict = (...content) => el("p", { class: "verdict" }, ...content);
