// What this tab shows: the view, the open text and its selected mark.
//
// A text's record, an item, is {key, id, hasOwnId, file, input, work, isChecked}. `work` holds the
// person's changes, and is null until the first one. So an untouched text gets the answer of
// whatever model is served.

import { length } from "./offsets.js";
import { record, records } from "./records.js";

export const session = {
  about: null,
  view: "review",
  /** The key of the open text, and the id of its selected mark. */
  key: null,
  selected: null,
  /** Why the server gave no answer for the open text. */
  failure: null,
  /** What the last correction could be applied to besides. See offers.js. */
  offer: null,
  /** Draw the page. main.js sets it. */
  draw: () => {},
};

export const items = () => records("texts");
export const openItem = () => record("texts", session.key);
export const isTagging = () => session.about.task === "tagging";

/** Return an input's texts, with their fields' names, in the order that `segment` counts. */
export const segments = (item = openItem()) =>
  session.about.fields
    .filter((field) => !session.about.roles.includes(field))
    .flatMap((field) => [item.input[field]].flat().map((text) => ({ field, text })));

/** Return "empty" or "long" if the server cannot answer an input, and otherwise null. */
export function flawOf(item) {
  const [whole, limit] = [
    segments(item)
      .map(({ text }) => text)
      .join(""),
    session.about.max_text_length,
  ];
  if (!whole.trim()) return "empty";
  return whole.length > limit && length(whole) > limit ? "long" : null;
}

let lastKey = 0;

/** Return a key for a new text. Keys are never used again, and sort in the order of adding. */
export function newKey() {
  lastKey = Math.max(lastKey + 1, Date.now() * 1000, (items().at(-1)?.key ?? 0) + 1);
  return lastKey;
}

export function showView(view) {
  session.view = view;
  scrollTo(0, 0);
  session.draw();
}

export function select(id) {
  session.selected = id;
  session.draw();
}
