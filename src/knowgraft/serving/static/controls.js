// The controls and helpers that all editors share.
//
// An editor is {highlights(work, segment), panel(work, why), labels(work, item)}: what to mark in the
// text, the controls under it with the button `why`, and the fields that `train` reads as the answer.

import { button, el, percent } from "./dom.js";
import { reveal } from "./graph.js";
import { inWords, statusesOf } from "./marks.js";
import { slice } from "./offsets.js";
import { segments, session } from "./session.js";
import { change, openNextUnchecked } from "./texts.js";

export const wordsOf = (mark) => slice(segments()[mark.segment].text, mark);

/** Return a mark as a highlight. */
export function tagged(mark, words) {
  const { node, confidence, start, end } = mark;
  const statuses = statusesOf(mark);
  const stated = statuses.map(inWords);
  const name = node?.name ?? mark.label;
  const tag = [...stated, name, percent(confidence)].filter(Boolean).join(" · ");
  const title = `${words}: ${[name, node?.id, ...stated, percent(confidence)].filter(Boolean).join(", ")}`;
  return { start, end, tag, title, statuses };
}

/** Return each of a text's marks with its words, as [mark, words]. */
export function withWords(marks, segment) {
  const letters = [...segments()[segment].text];
  const wordsAt = ({ start, end }) => letters.slice(start, end).join("");
  return marks.filter((mark) => mark.segment === segment).map((mark) => [mark, wordsAt(mark)]);
}

/** Return the graph's mentions as highlights, for tasks in which they are not the answer. */
export const mentions = (work, segment) =>
  withWords(work.marks, segment).map(([mark, words]) => ({
    ...tagged(mark, words),
    look: "mention",
    onPick: () => reveal(mark.node),
  }));

export function acceptButton(isPossible) {
  function accept() {
    change(session.key, () => true);
    openNextUnchecked();
  }
  return button("Accept", accept, { key: "a", class: "main", disabled: !isPossible });
}

/** Make a button that keeps the text selection when it is pressed. */
export const selectionButton = (label, onclick, key) =>
  button(label, onclick, { key, onmousedown: (event) => event.preventDefault() });

export const verdict = (...content) => el("p", { class: "verdict" }, ...content);
