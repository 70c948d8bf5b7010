// Open, correct, add and remove texts.

import { fetchDraft, needsDraft, workOf } from "./drafts.js";
import { filtered, isFiltering } from "./filter.js";
import { commit } from "./history.js";
import { touched } from "./marks.js";
import { showNotice, showProblem } from "./messages.js";
import { record } from "./records.js";
import { flawOf, isTagging, items, openItem, session } from "./session.js";

let awaited = null;

export function open(item) {
  Object.assign(session, { view: "review", key: item?.key, selected: null, failure: null, offer: null });
  session.draw();
}

/** Fetch the open text's answer if it lacks one, and then that of the next text. */
export async function fetchAnswers() {
  const item = openItem();
  if (!item || session.failure || awaited === item.key) return;
  if (needsDraft(item)) {
    awaited = item.key;
    const failure = await fetchDraft(item).then(
      () => null,
      (error) => error.message,
    );
    if (awaited === item.key) awaited = null;
    if (session.key !== item.key) return;
    session.failure = failure;
    return session.draw();
  }
  const next = nextUnchecked();
  if (next && needsDraft(next)) fetchDraft(next).catch(() => {}); // shown if it fails again when opened
}

/**
 * Apply `edit` to the work of the text with this key, as it stands now. `edit` returns whether the
 * text then counts as checked, or nothing to make no change.
 */
export function change(key, edit) {
  const item = record("texts", key);
  if (!item) return showProblem("That text was removed in another tab, so nothing was changed.");
  const [work, shown] = [structuredClone(workOf(item)), session.selected];
  const isChecked = edit(work);
  if (isChecked === undefined) return;
  work.isWhole ||= isChecked;
  if (isTagging() && !work.isWhole) work.marks = touched(work.marks);
  commit([{ table: "texts", key, after: { ...item, work, isChecked } }], () => (session.selected = shown));
  session.draw();
}

/** Save new or changed items as one step, and open the first that needs checking. */
export function save(changed) {
  commit(changed.map((item) => ({ table: "texts", key: item.key, after: item })));
  open(changed.find((item) => !item.isChecked) ?? changed[0]);
}

export function remove(unwanted) {
  commit(unwanted.map(({ key }) => ({ table: "texts", key })));
  session.draw();
}

/** If the open text is gone, choose the one that took its place. */
export function keepOneOpen() {
  if (openItem()) return;
  const item = neighbour(1) ?? neighbour(-1) ?? items()[0];
  Object.assign(session, { key: item?.key, selected: null, failure: null, offer: null });
}

/** Return the text after the open one, or with a `step` of -1 before it, among those listed. */
export const neighbour = (step) =>
  step > 0
    ? filtered().find(({ key }) => key > session.key)
    : filtered().findLast(({ key }) => key < session.key);

export function nextUnchecked() {
  const isWaiting = (item) => !item.isChecked && item.key !== session.key && !flawOf(item);
  const listed = filtered();
  return listed.find((item) => item.key > session.key && isWaiting(item)) ?? listed.find(isWaiting);
}

/** Open the next unchecked text, wrapping around. With none left, this one stays open. */
export function openNextUnchecked() {
  const next = nextUnchecked();
  if (next) return open(next);
  const which = isFiltering() ? "that fits the filters " : "";
  if (!openItem().isChecked) showNotice(`No other text ${which}is left to check.`);
  else if (items().length > 1)
    showNotice(`Every text ${which}is checked. Download the corrections to train on them.`);
}
